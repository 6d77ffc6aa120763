"""Ties each vertex of a target to a place on the fitted reference. Lengths are in diameters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from ..arrays import Bools, Floats, Ints, dot, length, unit
from ..errors import InputError
from ..geometry.closest import Locator
from ..geometry.cloud import kd_tree
from ..geometry.sampling import Places
from ..geometry.surface import Surface
from ..geometry.surface_fill import filled
from .sides import own_sides

ON = 0.002  # from the reference, within which a vertex lies on it however it faces
ABOVE = 0.1  # the same for one that faces its way, as hair and beards do
BLENDED = 0.06  # along the target, within which what is not covered is filled in smoothly
FADING = 0.15  # along the target, after which motion has died away


class Binding:
    """`kinds` are masks of the source's triangles, the skin first. A part of the target keeps to one."""

    def __init__(self, source: Surface, target: Surface, kinds: Sequence[Bools]) -> None:
        self.source, self.target = source, target
        self._triangles = [np.flatnonzero(kind) for kind in kinds if kind.any()]
        self._locators = [Locator(replace(source, triangles=source.triangles[t])) for t in self._triangles]
        self.kind = self._kinds()
        self.places = own_sides(
            source, target, self.closest(target.vertices, target.normals, self.kind), kinds[0]
        )
        self.covered = self._covered()
        self._origin, distance = self._origins()
        self._known = self.covered | (distance > BLENDED)
        self.liveliness: Floats = 1 - np.clip((distance - BLENDED) / (FADING - BLENDED), 0, 1)

    def closest(self, points: Floats, normals: Floats, kind: Ints) -> Places:
        places = Places(np.zeros(len(points), np.intp), np.zeros((len(points), 3)))
        for number in np.unique(kind):
            found = self._locators[number].closest(points[kind == number], normals[kind == number])
            places.triangle[kind == number] = self._triangles[number][found.triangle]
            places.shares[kind == number] = found.shares
        return places

    def spread(self, values: Floats) -> Floats:
        """(m, c) values found at the places, with those that are not covered continued from the others."""
        return values if self.covered.all() else filled(self.target, values[self._origin], self._known)

    def _kinds(self) -> Ints:
        """(m,) a target's own eyeballs and lashes go with the reference's; all else goes with the skin."""
        target = self.target
        areas = np.bincount(target.parts, target.vertex_areas)
        asked = np.flatnonzero(areas[target.parts] < areas.max() / 2)
        if len(self._locators) == 1 or not len(asked):
            return np.zeros(len(target.parts), np.intp)
        points, parts = target.vertices[asked], target.parts[asked]
        feet = (each.closest(points).blend(each.surface) @ self.source.vertices for each in self._locators)
        gaps = np.array([np.bincount(parts, length(points - foot), len(areas)) for foot in feet])
        gaps[1:, gaps[1:].min(axis=0) > 0.02 * np.bincount(target.parts)] = np.inf
        kinds: Ints = gaps.argmin(axis=0)[target.parts]
        return kinds

    def _covered(self) -> Bools:
        source, blend = self.source, self.places.blend(self.source)
        gaps, normals = self.target.vertices - blend @ source.vertices, unit(blend @ source.normals)
        rim = np.zeros(len(source.vertices))
        rim[source.triangles.ravel()[source.half_edges.rim]] = 1
        facing = (dot(normals, self.target.normals) > 0.4) & (blend @ rim < 0.99)
        covered: Bools = (length(gaps) < ON) | (facing & (length(gaps) < ABOVE)) | (self.kind > 0)
        if not covered.any():
            raise InputError("The fitted reference lies nowhere on the target")
        return covered

    def _origins(self) -> tuple[Ints, Floats]:
        """The nearest covered vertex along the target, and its distance. A loose part goes by air."""
        points, (one, other) = self.target.vertices, self.target.edges.T
        graph = csr_matrix((length(points[one] - points[other]) + 1e-12, (one, other)), (len(points),) * 2)
        covered = np.flatnonzero(self.covered)
        distance, _, origin = dijkstra(graph, False, covered, return_predecessors=True, min_only=True)
        if (alone := origin < 0).any():
            distance[alone], nearest = kd_tree(points[covered]).query(points[alone], eps=0.1)
            origin[alone] = covered[nearest]
        return origin, distance
