"""A smooth displacement of space: Wendland kernels at several scales, under their RKHS norm."""

from functools import lru_cache
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import block_diag, hstack

from ...arrays import Floats
from ...geometry.linear import inverse, product, times
from ..setup import Probes, Setup
from ..step import SparseJacobian, SparsePrior
from .base import Deformation, Mover, State, linear

# For each scale, coarse to fine:
SWELLING = (3.5, 3.5, 3.5, 1)  # more freedom along the normal: surfaces differ by swelling more than sliding
YIELDING = (1, 1, 0.7, 0.4)  # the exponent by which it follows a loosening
STIFFENING = (1, 2, 2, 2)  # that of a stiffness above 1: local shape is kept sooner than proportions
SOFTENING = 0.5  # that of a stiffness below 1
STILL = 0.3  # of the freedom, that is left where no key moves a known person
LEAST_AMPLITUDE = 1e-9  # diameters; keeps the covariance factor invertible


class Smooth(Deformation[Floats]):
    """Its values are the (centres, 3) coefficients of all scales. A stage changes only those that it uses."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        kernels = setup.template.rbf.kernels
        self._counts = [len(scale.centres) for scale in kernels]
        self._ends = list(accumulate(self._counts, initial=0))
        gram = block_diag([scale.gram for scale in kernels], format="csr")
        self._grams = [gram[:end, :end] for end in self._ends]
        normals = np.concatenate([scale.normals for scale in kernels])
        self._swelling = self._spread(SWELLING) * normals[:, :, None] * normals[:, None]
        self._mobility = np.ones(len(normals))  # without keys, anything may have moved
        if len(setup.keys):
            areas, reaches = setup.template.surface.vertex_areas, setup.template.rbf.at_vertices
            means = [(areas * setup.keys.mobility) @ each / (areas @ each + 1e-12) for each in reaches]
            self._mobility = np.concatenate(means)
        self._factors = lru_cache(maxsize=8)(self._factor_and_inverse)

    def at_rest(self) -> Floats:
        return np.zeros((self._ends[-1], 3), np.float32)

    def bind(self, probes: Probes, scales: int) -> Mover[Floats]:
        weights = hstack([probes.kernels(scale) for scale in range(scales)], format="csr")
        return linear(SparseJacobian(weights))

    def move_vertices(self, values: Floats, vertices: Floats) -> Floats:
        scales = zip(self.setup.template.rbf.at_vertices, np.split(values, self._ends[1:-1]), strict=True)
        return vertices + sum(product(weights, own) for weights, own in scales if own.any())

    def prior(self, values: Floats, state: State, scales: int) -> SparsePrior:
        used = slice(self._ends[scales])
        factor, undoing = self._factors(tuple(state.tuning.amplitudes), state.looseness, state.known)
        return SparsePrior(times(undoing[used], values[used]), self._grams[scales], factor[used], scales)

    def stepped(self, values: Floats, change: Floats) -> Floats:
        return np.r_[values[: len(change)] + change, values[len(change) :]]

    def _factor_and_inverse(
        self, amplitudes: tuple[float, ...], looseness: float, known: bool
    ) -> tuple[Floats, Floats]:
        stiffness = self.setup.settings.stiffness
        sizes = np.array(amplitudes) / stiffness ** np.array(STIFFENING if stiffness > 1 else SOFTENING)
        shapes = self._spread(looseness ** np.array(YIELDING)) * np.eye(3) + self._swelling
        if known:
            shapes *= (STILL + (1 - STILL) * self._mobility)[:, None, None]
        factor = (shapes * self._spread(np.maximum(sizes, LEAST_AMPLITUDE))).astype(np.float32)
        return factor, inverse(factor)

    def _spread(self, by_scale: ArrayLike) -> Floats:
        """(centres, 1, 1)"""
        return np.repeat(by_scale, self._counts)[:, None, None]
