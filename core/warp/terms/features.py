"""The feature term, eq. 1 of the paper, and the inlier weights that make it robust."""

import numpy as np

from ...arrays import Floats, dot, weighted_median
from ...features.fields import NORMAL
from ...geometry.linear import times
from ..step import Quadratic
from .base import Iterate, Term

TOLERATED = 15.0  # times the typical squared mismatch, at which a sample's weight is down to a quarter
UNTRAINED = 2.0  # without training, a large mismatch is this much less of a surprise
TOUCHING = 0.3  # spacings from the target, within which a sample is taken to be the one that lies on it
AS_NEAR = 0.5  # a sample keeps its whole weight unless another is nearer its target than this share


class FeatureTerm(Term):
    """Draws each sample to where the target has the features that the reference has there."""

    def quadratic(self, now: Iterate) -> Quadratic:
        pose, evidence = now.pose, now.attempt.state.tuning.evidence[now.stage.sampling]
        slopes = (pose.scale * pose.rotation.T).astype(np.float32) @ (now.seen.gradients @ now.weights)
        weights = (now.inliers * self.matcher.samples.areas * evidence).astype(np.float32)
        weighted = slopes * weights[:, None, None]
        hessians = weighted @ np.ascontiguousarray(slopes.transpose(0, 2, 1))
        return Quadratic(now.samples.jacobians, hessians, np.einsum("qdm,qm->qd", weighted, now.residuals))


def redescending(now: Iterate) -> Floats:
    """A sample that fits far worse than most has probably not found its partner."""
    mismatch = dot(now.residuals, now.residuals)
    surprise = UNTRAINED**now.matcher.untaught
    typical = max(weighted_median(mismatch, now.seen.support * now.matcher.samples.areas), 1)
    tolerated = TOLERATED * typical * (surprise * now.attempt.state.looseness) ** 2
    return 1 / (1 + mismatch / tolerated) ** 2


def unoccluded(now: Iterate) -> Floats:
    """Near 0 for a sample over target that another already lies on, as an ear is over the scalp."""
    gaps, weights = now.gaps, np.ones(len(now.gaps))
    far = np.flatnonzero(np.abs(gaps) > TOUCHING * now.matcher.spacing)
    normals = now.seen.values[far, NORMAL]
    if now.samples.rotations is not None:
        normals = times(now.samples.rotations[far], normals)
    owner = now.nearest_samples(now.feet[far] - gaps[far, None] * normals, normals)
    weights[far] = np.clip(np.abs(gaps[owner] / gaps[far]) / AS_NEAR, 0, 1) ** 2
    return weights


def pressed_by_clutter(now: Iterate) -> Floats | float:
    """The surface lies somewhere beneath clutter, which may therefore press on it but never pull."""
    return 1 - now.clutter * (now.gaps < 0)
