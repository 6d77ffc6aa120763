"""A target, cleaned of what should attract nothing, as oriented points."""

from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ..arrays import Bools, Floats, dot, length
from ..errors import InputError
from ..features.pyramid import FINEST, SPACINGS
from ..geometry.cloud import Cloud, oriented
from ..geometry.mesh import Mesh
from ..geometry.sampling import as_cloud, cloud_colours, fill
from ..geometry.similarity import Similarity, unit_frame
from ..geometry.surface import Surface, bulge, weld

FEWEST_POINTS = 50
DEBRIS = 0.01  # share of the largest part's area below which a loose part is debris
MOST_DEBRIS = 0.2  # share of the whole area; any more, and the pieces are the object
ROUND = 0.4  # of a sphere's volume for its area, from which a scan's outside is beyond doubt
CHECKED = 10_000  # points of a cloud, among which different ones are counted
BULK, FAR_OUT = 0.99, 3  # a spike lies so many times as far from the middle as this share of the vertices
NEEDLE = 0.02  # a triangle's shortest side, as a share of its longest
REMEMBERED = 8

Answer = TypeVar("Answer")


class Scan:
    """A target that is ready to be fitted, any number of times."""

    def __init__(self, mesh: Mesh, exclude: Floats | None = None) -> None:
        check_weights(mesh, exclude)
        self.mesh, self.name, self.notes, self._exclude = mesh, mesh.name, list[str](), exclude
        keep = np.isfinite(mesh.vertices).all(axis=1)
        if dropped := len(keep) - int(keep.sum()):
            self.notes.append(f"{dropped} vertices of {mesh.name} are NaN or infinite and were left out")
        if dropped := int((wild := spikes(mesh, keep)).sum()):
            self.notes.append(f"{dropped} vertices of {mesh.name} lie far from the rest and were left out")
            keep &= ~wild
        if exclude is not None:
            keep &= exclude < 0.5
            if not keep.any():
                raise InputError(f"{mesh.name}: all of it is excluded")
        self._surface: Surface | None = None
        if len(mesh.face_sizes):
            self._surface = weld(mesh, keep)
            self._solid = solid(self._surface)
            self._own = as_cloud(self._surface, fill(self._surface, np.inf))[self._solid]
        else:
            points = mesh.vertices[keep]
            if len(np.unique(points[:: 1 + len(points) // CHECKED], axis=0)) < FEWEST_POINTS:
                raise InputError(
                    f"{mesh.name}: it has no faces, and fewer than {FEWEST_POINTS} different points"
                )
            self._own = oriented(points, points[:, :0] if mesh.colours is None else mesh.colours[keep])
        self._begin()

    @classmethod
    def of_cloud(cls, cloud: Cloud, name: str) -> "Scan":
        """Of points that are oriented and clean already."""
        scan = cls.__new__(cls)
        scan.name, scan.notes, scan._surface, scan._own = name, [], None, cloud
        scan._begin()
        return scan

    def less(self, exclude: Floats | None) -> "Scan":
        """Without more of its mesh's vertices."""
        if exclude is None:
            return self
        check_weights(self.mesh, exclude)
        return Scan(self.mesh, exclude if self._exclude is None else np.maximum(exclude, self._exclude))

    def _begin(self) -> None:
        self.to_unit = unit_frame(self._own.points, self._own.areas)
        self._side = 1
        self._known: dict[Hashable, Any] = {}

    def remembered(self, question: Hashable, find: Callable[[], Answer]) -> Answer:
        """The poses and fields of the last fit, which a fit with one more marker asks for again."""
        key = self._side, question
        answer: Answer = self._known.pop(key) if key in self._known else find()
        self._known[key] = answer
        if len(self._known) > REMEMBERED:
            del self._known[next(iter(self._known))]
        return answer

    @property
    def unit_cloud(self) -> Cloud:
        return self.remembered("unit cloud", lambda: self.cloud(self.to_unit))

    @property
    def encloses(self) -> bool:
        """Whether it is round enough for its outside to be beyond doubt; a sphere scores 1."""
        own = self._own
        volume = bulge(own.points, own.normals * own.areas[:, None], np.zeros(len(own), np.intp))[0]
        return bool(volume * self.to_unit.scale**3 * 2 / np.pi > ROUND)

    def inside_out(self) -> "Scan":
        other = copy(self)
        other._side = -self._side
        return other

    def cloud(self, frame: Similarity, reach: float = np.inf, spacing: float = SPACINGS[FINEST]) -> Cloud:
        """The points within `reach` of the origin in `frame`, at least as dense there as `spacing`."""
        if self._surface is None:
            cloud = self._own
        else:
            filling = fill(self._surface, spacing / frame.scale)
            cloud = as_cloud(self._surface, filling, cloud_colours(self.mesh, self._surface, filling[0]))
            if not self._solid.all():
                corners = self._surface.triangles[filling[0].triangle, 0]
                cloud = cloud[np.r_[self._solid, self._solid[corners]]]
        cloud = cloud.moved(frame)
        if self._side < 0:
            cloud = replace(cloud, normals=-cloud.normals)
        near = dot(cloud.points, cloud.points) < reach**2
        if near.sum() < FEWEST_POINTS:
            near[np.argsort(length(cloud.points))[:FEWEST_POINTS]] = True
        return cloud if near.all() else cloud[near]


def check_weights(mesh: Mesh, *groups: Floats | None) -> None:
    for weights in groups:
        if weights is not None and (
            np.shape(weights) != (len(mesh.vertices),) or not np.isfinite(weights).all()
        ):
            raise InputError(f"{mesh.name}: a vertex group needs one finite weight for each vertex")


def spikes(mesh: Mesh, finite: Bools) -> Bools:
    """(n,) the rare vertices that lie far out, and have only needles for faces or are a cloud's."""
    some = mesh.vertices[np.flatnonzero(finite)[:: 1 + len(finite) // CHECKED]]
    if not len(some):
        return finite
    middle = np.median(some, axis=0)
    far: Bools = finite & (
        length(mesh.vertices - middle) > FAR_OUT * np.quantile(length(some - middle), BULK)
    )
    if far.any() and len(mesh.face_sizes):
        touching = mesh.triangles[far[mesh.triangles].any(axis=1)]
        sides = length(mesh.vertices[touching] - mesh.vertices[np.roll(touching, 1, axis=1)])
        far &= np.bincount(touching.ravel(), minlength=len(far)) > 0
        far[touching[sides.min(axis=1) > NEEDLE * sides.max(axis=1)]] = False
    return far


def solid(surface: Surface) -> Bools:
    """(m,) the vertices that are not debris."""
    areas = np.bincount(surface.components, surface.vertex_areas)
    small = areas < DEBRIS * areas.max()
    kept: Bools = ~small[surface.components] | (areas[small].sum() > MOST_DEBRIS * areas.sum())
    return kept
