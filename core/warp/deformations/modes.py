"""Modes of the whole shape: expressions, the model's learned components, stretches, and a given offset."""

import numpy as np

from ...arrays import Floats, batches
from ..setup import Probes, Setup
from ..step import BoundedPrior, DenseJacobian, DensePrior
from .base import Deformation, Motion, Mover, State, linear

BATCH = 1000  # vertices, few enough to be transposed within the processor's cache
STRAIN = 0.004  # deviation of each stretch of the whole
_UNITS = [np.outer(np.eye(3)[row], np.eye(3)[column]) for row in range(3) for column in range(row + 1)]
_STRAINS = np.array([(unit + unit.T) / np.linalg.norm(unit + unit.T) for unit in _UNITS])


class Offset(Deformation[Floats | None]):
    """An (m, 3) displacement of the vertices that a start or a review has settled. It has no unknowns."""

    def at_rest(self) -> None:
        return None

    def bind(self, probes: Probes, scales: int) -> Mover[Floats | None]:
        fixed = DenseJacobian(np.zeros((3 * len(probes.rest), 0), np.float32))
        return lambda values, points: Motion(
            points if values is None else points + probes.interpolated(values), fixed
        )

    def prior(self, values: Floats | None, state: State, scales: int) -> DensePrior:
        return DensePrior(*np.zeros((2, 0), np.float32))


class Expression(Deformation[Floats]):
    """The weights of the shape keys. They start from those that the template shows already."""

    def at_rest(self) -> Floats:
        return self.setup.keys.shown

    def bind(self, probes: Probes, scales: int) -> Mover[Floats]:
        offsets = probes.interpolated(self.setup.keys.offsets)
        move = linear(DenseJacobian(offsets.reshape(3 * len(offsets), offsets.shape[2])))
        return lambda values, points: move(values - self.at_rest(), points)

    def prior(self, values: Floats, state: State, scales: int) -> BoundedPrior:
        return self.setup.keys.prior(values)

    def stepped(self, values: Floats, change: Floats) -> Floats:
        return (values + change).round(5).clip(0, 1)


class Identity(Deformation[Floats]):
    """The model's shape components, in standard deviations."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        source, offsets = setup.template.surface.source, setup.model.shape.offsets.transpose(1, 2, 0)
        self._modes = np.empty((len(source), *offsets.shape[1:]), np.float32)
        for some in batches(len(source), BATCH):
            self._modes[some] = offsets[source[some]] * np.float32(setup.template.to_unit.scale)

    def at_rest(self) -> Floats:
        return np.zeros(self._modes.shape[2], np.float32)

    def bind(self, probes: Probes, scales: int) -> Mover[Floats]:
        modes = probes.interpolated(self._modes)
        return linear(DenseJacobian(modes.reshape(3 * len(modes), modes.shape[2])))

    def prior(self, values: Floats, state: State, scales: int) -> DensePrior:
        return DensePrior(values, np.ones_like(values), self.setup.settings.stiffness)

    def is_free(self, state: State) -> bool:
        return not state.known


class Stretch(Deformation[Floats]):
    """The six stretches of the whole, in making which kernels would ripple. They loosen as kernels do."""

    def at_rest(self) -> Floats:
        return np.zeros(len(_STRAINS), np.float32)

    def bind(self, probes: Probes, scales: int) -> Mover[Floats]:
        feet = probes.interpolated(self.setup.vertices.rest)  # a sample off the surface keeps its height
        columns = (STRAIN * feet @ _STRAINS).astype(np.float32)
        return linear(DenseJacobian(columns.reshape(len(_STRAINS), -1).T))

    def prior(self, values: Floats, state: State, scales: int) -> DensePrior:
        return DensePrior(values, np.full_like(values, state.looseness**-2), self.setup.settings.stiffness)

    def is_free(self, state: State) -> bool:
        return not (state.known and len(self.setup.keys))
