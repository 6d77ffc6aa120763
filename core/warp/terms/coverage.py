"""The term that looks from the target's side."""

import numpy as np

from ...arrays import length, sum_by, weighted_median
from ...features.fields import DISTANCE
from ...geometry.linear import times
from ...model.model import noise_floor
from ..matching import Matcher
from ..step import Quadratic
from .base import Iterate, Term

INLAND = 1.5  # spacings from the reference's boundary, within which nothing pulls: the target may go on there
COVERED = 0.5  # of a sample's width, within which it covers the target
REACH = 3.0  # times the usual displacement, beyond which an uncovered part is taken for clutter
LEAST_MOTION = 0.0035  # diameters: the usual displacement is taken to be at least this
SLIDING = 0.1  # weight of a pull along the target's surface, against one across it


class CoverageTerm(Term):
    """Tips of the target that no sample has reached draw the nearest ones in."""

    def __init__(self, matcher: Matcher) -> None:
        super().__init__(matcher)
        to_boundary = matcher.setup.template.to_boundary(matcher.probes.rest)
        self._inland = np.clip(to_boundary / matcher.spacing - INLAND, 0, 1)

    def quadratic(self, now: Iterate) -> Quadratic:
        samples, count = self.matcher.samples, len(now.feet)
        target = now.attempt.fields.pyramid.clouds[samples.level].moved(now.pose.inverse())
        near = now.nearest_samples(target.points, target.normals)
        away = now.feet[near] - target.points
        gaps, moved = length(away), length(now.samples.points - self.matcher.probes.rest)
        reach = REACH * max(weighted_median(moved, samples.areas), LEAST_MOTION)
        weights = target.areas * self._inland[near] / (1 + (gaps / reach) ** 2) ** 2
        weights *= np.clip(gaps / np.sqrt(samples.areas[near]) - COVERED, 0, 1)
        blocks = target.normals[:, :, None] * target.normals[:, None] + SLIDING * np.eye(3)
        blocks *= weights[:, None, None]
        sums = sum_by(near, np.c_[blocks.reshape(-1, 9), times(blocks, away)], count)
        evidence = now.attempt.state.tuning.evidence[now.stage.sampling]
        sums = (sums.T * (1 - now.clutter) * evidence / noise_floor(samples.level)[DISTANCE] ** 2).T
        sums = sums.astype(np.float32)
        return Quadratic(now.samples.jacobians, sums[:, :9].reshape(-1, 3, 3), sums[:, 9:])
