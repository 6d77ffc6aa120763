"""The meshes of a rig, welded into one surface and given the shape of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from ..arrays import Floats, length
from ..errors import InputError
from ..geometry.cloud import kd_tree
from ..geometry.linear import times
from ..geometry.mesh import Mesh, joined
from ..geometry.similarity import procrustes
from ..geometry.surface import weld
from ..model.template import Template, check_reference
from ..progress import Progress
from ..warp.fit import Warp
from .reshaping import Reshaping


@dataclass(frozen=True, eq=False)
class Rigged:
    """A mesh and its shape keys, which are (n, 3) offsets by name."""

    mesh: Mesh
    keys: dict[str, Floats] = field(default_factory=dict)


class Assembly:
    """All meshes as one, so that an eyeball fares the same as a part of the head and as its own mesh."""

    def __init__(self, reference: Rigged, fitted: Floats, attachments: Sequence[Rigged] = ()) -> None:
        self.members = (reference, *attachments)
        _check(self.members, fitted)
        meshes = [replace(each.mesh, uvs=None, colours=None, textures=(), groups={}) for each in self.members]
        ends = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
        self.spans = [slice(start, end) for start, end in pairwise(ends)]
        bare, whole = meshes[0], joined(meshes)
        template, self._warp = Template(bare), Warp.between(bare, fitted)
        own, self.to_unit = template.surface, template.to_unit
        self.pose = procrustes(bare.vertices[own.source], fitted[own.source], own.vertex_areas)
        self.from_unit = self.pose.after(self.to_unit.inverse())

        points = whole.vertices
        surface = weld(replace(whole, vertices=self.to_unit(points)))
        self.vertices = np.r_[fitted, self._warp.move(points[ends[1] :])] if attachments else fitted.copy()
        visible = np.zeros(len(surface.vertices) + 1, bool)
        visible[surface.of_vertex[own.source[template.matched > 0]]] = True
        skin = np.isin(surface.components, surface.components[visible[:-1]])
        start = self.from_unit.inverse()(self.vertices[surface.source])
        self.shape = Reshaping(surface, start, skin, visible[:-1])

        # A vertex without a face goes with the nearest one that has.
        self._nearest, self._tree = surface.of_vertex.copy(), kd_tree(surface.vertices)
        self._nearest[self._nearest < 0] = self._tree.query(self.to_unit(points[self._nearest < 0]))[1]
        self.vertices += (self.from_unit(self.shape.vertices) - self.from_unit(start))[self._nearest]

    def keys(self, progress: Progress) -> dict[str, Floats]:
        """(n, 3) adapted offsets of all vertices, for each name."""
        names = dict.fromkeys(name for member in self.members for name in member.keys)
        source, scale = self.shape.surface.source, self.to_unit.scale
        back = (self.from_unit.scale * self.from_unit.rotation.T).astype(np.float32)
        adapted = {}
        for done, name in enumerate(names):
            progress("Adapting shape keys", 0.3 + 0.7 * done / len(names))
            offsets = np.zeros_like(self.vertices)
            for member, span in zip(self.members, self.spans, strict=True):
                offsets[span] = member.keys.get(name, 0)
            offsets *= scale
            moves = self.shape.adapted(offsets[source])[self._nearest]
            # Welded vertices need not move together: lips that are modelled shut part in a key.
            apart = offsets - offsets[source[self._nearest]]
            odd = np.flatnonzero(apart.any(axis=1))
            moves[odd] += times(self.shape.maps[self._nearest[odd]], apart[odd])
            moves[~offsets.any(axis=1)] = 0
            adapted[name] = moves.astype(np.float32) @ back
        return adapted

    def bones(self, bones: Floats) -> tuple[Floats, Floats]:
        """Their new ends, and the linear map at each head. One that starts in a ball goes with the ball."""
        if not len(bones):
            return bones, np.zeros((0, 3, 3))
        moved, ends = self._warp.move(bones.reshape(-1, 3)).reshape(-1, 2, 3), self.to_unit(bones)
        maps = self.shape.maps[self._tree.query(ends[:, 0])[1]]
        for solid, pose in self.shape.poses.items():
            within = length(ends[:, 0] - solid.centre) < solid.radius * (0.5 if solid.ball else 0.25)
            moved[within] = self.from_unit(pose(ends[within]))
            maps[within] = pose.scale * pose.rotation
        return moved, self.pose.scale * self.pose.rotation @ maps


def _check(members: Sequence[Rigged], fitted: Floats) -> None:
    check_reference(reference := members[0].mesh)
    if np.shape(fitted) != reference.vertices.shape or not np.isfinite(fitted).all():
        raise InputError(f"{reference.name}: the fit needs one finite position for each vertex")
    for member in members:
        arrays = {f"the shape key '{name}'": offsets for name, offsets in member.keys.items()}
        for what, values in ({"the mesh": member.mesh.vertices} | arrays).items():
            if np.shape(values) != member.mesh.vertices.shape or not np.isfinite(values).all():
                raise InputError(f"{member.mesh.name}: {what} needs three finite numbers for each vertex")
