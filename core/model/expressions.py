"""A model's expressions and attachments, as meshes for those who show them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..geometry.cloud import kd_tree
from ..geometry.mesh import Mesh, joined, mapped
from ..geometry.similarity import procrustes
from .model import Model

NEAREST = 30  # vertices of the skin, for each of an attachment's


def with_keys(model: Model, mesh: Mesh) -> Model:
    """With the shape keys of a mesh that is in correspondence with it, in any pose and unit."""
    if mesh.vertices.shape != model.mesh.vertices.shape:
        raise InputError(
            f"{mesh.name}: its shape keys need the members' {len(model.mesh.vertices):,} vertices"
        )
    onto = procrustes(mesh.vertices, model.mesh.vertices)
    return replace(model, mesh=replace(model.mesh, keys=mapped(mesh.keys, onto.matrix[:3, :3])))


class Attached:
    """All of a model's attachments as one mesh, which stretches as the skin around it does on the whole."""

    def __init__(self, model: Model) -> None:
        self.mesh, rest = replace(joined(model.attachments), name="Teeth and Tongue"), model.mesh.vertices
        self._around = np.unique(kd_tree(rest).query(self.mesh.vertices[::10], min(NEAREST, len(rest)))[1])
        ours, theirs = (np.c_[each, np.ones(len(each))] for each in (self.mesh.vertices, rest[self._around]))
        self._fit, self._places = np.linalg.pinv(theirs), ours

    def following(self, offsets: Floats) -> Floats:
        """Its own offsets, for these (n, 3) of the model's mesh."""
        return self._places @ (self._fit @ offsets[self._around])

    def vertices(self, offsets: Floats, expression: Mapping[str, float]) -> Floats:
        own = {name: weight for name, weight in expression.items() if name in self.mesh.keys}
        return self.mesh.vertices + self.following(offsets) + self.mesh.expression(own)
