"""The similarity that lays the deformed reference on the target."""

import numpy as np
from scipy.spatial.transform import Rotation

from ...arrays import Floats
from ...geometry.similarity import Similarity
from ..setup import Probes
from ..step import DenseJacobian, DensePrior
from .base import Deformation, Motion, Mover, State

SHIFT_STEP, TURN_STEP, GROWTH_STEP = 0.1, 0.1, 0.05  # diameters, radians, logarithm: what one step may dare
_DAMPING = np.repeat([SHIFT_STEP, TURN_STEP, GROWTH_STEP], [3, 3, 1]).astype(np.float32) ** -2


class Pose(Deformation[Similarity]):
    """It comes last. Terms work in the frame before it, so here it only tells how a change would move."""

    def at_rest(self) -> Similarity:
        return Similarity()

    def bind(self, probes: Probes, scales: int) -> Mover[Similarity]:
        return lambda _, points: Motion(points, _jacobian(points))

    def move_vertices(self, values: Similarity, vertices: Floats) -> Floats:
        return vertices

    def prior(self, values: Similarity, state: State, scales: int) -> DensePrior:
        """Any pose is as likely as another, so only its change costs anything."""
        return DensePrior(np.zeros_like(_DAMPING), _DAMPING)

    def stepped(self, values: Similarity, change: Floats) -> Similarity:
        shift, turn, growth = np.split(change.astype(np.float64), [3, 6])
        rotation = Rotation.from_rotvec(turn).as_matrix()
        return values.after(Similarity(rotation, float(np.exp(growth.clip(-1, 1)[0])), shift))


def pose_of(state: State) -> Similarity:
    pose: Similarity = state.values[Pose]
    return pose


def _jacobian(points: Floats) -> DenseJacobian:
    """By shift, turn and growth."""
    columns = np.zeros((7, len(points), 3), np.float32)
    for axis in range(3):
        after, before = (axis + 1) % 3, (axis + 2) % 3
        columns[axis, :, axis] = 1
        columns[3 + axis, :, after], columns[3 + axis, :, before] = -points[:, before], points[:, after]
    columns[6] = points
    return DenseJacobian(columns.reshape(7, -1).T)
