"""What a deformation supplies, how several compose, and the pose, which comes after all others."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeAlias, TypeVar, cast

import numpy as np
from scipy.spatial.transform import Rotation

from ...arrays import Floats
from ...geometry.rbf import RADII
from ...geometry.similarity import Similarity
from ...model.model import Tuning
from ..setup import Probes, Setup
from ..step import DenseJacobian, DensePrior, Jacobian, Prior

Values = TypeVar("Values")
SHIFT_STEP, TURN_STEP, GROWTH_STEP = 0.1, 0.1, 0.05  # diameters, radians, logarithm: what one step may dare
_DAMPING = np.repeat([SHIFT_STEP, TURN_STEP, GROWTH_STEP], [3, 3, 1]).astype(np.float32) ** -2


@dataclass(frozen=True, eq=False)
class Motion:
    """What one deformation does to q points, at its present values."""

    points: Floats  # (q, 3)
    jacobian: Jacobian  # of the points, by its coefficients
    rotations: Floats | None = None  # (q, 3, 3) how it turns the surface at each, if it does


# Given the deformation's values, and the (q, 3) points as the deformations before it have left them.
Mover: TypeAlias = Callable[[Values, Floats], Motion]


@dataclass(frozen=True, eq=False)
class State:
    """The values of all deformations, and how much freedom they have."""

    values: Mapping[type, Any]  # by deformation
    tuning: Tuning
    looseness: float = 1.0  # how many times farther than usual the target is taken to be from the class
    known: bool = False  # the target is a person whose shape at rest the values hold, and has only moved

    def with_values(self, values: Mapping[type, Any]) -> "State":
        return replace(self, values={**self.values, **values})


class Deformation(ABC, Generic[Values]):
    """A way to move the reference. It need not be linear, since it is asked anew at every step.

    It is set up once and then serves any number of fits at a time, so it keeps no values of its own.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @abstractmethod
    def at_rest(self) -> Values:
        """The values that move nothing."""

    @abstractmethod
    def bind(self, probes: Probes, scales: int) -> Mover[Values]:
        """Prepares to move these points, in stages that use so many scales from the coarsest on."""

    @abstractmethod
    def prior(self, values: Values, state: State, scales: int) -> Prior:
        """What its unknowns cost."""

    def is_free(self, state: State) -> bool:
        """Whether it is solved for, in the stages that it takes part in."""
        return True

    def stepped(self, values: Values, change: Floats) -> Values:
        """After a change of its coefficients. Rotations are composed here, and bounds are kept."""
        return cast(Values, values + change)  # type: ignore[operator]

    def move(self, values: Values, probes: Probes, points: Floats, scales: int) -> Motion:
        if (self, scales) not in probes.kept:
            probes.kept[self, scales] = self.bind(probes, scales)
        mover: Mover[Values] = probes.kept[self, scales]
        return mover(values, points)

    def move_vertices(self, values: Values, vertices: Floats) -> Floats:
        """For a deformation to override if it can spare a large mesh the Jacobian."""
        return self.move(values, self.setup.vertices, vertices, len(RADII)).points


def linear(jacobian: Jacobian) -> Mover[Floats]:
    """For a deformation that adds its coefficients times a fixed Jacobian."""
    return lambda values, points: Motion(points + jacobian.times(values), jacobian)


@dataclass(frozen=True, eq=False)
class Deformed:
    """q points under all deformations, in the reference's frame."""

    points: Floats  # (q, 3)
    jacobians: Mapping[type, Jacobian]  # by deformation
    rotations: Floats | None  # (q, 3, 3), unless nothing turns them


def deformed(
    deformations: Iterable[Deformation[Any]],
    free: Collection[type],
    probes: Probes,
    state: State,
    scales: int,
) -> Deformed:
    """Each moves what those before it have moved, and turns their Jacobians. Only `free` ones have any."""
    points, jacobians, rotations = probes.rest, dict[type, Jacobian](), None
    for each in deformations:
        motion = each.move(state.values[type(each)], probes, points, scales)
        points = motion.points
        if motion.rotations is not None:
            jacobians = {kind: jacobian.turned(motion.rotations) for kind, jacobian in jacobians.items()}
            rotations = motion.rotations if rotations is None else motion.rotations @ rotations
        if type(each) in free:
            jacobians[type(each)] = motion.jacobian
    return Deformed(points, jacobians, rotations)


class Pose(Deformation[Similarity]):
    """It comes last. Terms work in the frame before it, so here it only tells how a change would move."""

    def at_rest(self) -> Similarity:
        return Similarity()

    def bind(self, probes: Probes, scales: int) -> Mover[Similarity]:
        return lambda _, points: Motion(points, pose_jacobian(points))

    def move_vertices(self, values: Similarity, vertices: Floats) -> Floats:
        return vertices

    def prior(self, values: Similarity, state: State, scales: int) -> DensePrior:
        """Any pose is as likely as another, so only its change costs anything."""
        return DensePrior(np.zeros_like(_DAMPING), _DAMPING)

    def stepped(self, values: Similarity, change: Floats) -> Similarity:
        return posed(values, change)

    def is_free(self, state: State) -> bool:
        """A known person's is that of the skull."""
        return not (state.known and len(self.setup.keys))


def posed(pose: Similarity, change: Floats) -> Similarity:
    """After a change by shift, turn and growth."""
    shift, turn, growth = np.split(change.astype(np.float64), [3, 6])
    rotation = Rotation.from_rotvec(turn).as_matrix()
    return pose.after(Similarity(rotation, float(np.exp(growth.clip(-1, 1)[0])), shift))


def pose_of(state: State) -> Similarity:
    pose: Similarity = state.values[Pose]
    return pose


def pose_jacobian(points: Floats) -> DenseJacobian:
    """By shift, turn and growth."""
    columns = np.zeros((7, len(points), 3), np.float32)
    for axis in range(3):
        after, before = (axis + 1) % 3, (axis + 2) % 3
        columns[axis, :, axis] = 1
        columns[3 + axis, :, after], columns[3 + axis, :, before] = -points[:, before], points[:, after]
    columns[6] = points
    return DenseJacobian(columns.reshape(7, -1).T)
