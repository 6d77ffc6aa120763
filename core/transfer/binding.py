"""Ties each vertex of a target to a point of the fitted reference, on its own side where two touch.

Lengths are in diameters.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from ..arrays import Bools, Floats, Ints, dot, length, unit
from ..errors import InputError
from ..geometry.cloud import kd_tree
from ..geometry.sampling import Locator, SurfacePoints, closest_in_triangles
from ..geometry.smoothing import Springs, filled
from ..geometry.surface import Surface
from .reshaping import diffused

ON = 0.002  # from the reference, within which a vertex lies on it however it faces
ABOVE = 0.1  # the same for one that faces its way, as hair and beards do
BLENDED = 0.06  # along the target, within which what is not covered is filled in smoothly
FADING = 0.15  # along the target, after which motion has died away
# Lengths are in diameters.
RELAXING = 0.025
TOUCH = 0.01
PARTED = 0.006  # by which relaxing takes two sides apart
CONVINCED = 0.8  # of the way from one side to the other
CANDIDATES = 12


class Binding:
    """`kinds` are masks of the source's triangles, the skin first. A part of the target keeps to one."""

    def __init__(self, source: Surface, target: Surface, kinds: Sequence[Bools]) -> None:
        self.source, self.target = source, target
        self._triangles = [np.flatnonzero(kind) for kind in kinds if kind.any()]
        self._locators = [Locator(replace(source, triangles=source.triangles[t])) for t in self._triangles]
        self.kind = self._kinds()
        self.surface_points = own_sides(
            source, target, self.closest(target.vertices, target.normals, self.kind), kinds[0]
        )
        self.covered = self._covered()
        self._origin, distance = self._origins()
        self._known = self.covered | (distance > BLENDED)
        self.liveliness: Floats = 1 - np.clip((distance - BLENDED) / (FADING - BLENDED), 0, 1)

    def closest(self, points: Floats, normals: Floats, kind: Ints) -> SurfacePoints:
        surface_points = SurfacePoints(np.zeros(len(points), np.intp), np.zeros((len(points), 3)))
        for number in np.unique(kind):
            found = self._locators[number].closest(points[kind == number], normals[kind == number])
            surface_points.triangle[kind == number] = self._triangles[number][found.triangle]
            surface_points.weights[kind == number] = found.weights
        return surface_points

    def spread(self, values: Floats) -> Floats:
        """(m, c) values found at the points, with those that are not covered continued from the others."""
        return values if self.covered.all() else filled(self.target, values[self._origin], self._known)

    def _kinds(self) -> Ints:
        """(m,) a target's own eyeballs and lashes go with the reference's; all else goes with the skin."""
        target = self.target
        areas = np.bincount(target.components, target.vertex_areas)
        asked = np.flatnonzero(areas[target.components] < areas.max() / 2)
        if len(self._locators) == 1 or not len(asked):
            return np.zeros(len(target.components), np.intp)
        points, parts = target.vertices[asked], target.components[asked]
        feet = (
            each.closest(points).interpolation(each.surface) @ self.source.vertices for each in self._locators
        )
        gaps = np.array([np.bincount(parts, length(points - foot), len(areas)) for foot in feet])
        gaps[1:, gaps[1:].min(axis=0) > 0.02 * np.bincount(target.components)] = np.inf
        kinds: Ints = gaps.argmin(axis=0)[target.components]
        return kinds

    def _covered(self) -> Bools:
        source, interpolation = self.source, self.surface_points.interpolation(self.source)
        gaps, normals = (
            self.target.vertices - interpolation @ source.vertices,
            unit(interpolation @ source.normals),
        )
        boundary = np.zeros(len(source.vertices))
        boundary[source.triangles.ravel()[source.half_edges.boundary]] = 1
        facing = (dot(normals, self.target.normals) > 0.4) & (interpolation @ boundary < 0.99)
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


def own_sides(source: Surface, target: Surface, surface_points: SurfacePoints, among: Bools) -> SurfacePoints:
    """The surface points of the target's vertices, less those on another side than their neighbours'.

    Relaxing a surface draws touching sides apart, so relaxed positions tell them from one another.
    Only the triangles `among` (t,) are looked at.
    """
    relaxed = diffused(source, Springs(source).areas[:, None] * source.vertices, RELAXING)
    interpolation = surface_points.interpolation(source)
    doubtful = (interpolation @ _touching(source, relaxed, among) > 0) & among[surface_points.triangle]
    if doubtful.all() or not doubtful.any():
        return surface_points
    own = interpolation @ relaxed
    guess, own = filled(target, own, ~doubtful)[doubtful], own[doubtful]
    points, triangles = target.vertices[doubtful], np.flatnonzero(among)

    both = np.c_[source.vertices, relaxed]
    centres = both[source.triangles[triangles]].mean(axis=1)
    count = min(CANDIDATES, len(triangles))
    near = triangles[kd_tree(centres).query(np.c_[points, guess], range(1, count + 1))[1]]
    shares, cost = closest_in_triangles(source.vertices[source.triangles[near]] - points[:, None, None])
    found = (
        np.einsum("kcv,kcvd->kcd", shares, both[source.triangles[near]])
        - (interpolation @ both)[doubtful, None]
    )
    apart, across = length(found[..., :3]), found[..., 3:]
    rival = (length(across) > apart + PARTED / 2) & (apart < 2 * TOUCH)
    rival &= dot((guess - own)[:, None], across) > CONVINCED * dot(across, across)
    wrong = np.flatnonzero(rival.any(axis=1))
    best, changed = np.where(rival, cost, np.inf)[wrong].argmin(axis=1), np.flatnonzero(doubtful)[wrong]
    triangle, weights = surface_points.triangle.copy(), surface_points.weights.copy()
    triangle[changed], weights[changed] = near[wrong, best], shares[wrong, best]
    return SurfacePoints(triangle, weights)


def _touching(source: Surface, relaxed: Floats, among: Bools) -> Floats:
    """(m,) 1 at the vertices that lie close to another side."""
    used = np.unique(source.triangles[among])
    cells = np.floor(np.c_[source.vertices, relaxed][used] / (TOUCH / 3))
    _, first, cell = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    points, eased = source.vertices[used[first]], relaxed[used[first]]
    one, other = kd_tree(points).query_pairs(TOUCH, output_type="ndarray").T
    parted = length(eased[one] - eased[other]) > length(points[one] - points[other]) + PARTED
    flags = np.zeros(len(relaxed))
    flags[used] = np.isin(cell.ravel(), np.r_[one[parted], other[parted]])
    return flags
