"""A surface as oriented points: the one form in which meshes and point clouds are matched."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csc_matrix
from scipy.spatial import cKDTree

from ..arrays import Bools, Floats, Ints, dot, unit
from .similarity import Similarity


@dataclass(frozen=True, eq=False)
class Cloud:
    points: Floats  # (n, 3)
    normals: Floats  # (n, 3) outward
    areas: Floats  # (n,) how much surface each point stands for
    values: Floats  # (n, c) anything that is averaged along when the cloud is thinned

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: Ints | Bools) -> "Cloud":
        return Cloud(self.points[chosen], self.normals[chosen], self.areas[chosen], self.values[chosen])

    @cached_property
    def tree(self) -> cKDTree:
        return kd_tree(self.points)

    def moved(self, by: Similarity) -> "Cloud":
        return replace(
            self, points=by(self.points), normals=by.turn(self.normals), areas=self.areas * by.scale**2
        )

    def thinned(self, spacing: float) -> "Cloud":
        """One averaged point for each cell of a grid and each side of a sheet within it."""
        return self.merged(self.averaging(self.cells(spacing)))

    def cells(self, spacing: float) -> Ints:
        """(n,) labels from 0 up, shared by the points that thinning merges."""
        cell = grid_cells(self.points, spacing)
        # Any one point's normal tells the two sides of a sheet apart, where their mean would cancel.
        witness = np.empty(cell.max() + 1, np.intp)
        witness[cell] = np.arange(len(cell))
        sided = 2 * cell + (dot(self.normals, self.normals.take(witness[cell], axis=0)) < 0)
        labels: Ints = (np.cumsum(np.bincount(sided) > 0) - 1)[sided]
        return labels

    def averaging(self, labels: Ints) -> csc_matrix:
        """Multiplies values at the points into their means, by area, over each label."""
        weights = self.areas + 1e-30
        return csc_matrix(
            (weights / np.bincount(labels, weights)[labels], labels, np.arange(len(labels) + 1))
        )

    def merged(self, averaging: csc_matrix) -> "Cloud":
        areas = np.bincount(averaging.indices, self.areas + 1e-30).astype(float)
        return Cloud(averaging @ self.points, unit(averaging @ self.normals), areas, averaging @ self.values)


def kd_tree(points: Floats) -> cKDTree:
    # Midpoint splits build twice as fast as median splits, and answer as fast on surfaces.
    return cKDTree(points, leafsize=24, balanced_tree=False)


def grid_cells(points: Floats, spacing: float) -> Ints:
    """(n,) labels from 0 up, shared by the points in one cell of a cubic grid."""
    x, y, z = np.clip(np.floor(points / spacing), -(2**20), 2**20 - 1).astype(np.int64).T
    labels: Ints = np.unique((x << 42) + (y << 21) + z, return_inverse=True)[1]
    return labels
