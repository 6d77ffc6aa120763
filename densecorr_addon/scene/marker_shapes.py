"""The three shapes of an object that markers are tied to, in its own coordinates and without colour."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...core import InputError, Mesh
from . import bulk
from .marker_ties import Anchorage

_DEFORMERS = {
    *("ARMATURE", "CAST", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LAPLACIANDEFORM", "LATTICE"),
    *("LAPLACIANSMOOTH", "MESH_CACHE", "MESH_DEFORM", "SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH"),
    *("SURFACE_DEFORM", "WARP", "WAVE"),
}


class Shapes:
    """Each is read when it is first needed. Drawing and handlers may add no data, and are `read_only`."""

    def __init__(self, obj: bpy.types.Object, *, read_only: bool = False) -> None:
        self.obj, self._read_only = obj, read_only

    @cached_property
    def at_rest(self) -> Anchorage:
        keys = getattr(self.obj.data, "shape_keys", None)
        mesh = self._read(self.obj.data)
        return Anchorage(
            replace(mesh, vertices=bulk.get(keys.reference_key.points, "co", 3)) if keys else mesh
        )

    @cached_property
    def displayed(self) -> Anchorage:
        if self.obj.type != "MESH":
            return self.at_rest
        return Anchorage(self._read(self.obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data))

    @cached_property
    def cage(self) -> Anchorage:
        """The object's own polygons, under its shape keys and the modifiers that only deform it."""
        keys = getattr(self.obj.data, "shape_keys", None)
        if self._read_only or not (keys or any(each.type in _DEFORMERS for each in self.obj.modifiers)):
            return self.at_rest
        # bmesh can give the cage without a copy, but then leaves Blender 4.3 to crash.
        twin: Any = self.obj.copy()
        try:
            twin.densecorr_markers.clear()
            for modifier in [each for each in twin.modifiers if each.type not in _DEFORMERS]:
                twin.modifiers.remove(modifier)
            bpy.context.scene.collection.objects.link(twin)
            return Shapes(twin).displayed
        finally:
            bpy.data.objects.remove(twin)

    def _read(self, data: Any) -> Mesh:  # noqa: ANN401
        if self.obj.type not in ("MESH", "POINTCLOUD"):
            raise InputError(f"'{self.obj.name}' is not a mesh; convert it first")
        if self.obj.mode == "EDIT":
            raise InputError(f"'{self.obj.name}' is in Edit Mode; switch to Object Mode first")
        position = data.attributes.get("position")
        vertices = bulk.get(position.data, "vector", 3) if position else np.zeros((0, 3))
        if not getattr(data, "polygons", ()):
            return Mesh(vertices, name=self.obj.name)
        corners = bulk.get(data.attributes[".corner_vert"].data, "value", kind=np.int32)
        starts = bulk.get(data.polygons, "loop_start", kind=np.int32)
        return Mesh(vertices, np.diff(starts, append=len(corners)), corners, name=self.obj.name)
