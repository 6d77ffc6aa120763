"""Files of meshes, models, landmarks and labels; tables, pages, and messages for workers."""

from typing import TYPE_CHECKING

from ..lazy import on_demand

if TYPE_CHECKING:
    from . import messages as messages, packed as packed
else:
    __getattr__ = on_demand(__name__)
