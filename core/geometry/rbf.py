"""Radial basis functions at several scales, and values continued by them from a surface into space."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix, diags, identity, vstack
from scipy.sparse.linalg import splu
from scipy.spatial import cKDTree

from ..arrays import Floats, batches, length
from .cloud import Cloud, kd_tree
from .sampling import Locator, as_cloud, fill
from .surface import Surface

RADII = (0.64, 0.32, 0.16, 0.08)  # in diameters
CENTRES_PER_RADIUS = 2.5
BATCH = 100_000
RIDGE = 0.03
ON_SURFACE = 0.003  # diameters


def wendland(r: Floats) -> Floats:
    """Wendland's C2 function of distance in radii; positive definite in three dimensions."""
    rest = np.maximum(1 - r, 0) ** 2
    return rest * rest * (4 * r + 1)


@dataclass(frozen=True, eq=False)
class Kernels:
    """One scale of a kernel expansion."""

    centres: Floats  # (c, 3)
    normals: Floats  # (c, 3) the mean normal around each centre; short where the surface is rough
    radius: float

    @classmethod
    def on(cls, cloud: Cloud, radius: float) -> "Kernels":
        spacing = radius / CENTRES_PER_RADIUS
        cells = cloud.thinned(spacing / 2)
        # Of two centres that nearly coincide one is dropped, which keeps the Gram matrix well conditioned.
        free, chosen = np.ones(len(cells), bool), []
        around = cells.tree.query_ball_point(cells.points, 0.8 * spacing)
        for index in np.argsort(-cells.areas, kind="stable").tolist():
            if free[index]:
                chosen.append(index)
                free[around[index]] = False
        weights = cls(cells.points[chosen], cells.normals[chosen], radius).at(cells.points).T
        normals = weights @ (cells.normals * cells.areas[:, None]) / (weights @ cells.areas)[:, None]
        return cls(cells.points[chosen], normals, radius)

    @cached_property
    def _tree(self) -> cKDTree:
        return kd_tree(self.centres)

    @cached_property
    def gram(self) -> csr_matrix:
        return self.at(self.centres)

    def at(self, points: Floats) -> csr_matrix:
        """(q, c) the value of every kernel at every point."""
        blocks = []
        for some in (points[batch] for batch in batches(len(points), BATCH)):
            pairs = kd_tree(some).sparse_distance_matrix(self._tree, self.radius, output_type="ndarray")
            values = wendland((pairs["v"] / self.radius).astype(np.float32))
            blocks.append(csr_matrix((values, (pairs["i"], pairs["j"])), (len(some), len(self.centres))))
        return vstack(blocks, format="csr")


class RBFBasis:
    """Kernels at every scale around a surface whose lengths are in diameters."""

    def __init__(self, surface: Surface) -> None:
        self.surface = surface

    @cached_property
    def kernels(self) -> list[Kernels]:
        spacing = RADII[-1] / 5
        cloud = as_cloud(self.surface, fill(self.surface, spacing)).thinned(spacing)
        return [Kernels.on(cloud, radius) for radius in RADII]

    @cached_property
    def at_vertices(self) -> list[csr_matrix]:
        return [scale.at(self.surface.vertices) for scale in self.kernels]

    @cached_property
    def locator(self) -> Locator:
        return Locator(self.surface)


class Extension:
    """A multi-scale kernel expansion of (m, c) values, exact on the surface and fading far from it."""

    def __init__(self, rbf: RBFBasis, values: Floats) -> None:
        self._rbf, self._alphas = rbf, []
        areas = rbf.surface.vertex_areas.astype(np.float32)
        self._values = values.astype(np.float32)
        rest = self._values.copy()
        for scale, at_vertices in zip(rbf.kernels, rbf.at_vertices, strict=True):
            means = (at_vertices.T @ (areas[:, None] * rest)) / (at_vertices.T @ areas + 1e-12)[:, None]
            system = scale.gram + RIDGE * identity(len(means), np.float32)
            self._alphas.append(splu(system.tocsc()).solve(means.astype(np.float32)))
            rest -= at_vertices @ self._alphas[-1]
        self._rest = rest

    def at(self, points: Floats, normals: Floats | None = None) -> Floats:
        """(q, c). With `normals`, a point between surfaces that touch goes with the one facing its way."""
        values = np.empty((len(points), self._rest.shape[1]), np.float32)
        for some in batches(len(points), BATCH):
            values[some] = self._at(points[some], None if normals is None else normals[some])
        return values

    def _at(self, points: Floats, normals: Floats | None) -> Floats:
        surface = self._rbf.surface
        interpolation = self._rbf.locator.closest(points, normals).interpolation(surface)
        gaps = length(points - interpolation @ surface.vertices)
        # On the surface the closest point says all, which spares a dense mesh the kernels.
        off = np.clip((gaps - ON_SURFACE) / (2 * ON_SURFACE), 0, 1).astype(np.float32)
        values: Floats = (diags(1 - off) @ interpolation).astype(np.float32) @ self._values
        far = np.flatnonzero(off)
        # What the kernels are too smooth to hold comes from the closest surface point, and reaches less far.
        fade = np.exp(-((2 * gaps[far] / RADII[-1]) ** 2))
        expansion = (diags(fade) @ interpolation[far]).astype(np.float32) @ self._rest
        for scale, alphas in zip(self._rbf.kernels, self._alphas, strict=True):
            expansion += scale.at(points[far]) @ alphas
        values[far] += off[far, None] * expansion
        return values
