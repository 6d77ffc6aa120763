"""A surface as oriented points: the one form in which meshes and point clouds are matched."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_matrix, csc_matrix
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import cKDTree

from ..arrays import Bools, Floats, Ints, dot, length, unit
from ..threads import limit
from .similarity import Similarity
from .surface import agreeing_turns, bulge, label_components

NEIGHBOURS = 12
MOST_POINTS = 200_000
VIEWS = 40
ENOUGH_VIEWS = 2
GRAZING = 0.35  # cosine below which a view does not count


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points that sample a surface, each with its normal and its share of the area."""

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
        return Cloud(by(self.points), by.turn(self.normals), self.areas * by.scale**2, self.values)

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
        weights = weights / np.bincount(labels, weights)[labels]
        return csc_matrix((weights, labels, np.arange(len(labels) + 1)))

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


def plane_normals(neighbours: Floats) -> Floats:
    """(n, 3) normals, of either sign, of the planes that best fit (n, k, 3) points."""
    spread = neighbours - neighbours.mean(axis=1, keepdims=True)
    return np.linalg.eigh(spread.transpose(0, 2, 1) @ spread)[1][:, :, 0]


def oriented(points: Floats, values: Floats) -> Cloud:
    """A cloud with outward normals. Repeated points count once, and very dense ones are averaged."""
    points, values = _evened(points, values)
    count = len(points)
    gaps, near = kd_tree(points).query(points, min(NEIGHBOURS, count), workers=limit())
    normals = plane_normals(points[near])
    # A stray point's neighbours are far away, but it stands for no surface.
    reach = np.minimum(gaps[:, -1], 3 * np.median(gaps[:, -1]))
    areas = np.pi * reach**2 / near.shape[1]

    # Signs spread along the links least likely to mislead: parallel normals, and not across a thin sheet.
    one, other = np.repeat(np.arange(count), near.shape[1] - 1), near[:, 1:].ravel()
    along = unit(points[other] - points[one])
    doubt = 1.001 - np.abs(dot(normals[one], normals[other]))
    doubt += np.abs(dot(along, normals[one])) + np.abs(dot(along, normals[other]))
    links = np.transpose(minimum_spanning_tree(coo_matrix((doubt, (one, other)), (count, count))).nonzero())
    turn = agreeing_turns(links, dot(normals[links[:, 0]], normals[links[:, 1]]) < 0, count)
    normals[turn] *= -1
    components = label_components(links, count)
    normals[bulge(points, normals * areas[:, None], components)[components] < 0] *= -1
    # Where the tree's branches meet with opposite signs, the neighbourhood decides.
    for _ in range(2):
        normals[dot(normals, normals[near].sum(axis=1)) < 0] *= -1
    return Cloud(points, normals, areas, values)


def _evened(points: Floats, values: Floats) -> tuple[Floats, Floats]:
    some = points[:: 1 + len(points) // 10_000]
    centre = np.median(some, axis=0)
    cell = 1e-3 * float(np.median(length(some - centre)))
    cloud = Cloud(points - centre, np.zeros_like(points), np.ones(len(points)), values)
    while True:
        cloud = cloud.merged(cloud.averaging(grid_cells(cloud.points, cell)))
        if len(cloud) <= MOST_POINTS:
            return cloud.points + centre, cloud.values
        cell *= 1.5


def sphere_directions(count: int) -> Floats:
    """(count, 3) unit vectors, evenly spread."""
    rank = np.arange(count)
    height, turn = 1 - (2 * rank + 1) / count, rank * np.pi * (3 - 5**0.5)
    ring = np.sqrt(1 - height**2)
    return np.stack([ring * np.cos(turn), ring * np.sin(turn), height], axis=1)


def exposed(cloud: Cloud, spacing: float) -> Bools:
    """(n,) whether each point, of a cloud with none farther than `spacing` from the next, is in view."""
    cell = cloud.cells(spacing)
    thin = cloud.merged(cloud.averaging(cell))
    pixel = max(1.5 * spacing, float(np.ptp(thin.points, axis=0).max()) / 1000)
    views = np.zeros(len(thin), np.intp)
    for direction in sphere_directions(VIEWS):
        right = unit(np.cross(direction, [0.0, 0.0, 1.0]))
        axes = np.stack([right, np.cross(direction, right), direction])
        across, up, nearness = axes @ thin.points.T / pixel
        column, row = (across - across.min()).astype(np.intp), (up - up.min()).astype(np.intp)
        spot = column * (row.max() + 1) + row
        order = np.argsort(nearness)
        front = np.empty(spot.max() + 1)
        front[spot[order]] = nearness[order]
        facing = thin.normals @ direction
        # A slanted surface spans some depth within its own pixel.
        views += (facing > GRAZING) & ((front[spot] - nearness) * facing < 1.15)
    seen: Bools = (views >= ENOUGH_VIEWS)[cell]
    return seen
