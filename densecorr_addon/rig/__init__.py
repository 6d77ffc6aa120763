"""Rigs: carried across a warp, as a refitted copy or onto the target's own mesh."""

from typing import TYPE_CHECKING

from ...core.lazy import on_demand

if TYPE_CHECKING:
    from . import refit as refit, transfer as transfer
else:
    __getattr__ = on_demand(__name__)
