"""Points that are tied to known places: markers, less any wrong pair, and pinned regions."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_matrix

from ...arrays import Bools, Floats, Ints, length
from ...errors import InputError
from ...geometry.cloud import kd_tree
from ...geometry.landmarks import Markers
from ...geometry.rbf import RADII, wendland
from ...geometry.similarity import procrustes
from ...geometry.smoothing import along
from ...geometry.surface import Surface
from ..deformations.base import Pose
from ..matching import Pairs
from ..setup import Probes, Setup
from ..step import Jacobian, Quadratic
from .base import Iterate, Term

MARKER_ERROR = 0.003  # diameters; people place a marker to within a millimetre or so on a head
PIN_ERROR = 0.001  # diameters, at a weight of 1
PIN_SHARPNESS = 4  # the exponent on a pin's weight, so that the fringe of a painted region gives way
MOST_MARKERS, MOST_PINS = 2000, 500
SPREAD = 0.02  # diameters across their longest axis, below which markers leave the pose open
ASTRAY, STANDS_OUT = 0.06, 5  # a wrong pair is off by so many diameters, and so many times the others' gaps
SUSPECTS = 4  # pairs that are left out in turn
NEIGHBOURING, DETOUR = (
    0.12,
    1.6,
)  # diameters between two markers, and how many times farther it is round a gap
PARTING, WIDEST = 0.025, 0.35  # diameters by which they part: at least, and at most
NOISE = 0.3  # variance of a pair's own error, as a share of that of the smooth warp between the markers


class MarkerTerm(Term):
    """Draws each marker to its partner."""

    def quadratic(self, now: Iterate) -> Quadratic | None:
        if (markers := now.attempt.markers) is None:
            return None
        ours = now.deform(markers.probes)
        gaps = ours.points - now.attempt.frame.after(now.pose).inverse()(markers.goals)
        return _springs(ours.jacobians, gaps, np.full(len(gaps), MARKER_ERROR**-2))


class PinTerm(Term):
    """Holds pinned vertices at home: in the reference's frame or, if the placement is kept, in the world."""

    def quadratic(self, now: Iterate) -> Quadratic | None:
        setup = self.matcher.setup
        if setup.pin is None:
            return None
        pinned, probes = setup.once(_pins)
        ours, home = now.deform(probes), setup.own.surface.vertices[pinned]
        precisions = setup.pin[pinned] ** PIN_SHARPNESS / PIN_ERROR**2
        if setup.settings.keep_placement:
            return _springs(ours.jacobians, ours.points - now.pose.inverse()(home), precisions)
        unposed = {kind: jacobian for kind, jacobian in ours.jacobians.items() if kind is not Pose}
        return _springs(unposed, ours.points - home, precisions)


def _pins(setup: Setup) -> tuple[Ints, Probes]:
    assert setup.pin is not None
    surface, pinned = setup.template.surface, np.flatnonzero(setup.pin > 0)
    pinned = pinned[:: 1 + len(pinned) // MOST_PINS]
    return pinned, setup.probes(surface.vertices[pinned], surface.picking(pinned))


def _springs(jacobians: Mapping[type, Jacobian], gaps: Floats, precisions: Floats) -> Quadratic:
    hessians = (precisions[:, None, None] * np.eye(3)).astype(np.float32)
    return Quadratic(jacobians, hessians, (precisions[:, None] * gaps).astype(np.float32))


def tied(setup: Setup, markers: Markers | None) -> tuple[Pairs | None, tuple[str, ...]]:
    """The markers as the solver uses them, and a note on a pair that the others contradict."""
    if markers is None or not len(markers.names):
        return None, ()
    ours, theirs, notes = setup.template.to_unit(markers.reference), markers.target, tuple[str, ...]()
    if len(ours) > MOST_MARKERS or not np.isfinite([ours, theirs]).all():
        raise InputError(f"Markers must be at most {MOST_MARKERS} pairs of finite points")
    own = setup.own.surface
    feet = setup.own.locator.closest(ours).interpolation(own)
    # A lower lip is far from where the other markers would put it, and right for all that.
    stray = _stray_pair(ours, theirs)
    if stray and not parted(own, feet, ours, procrustes(ours, theirs).inverse()(theirs))[stray[0]]:
        pair, overruled = stray
        outcome = "was left out" if overruled else "was used, but check it"
        notes = (f"Marker {markers.names[pair]} disagrees with the others and {outcome}",)
        if overruled:
            kept = np.arange(len(ours)) != pair
            ours, theirs, feet = ours[kept], theirs[kept], feet[kept]
    probes = setup.probes(ours + feet @ (setup.template.surface.vertices - own.vertices), feet)
    return Pairs(probes, theirs, procrustes(ours, theirs) if _fixes_pose(ours, theirs) else None), notes


def parted(surface: Surface, feet: csr_matrix, ours: Floats, goals: Floats) -> Bools:
    """(k,) the markers that go away from a near one, which lies across a gap such as that between lips."""
    one, other = kd_tree(ours).query_pairs(NEIGHBOURING, output_type="ndarray").T
    before, after = length(ours[one] - ours[other]), length(goals[one] - goals[other])
    flags, vertex = np.zeros(len(ours), bool), np.asarray(feet.argmax(axis=1)).ravel()
    for pair in np.argsort(before - after)[:SUSPECTS]:
        if PARTING < after[pair] - before[pair] < WIDEST:
            ends, way = [one[pair], other[pair]], DETOUR * before[pair] + PARTING
            flags[ends] |= along(surface, vertex[ends[:1]], way)[vertex[ends[1]]] > way
    return flags


def _fixes_pose(ours: Floats, theirs: Floats) -> bool:
    if len(ours) < 3:
        return False
    our_spread, their_spread = (np.linalg.svd(p - p.mean(axis=0), compute_uv=False) for p in (ours, theirs))
    return bool(our_spread[1] > SPREAD and their_spread[1] > SPREAD * their_spread[0])


def _stray_pair(ours: Floats, theirs: Floats) -> tuple[int, bool] | None:
    """The pair that the others contradict, if any, and whether they agree well enough to overrule it."""
    if len(ours) < 4 or not _fixes_pose(ours, theirs):
        return None
    # A wrong pair spoils the others' gaps too, so the culprit is the one whose absence helps most.
    trials = []
    for pair in np.argsort(-_gaps(ours, theirs, np.ones(len(ours))))[:SUSPECTS]:
        others = np.arange(len(ours)) != pair
        if _fixes_pose(ours[others], theirs[others]):
            gaps = _gaps(ours, theirs, others * 1.0)
            trials.append((float(gaps[others].mean()), float(gaps[pair]), int(pair)))
    usual, gap, culprit = min(trials, default=(0, 0, 0))
    return (culprit, usual < ASTRAY / 2) if gap > max(ASTRAY, STANDS_OUT * usual) else None


def _gaps(ours: Floats, theirs: Floats, counts: Floats) -> Floats:
    """(k,) how far each pair lies from where the others that count put it, by a pose and a smooth warp."""
    left = procrustes(ours, theirs, counts).inverse()(theirs) - ours
    kernel = wendland(length(ours[:, None] - ours) / RADII[0]) + np.diag(NOISE + 1e6 * (1 - counts))
    inverse = np.linalg.inv(kernel)
    # The closed form of Gaussian-process regression with each pair left out in turn.
    return length(inverse @ left / inverse.diagonal()[:, None])
