"""Morphs: results baked as shape keys or objects, with their colour, and animated."""

from typing import TYPE_CHECKING

from ...core.lazy import on_demand

if TYPE_CHECKING:
    from . import animation as animation, baking as baking, export as export, take as take
else:
    __getattr__ = on_demand(__name__)
