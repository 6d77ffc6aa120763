"""A mesh to draw over the viewport, which may stand in for an object and follow it."""

from typing import Any

import bpy
import numpy as np

from ...core import Mesh
from ...core.arrays import Floats
from ..scene import bulk


class Layer:
    """Without `paint` it is a wireframe. Without an `owner` its vertices are in world space."""

    def __init__(
        self,
        mesh: Mesh,
        owner: bpy.types.Object | None = None,
        paint: Floats | None = None,
        checker: bool = False,
    ) -> None:
        self.mesh, self.paint, self.checker = mesh, paint, checker
        self._owner = owner and owner.session_uid  # unlike the object itself, safe across undo
        self.move(mesh.vertices)

    def move(self, vertices: Floats) -> None:
        self.vertices = np.ascontiguousarray(vertices, np.float32)
        self.batches: Any = None  # made when first drawn

    def matrix(self) -> Floats | None:
        """Where to draw it; None while its owner is hidden or deleted."""
        if self._owner is None:
            return np.eye(4)
        owner = next((obj for obj in bpy.context.visible_objects if obj.session_uid == self._owner), None)
        return np.array(owner.matrix_world) if owner else None

    def follow(self, depsgraph: bpy.types.Depsgraph) -> None:
        """Paint stays on an owner that shape keys or a rig deform."""
        for update in depsgraph.updates if self.paint is not None else ():
            if update.is_updated_geometry and update.id.original.session_uid == self._owner:
                self.deform_as(update.id)  # type: ignore[arg-type]

    def deform_as(self, evaluated: bpy.types.Object) -> None:
        position = evaluated.data.attributes.get("position")
        if position and len(position.data) == len(self.vertices):
            self.move(bulk.get(position.data, "vector", 3))
