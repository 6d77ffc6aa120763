"""Smooth, local corrections of a surface and of the sheets that lie on it."""

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix, diags

from ..arrays import Bools, Floats
from ..geometry.cloud import kd_tree
from ..geometry.springs import Springs
from ..geometry.surface import Surface
from ..sparse import factorised

# Lengths are in diameters.
ROOTED = 0.003  # from the skin, within which a sheet is tied to it
FIRM = 30.0  # the weight of a demand, against about 1 for an edge
SHEET_STIFFNESS = 0.05  # sheets follow the skin and hardly hold it back


class Net:
    """Springs along the edges, and from the roots of sheets such as lashes to the `skin` (m,)."""

    def __init__(self, surface: Surface, skin: Bools, sheets: Bools) -> None:
        springs, count = Springs(surface), len(surface.vertices)
        self._points, self._areas = surface.vertices, springs.areas * np.where(skin, 1, SHEET_STIFFNESS**2)
        loose, ground = np.flatnonzero(sheets), np.flatnonzero(skin)
        gaps, nearest = kd_tree(surface.vertices[ground]).query(surface.vertices[loose])
        ties = coo_matrix((1 / (1 + (gaps / ROOTED) ** 4), (loose, ground[nearest])), (count, count))
        ties = ties + ties.T
        self._laplacian = csr_matrix(
            diags(np.where(skin, 1, SHEET_STIFFNESS)) @ springs.laplacian
            + diags(ties @ np.ones(count))
            - ties
        )

    def correction(self, demands: csr_matrix, goals: Floats, freedom: Floats, reach: float) -> Floats:
        """(m, 3) moves with `demands @ moves` close to `goals`: a smooth field times `freedom` (m,).

        The field fades within a few times `reach` of the vertices that the (k, m) demands name.
        """
        moves, free = np.zeros_like(self._points), np.flatnonzero(freedom)
        named = kd_tree(self._points[np.unique(demands.indices)])
        gaps = named.query(self._points[free], eps=0.2, distance_upper_bound=4 * reach)[0]
        if not len(free := free[np.isfinite(gaps)]):
            return moves
        rows = demands[:, free] @ diags(freedom[free])
        springs = self._laplacian[free]
        # Where freedom ends the moves vanish anyway, so the field need not.
        unbound = diags(springs @ (freedom == 0).astype(float))
        system = (
            springs[:, free] + unbound + diags(self._areas[free] / reach**2 + 1e-5) + FIRM * rows.T @ rows
        )
        moves[free] = freedom[free, None] * factorised(system)(FIRM * rows.T @ goals)
        return moves
