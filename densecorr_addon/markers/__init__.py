"""Markers: named points on objects, which pair across two and lead the warp."""

from typing import TYPE_CHECKING

from ...core.lazy import on_demand

if TYPE_CHECKING:
    from . import editing as editing, objects as objects, viewport as viewport
else:
    __getattr__ = on_demand(__name__)
