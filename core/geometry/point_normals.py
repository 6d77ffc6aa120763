"""Normals and areas for points that come without faces."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import minimum_spanning_tree

from ..arrays import Floats, dot, length, unit
from .cloud import Cloud, grid_cells, kd_tree
from .topology import agreeing_turns, bulge, label_parts

NEIGHBOURS = 12
MOST_POINTS = 200_000


def oriented(points: Floats, values: Floats) -> Cloud:
    """A cloud with outward normals. Repeated points count once, and very dense ones are averaged."""
    points, values = _evened(points, values)
    count = len(points)
    gaps, near = kd_tree(points).query(points, min(NEIGHBOURS, count), workers=-1)
    spread = points[near] - points[near].mean(axis=1, keepdims=True)
    normals = np.linalg.eigh(spread.transpose(0, 2, 1) @ spread)[1][:, :, 0]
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
    parts = label_parts(links, count)
    normals[bulge(points, normals * areas[:, None], parts)[parts] < 0] *= -1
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
