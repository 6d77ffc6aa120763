"""Modes of the whole shape: the model's learned components, and stretches."""

import numpy as np

from ...arrays import Floats, batches
from ..setup import Probes, Setup
from ..step import DenseJacobian, DensePrior
from .base import Deformation, Mover, State, linear

BATCH = 1000  # vertices, few enough to be transposed within the processor's cache
STRAIN = 0.004  # deviation of each stretch of the whole
_UNITS = [np.outer(np.eye(3)[row], np.eye(3)[column]) for row in range(3) for column in range(row + 1)]
_STRAINS = np.array([(unit + unit.T) / np.linalg.norm(unit + unit.T) for unit in _UNITS])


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
