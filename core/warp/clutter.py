"""Finding hair and the like: regions where the target is rough, and the class is known not to be."""

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Floats, weighted_median
from ..features.fields import FINE_BALL
from ..model.template import Template
from .matching import Match, Matcher

REGION = 2  # the kernel scale whose radius makes a region
NOISE = 0.007  # of the fine signed ball, on clean skin
SKIN, HAIR = 2.0, 3.5  # mean squared mismatch, in variances, between which a region turns into clutter


class Clutter:
    def __init__(self, template: Template, matcher: Matcher) -> None:
        self._matcher = matcher
        self._at_samples = template.scaffold.kernels[REGION].at(matcher.rows.points)
        self._variances = matcher.variance(FINE_BALL) + NOISE**2
        self._plain = self._variances < 2 * weighted_median(self._variances, matcher.samples.areas)

    def found(self, match: Match, patience: float) -> Floats:
        """(centres,) 0 to 1. `patience` multiplies the roughness that still passes for skin."""
        matcher = self._matcher
        mismatch = np.minimum(
            (match.seen[:, FINE_BALL] - matcher.expected[:, FINE_BALL]) ** 2 / self._variances, 25
        )
        areas = matcher.samples.areas * match.support
        everywhere, plain = (self._regional(mismatch, weights) for weights in (areas, areas * self._plain))
        # Lids and lips differ from person to person, so the plain surface around them must be rough too.
        roughness = np.minimum(everywhere, plain)
        # A scan that is noisy all over has no hair for all that.
        usual = np.quantile(everywhere[everywhere > 0], 0.1) if everywhere.any() else 1
        return np.clip((roughness / (patience * max(usual, 1)) - SKIN) / (HAIR - SKIN), 0, 1)

    @staticmethod
    def spread(found: Floats, kernels: csr_matrix) -> Floats:
        """At the points where the kernels of REGION have these values."""
        return np.minimum(1.3 * (kernels @ found) / (kernels @ np.ones(len(found)) + 1e-9), 1)

    def _regional(self, values: Floats, weights: Floats) -> Floats:
        mass = self._at_samples.T @ weights
        return self._at_samples.T @ (weights * values) / (mass + 0.05 * mass.mean() + 1e-30)
