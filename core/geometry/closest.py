"""Closest points on a surface."""

from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Floats, Ints, batches, dot, length, unit
from .cloud import kd_tree
from .sampling import Places, scatter
from .surface import Surface

CANDIDATES = 8
BATCH = 30_000


class Locator:
    """Finds the closest place among the triangles nearest to a point."""

    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        areas = length(surface.area_vectors)
        # Large triangles stand more than once, or their small neighbours would crowd them out.
        share = max(float(np.median(areas)), float(areas.mean()) / 3)
        self._stand_ins = scatter(np.maximum(np.rint(areas / share), 1).astype(np.intp))

    @cached_property
    def _tree(self) -> cKDTree:
        return kd_tree(self._stand_ins.blend(self.surface) @ self.surface.vertices)

    def closest(self, points: Floats, normals: Floats | None = None) -> Places:
        """With `normals`, a triangle that faces the same way is preferred to one that merely touches."""
        found = [
            self._closest(points[some], None if normals is None else normals[some])
            for some in batches(len(points), BATCH)
        ]
        return Places(np.concatenate([f.triangle for f in found]), np.concatenate([f.shares for f in found]))

    def _closest(self, points: Floats, normals: Floats | None) -> Places:
        count = min(CANDIDATES, len(self._stand_ins))
        gaps, near = self._tree.query(points, range(1, count + 1), workers=-1)
        triangle: Ints = self._stand_ins.triangle[near]
        corners = self.surface.vertices.take(self.surface.triangles.take(triangle, axis=0), axis=0)
        shares, cost = closest_in_triangles(corners - points[:, None, None])
        if normals is not None:
            alike = dot(unit(self.surface.area_vectors.take(triangle, axis=0)), normals[:, None])
            cost = cost + gaps[:, -1:] ** 2 * np.clip(0.3 - alike, 0, 1)
        rows, best = np.arange(len(points)), cost.argmin(axis=1)
        return Places(triangle[rows, best], shares[rows, best])


def closest_in_triangles(corners: Floats) -> tuple[Floats, Floats]:
    """For (..., 3, 3) triangles, the barycentric point nearest the origin and its squared distance."""
    a, b, c = corners[..., 0, :], corners[..., 1, :], corners[..., 2, :]
    aa, bb, cc, ab, bc, ca = dot(a, a), dot(b, b), dot(c, c), dot(a, b), dot(b, c), dot(c, a)
    uu, vv, uv, au, av = bb - 2 * ab + aa, cc - 2 * ca + aa, bc - ab - ca + aa, ab - aa, ca - aa
    area = np.maximum(uu * vv - uv * uv, 1e-300)
    s, t = (uv * av - vv * au) / area, (uv * au - uu * av) / area
    inside = (s >= 0) & (t >= 0) & (s + t <= 1) & (area > 1e-12 * uu * vv)
    s, t = np.where(inside, s, 0), np.where(inside, t, 0)
    best = np.where(inside, aa + s * au + t * av, np.inf)
    on_ab, on_ac = np.clip(-au / (uu + 1e-300), 0, 1), np.clip(-av / (vv + 1e-300), 0, 1)
    on_bc = np.clip((bb - bc) / (np.abs(bb - 2 * bc + cc) + 1e-300), 0, 1)
    for edge_s, edge_t in ((on_ab, 0 * s), (0 * s, on_ac), (1 - on_bc, on_bc)):
        square = aa + edge_s * (2 * au + edge_s * uu + 2 * edge_t * uv) + edge_t * (2 * av + edge_t * vv)
        nearer = square < best
        s, t, best = np.where(nearer, edge_s, s), np.where(nearer, edge_t, t), np.minimum(square, best)
    return np.stack([1 - s - t, s, t], axis=-1), np.maximum(best, 0)
