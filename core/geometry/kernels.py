"""Compactly supported kernels on evenly spread centres, at several scales."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix, vstack
from scipy.spatial import cKDTree

from ..arrays import Floats, batches
from .cloud import Cloud, kd_tree

RADII = (0.64, 0.32, 0.16, 0.08)  # in diameters
CENTRES_PER_RADIUS = 2.5
BATCH = 100_000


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
