"""Between stages: what the target has shown so far changes how the fit goes on."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, length, weighted_median
from ..features.fields import DISTANCE, FINE_BALL, IS_COLOUR, TONE
from ..geometry.linear import times
from .deformations.base import pose_of
from .deformations.kernels import Smooth
from .matching import CLUTTER_SCALE, Attempt, Match
from .optimiser import Optimiser
from .settings import DETAIL

# The slack is how far the model expects its kernels to move a point.
MARKER_SHARE = 0.4  # of the markers' usual gap, that the loosened slack must reach
USUAL_MOTION = 2.0  # slacks; a target that needs more is less like the reference than the model expects
LOOSEST = 6.0  # the greatest factor by which the prior is then loosened
WORTH_LOOSENING = 1.3  # the least factor for which a stage is run again
COLOUR_AGREES = 0.3  # share of the reference's pattern, below which the target is painted differently

FAR = 2.0  # looseness from which markers lead out of the class, where roughness is no sign of hair
NOISE = 0.007  # of the fine signed ball, on clean skin
CREASES = 0.012  # the same where an expression may crease it
PLAIN = 2.0  # times the typical variance, below which the class is the same in everyone
CLEANEST = 0.1  # the share of regions that shows how noisy the scan is all over
SKIN, HAIR = 2.0, 3.5  # mean squared mismatch, in variances, between which a region turns into clutter
LITTLE_CLUTTER = 0.02  # share of the surface that is not worth starting again for


def loosen_for_markers(optimiser: Optimiser, attempt: Attempt) -> Attempt:
    """Markers that lie far from their partners get the freedom to reach them."""
    gap = float(np.median(marker_gaps(optimiser, attempt)))
    return _loosened(attempt, max(MARKER_SHARE * gap / _slack(attempt), 1))


def loosen_for_target(optimiser: Optimiser, attempt: Attempt) -> Attempt:
    """A target that needed much motion gets a prior to suit it, and the last stage again."""
    stage, match, state = optimiser.last_stage(attempt), attempt.matches[-1], attempt.state
    kernels = optimiser.deformed(match.matcher.probes, state, stage).jacobians.get(Smooth)
    motion = length(kernels.times(state.values[Smooth])) if kernels else np.zeros(len(match.inliers))
    usual = weighted_median(motion, match.matcher.samples.areas * match.inliers)
    looseness = min(usual / (USUAL_MOTION * _slack(attempt)), LOOSEST)
    if looseness < WORTH_LOOSENING * state.looseness:
        return attempt
    return optimiser.solved(_loosened(attempt, looseness), stage)


def marker_gaps(optimiser: Optimiser, attempt: Attempt) -> Floats:
    """(k,) from each marker to its partner."""
    assert attempt.markers
    ours = optimiser.deformed(attempt.markers.probes, attempt.state, optimiser.schedule.stages[-1])
    return length(ours.points - attempt.frame.after(pose_of(attempt.state)).inverse()(attempt.markers.goals))


def _slack(attempt: Attempt) -> float:
    return float(np.linalg.norm(attempt.state.tuning.amplitudes))


def _loosened(attempt: Attempt, looseness: float) -> Attempt:
    return replace(attempt, state=replace(attempt.state, looseness=looseness))


def drop_unlike_colour(optimiser: Optimiser, attempt: Attempt) -> Attempt:
    """Shape alone has brought the two this far, so colour cannot yet have made itself agree."""
    if not attempt.present[TONE]:
        return attempt
    stage, pose = optimiser.schedule.stages[attempt.finished], pose_of(attempt.state)
    matcher = optimiser.matchers[stage.sampling]
    ours = optimiser.deformed(matcher.probes, attempt.state, stage)
    normals = matcher.normals if ours.rotations is None else times(ours.rotations, matcher.normals)
    seen = attempt.fields.at(pose(ours.points), matcher.samples.level, pose.turn(normals))
    touching = matcher.samples.areas * seen.support * (np.abs(seen.values[:, DISTANCE]) < matcher.spacing)
    moments = np.cov(matcher.expected[:, TONE], seen.values[:, TONE], aweights=touching + 1e-30, ddof=0)
    agrees = moments[0, 1] >= COLOUR_AGREES * (moments[0, 0] + 1e-30)
    return attempt if agrees else replace(attempt, present=attempt.present & ~IS_COLOUR)


def restart_beneath_clutter(optimiser: Optimiser, attempt: Attempt) -> Attempt:
    """If the attempt was fitting hair, it starts again from its pose and modes, knowing where that is."""
    setup, detail = optimiser.setup, optimiser.setup.settings.detail
    # Only training tells where the class is smooth; and at full detail all relief is wanted.
    if not setup.model.statistics or detail >= 1 or (attempt.is_led and attempt.state.looseness > FAR):
        return attempt
    found = _clutter(attempt.matches[-1], patience=(1 - DETAIL.default) / (1 - max(detail, DETAIL.default)))
    if found.mean() < LITTLE_CLUTTER:
        return attempt
    fresh = optimiser.start(attempt.fields, attempt.frame, attempt.markers)
    state = replace(attempt.state, looseness=1).with_values({Smooth: fresh.state.values[Smooth]})
    fresh = replace(fresh, state=state, stepped=attempt.stepped, clutter=found)
    return optimiser.advanced(fresh, optimiser.last_stage(attempt))


def _clutter(match: Match, patience: float) -> Floats:
    """0 to 1 for each region: the target is rough there, and the class is known not to be.

    `patience` multiplies the roughness that still passes for skin.
    """
    matcher, regions = match.matcher, match.matcher.probes.kernels(CLUTTER_SCALE).T
    variances = matcher.moments[0][:, FINE_BALL, FINE_BALL] + NOISE**2
    plain = variances < PLAIN * weighted_median(variances, matcher.samples.areas)
    mismatch = (match.seen - matcher.expected)[:, FINE_BALL] ** 2 / (
        variances + CREASES**2 * matcher.untaught
    )

    def regional(weights: Floats) -> Floats:
        return regions @ (weights * mismatch) / (regions @ weights + 1e-30)

    everywhere = regional(areas := matcher.samples.areas * match.support)
    # Lids and lips differ from person to person, so the plain surface around them must be rough too.
    roughness = np.minimum(everywhere, regional(areas * plain))
    # A scan that is noisy all over has no hair for all that.
    usual = np.quantile(everywhere[everywhere > 0], CLEANEST) if everywhere.any() else 1
    return np.clip((roughness / (patience * max(usual, 1)) - SKIN) / (HAIR - SKIN), 0, 1)
