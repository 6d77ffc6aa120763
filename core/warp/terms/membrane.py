"""The surface's own stiffness: it yields freely, but resists being crushed or folded."""

import numpy as np

from ...arrays import dot, length, unit
from ...geometry.cloud import kd_tree
from ...geometry.linear import times
from ...geometry.similarity import nearest_rotation
from ..deformations.modes import Offset
from ..matching import Matcher
from ..step import Quadratic
from .base import Iterate, Term

NEIGHBOURS = 6  # that each sample is linked to
# A link's length along its own direction, as a share of that at rest: it is pushed back up to the first,
# and below the second it is held, so that one step cannot carry it far past.
CRUSHED, WATCHED = 0.5, 0.65
RISE = 0.7  # sine of the angle above the surface, beyond which a neighbour is across a gap
STRAIN_ERROR = 0.04  # the shortening past CRUSHED that costs 1
REGION = 2  # the kernel scale within whose radius the surface is taken to turn as one


class MembraneTerm(Term):
    """Links between neighbouring samples, along the surface and through its thin parts."""

    abrupt = True

    def __init__(self, matcher: Matcher) -> None:
        super().__init__(matcher)
        points, normals = matcher.probes.rest, matcher.normals
        chosen = np.flatnonzero(matcher.samples.heights == 0)
        count = min(NEIGHBOURS + 1, len(chosen))
        near = kd_tree(points[chosen]).query(points[chosen], range(1, count + 1))[1]
        pairs = np.unique(np.sort(np.c_[np.repeat(chosen, count), chosen[near.ravel()]]), axis=0)
        rest = points[pairs[:, 1]] - points[pairs[:, 0]]
        # Surfaces that face each other, such as lips, are free to meet.
        rise = np.maximum(dot(rest, normals[pairs[:, 0]]), -dot(rest, normals[pairs[:, 1]]))
        linked = rise < RISE * length(rest)
        keys = matcher.probes.interpolated(matcher.setup.keys.offsets)
        changes = (keys[pairs[:, 1]] - keys[pairs[:, 0]]) * matcher.setup.keys.usual
        linked &= (changes**2).sum(axis=1).max(axis=1, initial=0) < dot(rest, rest)  # or to part, by a key
        self._rest, (self._one, self._other) = rest[linked], pairs[linked].T
        self._squares = dot(self._rest, self._rest)
        self._regions = matcher.probes.kernels(REGION)[self._one]
        self._members, self._per_length = self._regions.T.tocsr(), self._rest / self._squares[:, None]

    def quadratic(self, now: Iterate) -> Quadratic | None:
        """None while no link is near being crushed, which is usual."""
        links = now.samples.points[self._other] - now.samples.points[self._one]
        suspects = np.flatnonzero(dot(links, self._rest) < WATCHED * self._squares)
        if (offsets := now.attempt.state.values.get(Offset)) is not None:  # sides that markers have parted
            moves = self.matcher.probes.interpolated(offsets)
            suspects = suspects[
                length(moves[self._other[suspects]] - moves[self._one[suspects]]) ** 2
                < self._squares[suspects]
            ]
        if not len(suspects):
            return None
        # Each link is compared with its rest, turned as the whole region around it has turned.
        near = self._regions[suspects]
        regions = np.unique(near.indices)
        moments = (links[:, :, None] * self._per_length[:, None]).reshape(-1, 9)
        turns = nearest_rotation((self._members[regions] @ moments).reshape(-1, 3, 3))
        turned = times((near[:, regions] @ turns.reshape(-1, 9)).reshape(-1, 3, 3), self._rest[suspects])
        gauge = unit(turned) / np.sqrt(self._squares[suspects, None])
        shares = dot(links[suspects], gauge)
        if not (active := shares < WATCHED).any():
            return None
        gauge = (gauge[active] / STRAIN_ERROR).astype(np.float32)
        short = (np.minimum(shares[active] - CRUSHED, 0) / STRAIN_ERROR).astype(np.float32)
        ends = self._one[suspects[active]], self._other[suspects[active]]
        jacobians = {kind: jacobian.between(*ends) for kind, jacobian in now.samples.jacobians.items()}
        return Quadratic(jacobians, gauge[:, :, None] * gauge[:, None], gauge * short[:, None])
