"""Where a fit may be wrong."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, dot
from ..geometry.cloud import kd_tree
from ..geometry.similarity import Similarity
from .matching import Attempt

WORST = 15.0
ALONG = 0.01


@dataclass(frozen=True, eq=False)
class Mismatch:
    """How unlike the target's features are to the reference's, at the samples of a stage."""

    points: Floats  # (q, 3)
    areas: Floats  # (q,) of what lies over the target
    costs: Floats  # (q,) in variances, levelled off

    @classmethod
    def of(cls, attempt: Attempt, outward: Similarity) -> "Mismatch":
        match = attempt.matches[-1]
        matcher, weights = match.matcher, match.matcher.weights(attempt.present, attempt.state.tuning)
        residuals = ((match.seen - matcher.expected)[:, None] @ weights)[:, 0]
        squares, areas = dot(residuals, residuals), matcher.samples.areas * match.support * outward.scale**2
        return cls(outward(matcher.probes.rest), areas, squares / (1 + squares / WORST))

    def along(self, way: Floats) -> float:
        """The mean near these points."""
        return float(np.average(self.costs, weights=self.areas * self._near(way) + 1e-15))

    def replaced(self, other: "Mismatch", way: Floats) -> "Mismatch":
        ours, theirs = ~self._near(way), other._near(way)
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Mismatch(*(np.concatenate([one[ours], two[theirs]]) for one, two in pairs))

    def _near(self, way: Floats) -> Bools:
        return np.asarray(kd_tree(way).query(self.points, distance_upper_bound=ALONG)[0] < np.inf)
