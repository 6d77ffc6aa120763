"""Telling a wrong marker pair from the others. The reference's side is in diameters."""

import numpy as np

from ..arrays import Floats, length
from ..geometry.kernels import RADII, wendland
from ..geometry.similarity import procrustes

ASTRAY = 0.06  # diameters by which a pair must disagree with the others before it is suspected
SPREAD = 0.02  # diameters across their longest axis, below which markers leave the pose open
SUSPECTS = 4


def fixes_pose(ours: Floats, theirs: Floats) -> bool:
    if len(ours) < 3:
        return False
    our_spread, their_spread = (np.linalg.svd(p - p.mean(axis=0), compute_uv=False) for p in (ours, theirs))
    return bool(our_spread[1] > SPREAD and their_spread[1] > SPREAD * their_spread[0])


def stray_pair(ours: Floats, theirs: Floats) -> tuple[int, bool] | None:
    """The pair that the others contradict, if any, and whether they agree well enough to overrule it."""
    if len(ours) < 4 or not fixes_pose(ours, theirs):
        return None
    # A wrong pair spoils the others' gaps too, so the culprit is the one whose absence helps most.
    trials = []
    for pair in np.argsort(-_gaps(ours, theirs, np.ones(len(ours))))[:SUSPECTS]:
        others = np.arange(len(ours)) != pair
        if fixes_pose(ours[others], theirs[others]):
            gaps = _gaps(ours, theirs, others * 1.0)
            trials.append((float(gaps[others].mean()), float(gaps[pair]), int(pair)))
    usual, gap, culprit = min(trials, default=(0, 0, 0))
    return (culprit, usual < ASTRAY / 2) if gap > max(ASTRAY, 5 * usual) else None


def _gaps(ours: Floats, theirs: Floats, counts: Floats) -> Floats:
    """(k,) how far each pair lies from where the others that count put it, by a pose and a smooth warp."""
    left = procrustes(ours, theirs, counts).inverse()(theirs) - ours
    kernel = wendland(length(ours[:, None] - ours) / RADII[0]) + np.diag(0.3 + 1e6 * (1 - counts))
    inverse = np.linalg.inv(kernel)
    # The closed form of Gaussian-process regression with each pair left out in turn.
    return length(inverse @ left / inverse.diagonal()[:, None])
