"""The surface's own stiffness in the smooth stages: it yields freely, but resists being crushed or folded."""

import numpy as np

from ..arrays import Bools, Floats, dot, length, unit
from ..geometry.cloud import kd_tree
from ..geometry.linear import times
from ..geometry.similarity import nearest_rotation
from .prior import Rows
from .step import State, Term

NEIGHBOURS = 6
# A link's length along its own direction, as a share of that at rest: it is pushed back up to the first,
# and below the second it is held, so that one step cannot carry it far past.
CRUSHED, WATCHED = 0.5, 0.65
RISE = 0.7  # sine of the angle above the surface, beyond which a neighbour is across a gap
STRAIN_ERROR = 0.04


class Membrane:
    """Links between neighbouring samples along the surface and through its thin parts."""

    def __init__(self, rows: Rows, normals: Floats, on_surface: Bools, regions: slice) -> None:
        chosen = np.flatnonzero(on_surface)
        points, count = rows.points[chosen], min(NEIGHBOURS + 1, len(chosen))
        near = kd_tree(points).query(points, range(1, count + 1))[1]
        pairs = np.unique(np.sort(np.c_[np.repeat(chosen, count), chosen[near.ravel()]]), axis=0)
        rest = rows.points[pairs[:, 1]] - rows.points[pairs[:, 0]]
        # Surfaces that face each other, such as lips, are free to meet.
        rise = np.maximum(dot(rest, normals[pairs[:, 0]]), -dot(rest, normals[pairs[:, 1]]))
        linked = rise < RISE * length(rest)
        self._rows, self._rest, (self._one, self._other) = rows, rest[linked], pairs[linked].T
        self._squares = dot(self._rest, self._rest)
        self._regions = rows.sparse[self._one][:, regions]
        self._members, self._per_length = self._regions.T.tocsr(), self._rest / self._squares[:, None]

    def terms(self, state: State) -> list[Term]:
        """None while no link is near being crushed, which is usual."""
        placed = state.place(self._rows)
        links = placed[self._other] - placed[self._one]
        suspects = np.flatnonzero(dot(links, self._rest) < WATCHED * self._squares)
        if not len(suspects):
            return []
        # Each link is compared with its rest, turned as the whole region around it has turned.
        near = self._regions[suspects]
        regions = np.unique(near.indices)
        moments = (links[:, :, None] * self._per_length[:, None]).reshape(-1, 9)
        turns = nearest_rotation((self._members[regions] @ moments).reshape(-1, 3, 3))
        turned = times((near[:, regions] @ turns.reshape(-1, 9)).reshape(-1, 3, 3), self._rest[suspects])
        gauge = unit(turned) / np.sqrt(self._squares[suspects, None])
        shares = dot(links[suspects], gauge)
        if not (active := shares < WATCHED).any():
            return []
        gauge = (gauge[active] / STRAIN_ERROR).astype(np.float32)
        short = (np.minimum(shares[active] - CRUSHED, 0) / STRAIN_ERROR).astype(np.float32)
        rows = self._rows.between(self._one[suspects[active]], self._other[suspects[active]])
        return [Term(rows, gauge[:, :, None] * gauge[:, None], gauge * short[:, None])]
