"""Points that are tied to a known place: markers, and pinned regions."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, length
from ..geometry.kernels import RADII, wendland
from ..geometry.similarity import Similarity, procrustes
from .prior import Rows
from .step import State, Term

MARKER_ERROR = 0.003  # diameters; people place a marker to within a millimetre or so on a head
ASTRAY = 0.08  # diameters by which a pair must disagree with the others before it is suspected
SPREAD = 0.02  # diameters across their longest axis, below which markers leave the pose open


@dataclass(frozen=True, eq=False)
class Anchors:
    rows: Rows
    goals: Floats  # (k, 3)
    precisions: Floats  # (k,)
    on_target: bool = True  # else the goals lie in the reference's frame, whatever the pose

    def gaps(self, state: State) -> Floats:
        return state.place(self.rows) - (state.pose.inverse()(self.goals) if self.on_target else self.goals)

    def term(self, state: State) -> Term:
        precisions = self.precisions.astype(np.float32)[:, None]
        hessians = precisions[:, :, None] * np.eye(3, dtype=np.float32)
        return Term(self.rows, hessians, precisions * self.gaps(state).astype(np.float32))


def fixes_pose(points: Floats) -> bool:
    """Whether markers, in diameters, are enough to tell the pose."""
    return len(points) >= 3 and bool(np.linalg.svd(points - points.mean(axis=0))[1][1] > SPREAD)


def disagreement(ours: Floats, theirs: Floats) -> Floats:
    """(k,) in diameters: how far each pair lies from where the others put it, by pose and a smooth warp."""
    gaps = np.zeros(len(ours))
    kernel = wendland(length(ours[:, None] - ours) / RADII[0]) + 0.3 * np.eye(len(ours))
    for pair in range(len(ours)):
        rest = np.arange(len(ours)) != pair
        if fixes_pose(ours[rest]) and np.ptp(theirs[rest], axis=0).any():
            left = procrustes(ours[rest], theirs[rest]).inverse()(theirs) - ours
            gaps[pair] = length(
                left[pair] - kernel[pair, rest] @ np.linalg.solve(kernel[rest][:, rest], left[rest])
            )
    return gaps


def stray_pair(ours: Floats, theirs: Floats) -> tuple[int, bool] | None:
    """The pair that the others contradict, if any, and whether they agree well enough to overrule it."""
    if len(ours) < 4:
        return None
    suspects = np.argsort(-(gaps := disagreement(ours, theirs)))[:4]
    # A wrong pair also spoils the others' gaps, so the culprit is the one whose absence helps most.
    without = [np.median(disagreement(np.delete(ours, i, 0), np.delete(theirs, i, 0))) for i in suspects]
    if len(ours) == 4:
        without = [_misfit(np.delete(ours, i, 0), np.delete(theirs, i, 0)) for i in suspects]
    culprit, usual = int(suspects[np.argmin(without)]), float(min(without))
    if gaps[culprit] < max(ASTRAY, 5 * usual):
        return None
    return culprit, usual < ASTRAY / 3


def _misfit(ours: Floats, theirs: Floats) -> float:
    if not np.ptp(theirs, axis=0).any():
        return np.inf
    pose: Similarity = procrustes(theirs, ours)
    return float(length(pose(theirs) - ours).mean())
