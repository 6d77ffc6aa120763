"""How a surface's normals turn as its shape changes."""

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Floats, Ints, length
from ..geometry.surface import Surface


def normal_changes(surface: Surface, shapes: Floats, chosen: Ints) -> Floats:
    """(n, 3, k) the change of the vertices' area vectors with each weight, over those vectors' lengths."""
    corners, count = surface.triangles, len(surface.vertices)
    starts = np.arange(0, corners.size + 1, 3)
    around = csr_matrix((np.ones(corners.size), corners.ravel(), starts), (len(corners), count)).T.tocsr()[
        chosen
    ]
    around.data /= np.repeat(2 * length(around @ surface.area_vectors) + 1e-300, np.diff(around.indptr))
    # A triangle's area vector changes by half the cross product of a corner's opposite side and its move.
    sides = (surface.vertices[corners[:, [2, 0, 1]]] - surface.vertices[corners[:, [1, 2, 0]]]).reshape(-1, 3)
    result = np.empty((len(chosen), *shapes.shape[1:]), np.float32)
    for axis in range(3):
        after, before = (axis + 1) % 3, (axis + 2) % 3
        values, columns = (
            np.c_[sides[:, after], -sides[:, before]],
            3 * corners.reshape(-1, 1) + [before, after],
        )
        crossing = csr_matrix((values.ravel(), columns.ravel(), 2 * starts), (len(corners), 3 * count))
        result[:, axis] = (around @ crossing).astype(np.float32) @ shapes.reshape(3 * count, -1)
    return result
