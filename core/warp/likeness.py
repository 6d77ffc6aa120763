"""Whether the target shows the reference's relief at the places where the fit has put it."""

import numpy as np

from ..arrays import Floats, correlation
from ..features.fields import FINE_BALL
from .matching import Match, Matcher

SQUASH = 0.03  # signed balls are levelled off here, or a few sharp places such as ears would decide alone
FEATURELESS = 0.008  # deviation below which a reference has no relief to compare
REGION = 1  # the kernel scale whose radius makes a region
FOUND, LOST = 0.5, 0.2  # correlations between which a region goes from one to the other


class Likeness:
    def __init__(self, matcher: Matcher, match: Match) -> None:
        self._matcher, self._match, self._areas = matcher, match, matcher.samples.areas
        self._ours, self._theirs = (
            SQUASH * np.tanh(f[:, FINE_BALL] / SQUASH) for f in (matcher.expected, match.seen)
        )
        self._floor = max(FEATURELESS**2 - float(np.cov(self._ours, aweights=self._areas)), 0)

    @property
    def overall(self) -> float:
        """The correlation of the fine signed balls where the two touch."""
        return correlation(self._ours, self._theirs, self._areas * self._match.belief, self._floor)

    @property
    def recognised(self) -> float:
        """The share of the reference's relief that lies on the target."""
        relief = self._areas * self._matcher.expected[:, FINE_BALL] ** 2
        return float(relief @ self._match.belief / (relief.sum() + 1e-30))

    def lost(self, regions: slice) -> float:
        """The share of the relief that lies over the target, in regions where the target shows another."""
        near = self._matcher.rows.transposed[regions]
        weights = self._areas * self._match.support
        mass = near @ weights + 1e-12

        def covariance(a: Floats, b: Floats) -> Floats:
            mean_a, mean_b, product = (near @ (weights * values) / mass for values in (a, b, a * b))
            return product - mean_a * mean_b + self._floor + 1e-12

        ours, theirs = covariance(self._ours, self._ours), covariance(self._theirs, self._theirs)
        agreement = covariance(self._ours, self._theirs) / np.sqrt(np.abs(ours * theirs))
        return float(
            np.average(np.clip((FOUND - agreement) / (FOUND - LOST), 0, 1), weights=mass * np.abs(ours))
        )
