"""Values continued over a surface, from where they are known to where they are not."""

import numpy as np
from scipy.sparse import diags

from ..arrays import Bools, Floats
from ..sparse import factorised
from .cloud import kd_tree
from .springs import Springs
from .surface import Surface


def filled(surface: Surface, values: Floats, known: Bools) -> Floats:
    """(m, c) values with those not `known` made as smooth as can be. At least one must be known.

    They spread along edges, never across a gap such as that between lips. Only a loose part on which
    nothing is known takes the mean of the known values nearest to it.
    """
    result, parts = values.astype(np.float64), surface.parts
    alone = np.bincount(parts, known)[parts] == 0
    if alone.any():
        nearest = kd_tree(surface.vertices[known]).query(surface.vertices[alone], eps=0.5)[1]
        sums = [np.bincount(parts[alone], column) for column in result[known][nearest].T]
        result[alone] = np.stack(sums, axis=1)[parts[alone]] / np.bincount(parts)[parts[alone], None]
    if (free := ~known & ~alone).any():
        rows = Springs(surface).laplacian.astype(np.float64).tocsr()[free]
        system = rows[:, free]
        solve = factorised(system + diags(1e-9 * system.diagonal() + 1e-30))
        result[free] = solve(-(rows[:, known] @ result[known]))
    return result
