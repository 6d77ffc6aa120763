"""Files in and out: finding inputs, the policy for outputs, and meshes and images through Blender."""

from typing import TYPE_CHECKING

from ...core.lazy import on_demand

if TYPE_CHECKING:
    from . import importers as importers
else:
    __getattr__ = on_demand(__name__)
