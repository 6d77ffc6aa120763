"""One level of Catmull-Clark subdivision of quads, as a matrix that serves every head."""

import numpy as np
from scipy.sparse import csr_matrix, diags, vstack

from densecorr.core.arrays import Ints


def subdivide(quads: Ints) -> tuple[csr_matrix, Ints]:
    """The matrix from old to new vertices, and the new quads: four for each old one, in order."""
    count = int(quads.max()) + 1
    sides = np.sort(np.stack([quads, np.roll(quads, -1, axis=1)], axis=2).reshape(-1, 2), axis=1)
    edges, edge_of, uses = np.unique(sides, axis=0, return_inverse=True, return_counts=True)
    edge_of = edge_of.reshape(-1, 4)
    corners_of, ends_of = _incidence(quads, count), _incidence(edges, count)
    centres, middles = corners_of / 4, ends_of / 2

    rim = (uses == 1).astype(float)
    smooth_edges = (middles + _averaging(_incidence(edge_of, len(edges)).T) @ centres) / 2
    edge_points = diags(rim) @ middles + diags(1 - rim) @ smooth_edges

    valence = np.bincount(edges.ravel(), minlength=count)
    around = _averaging(corners_of.T) @ centres + 2 * _averaging(ends_of.T) @ middles
    inner = diags(1 / valence) @ (around + diags(valence - 3.0))
    along_rim = (_averaging(ends_of.T @ diags(rim)) @ middles + diags(np.ones(count))) / 2
    on_rim = (ends_of.T @ rim > 0).astype(float)
    vertex_points = diags(on_rim) @ along_rim + diags(1 - on_rim) @ inner

    centre_of = np.broadcast_to(count + len(edges) + np.arange(len(quads))[:, None], quads.shape)
    children = np.stack([quads, count + edge_of, centre_of, count + np.roll(edge_of, 1, axis=1)], axis=2)
    return vstack([vertex_points, edge_points, centres]).tocsr(), children.reshape(-1, 4)


def _incidence(table: Ints, count: int) -> csr_matrix:
    rows = np.repeat(np.arange(len(table)), table.shape[1])
    return csr_matrix((np.ones(table.size), (rows, table.ravel())), (len(table), count))


def _averaging(matrix: csr_matrix) -> csr_matrix:
    return diags(1 / np.maximum(matrix @ np.ones(matrix.shape[1]), 1)) @ matrix
