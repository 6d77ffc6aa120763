"""The adapter between Blender's data and the core's arrays."""

from typing import TYPE_CHECKING

from ...core.lazy import on_demand

if TYPE_CHECKING:
    from . import write as write
else:
    __getattr__ = on_demand(__name__)
