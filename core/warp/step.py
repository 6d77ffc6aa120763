"""One Gauss-Newton step over the unknowns of all deformations together.

A deformation has either a few unknowns that each move every point, which are dense, or many vectors that each
move their surroundings, which are sparse.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import accumulate, chain, pairwise
from typing import TypeAlias

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_matrix

from ..arrays import Bools, Floats, Ints
from ..geometry.linear import Operator, conjugate_gradients, inverse, product, times
from ..threads import beside

ITERATIONS, TOLERANCE = 30, 0.02  # of conjugate gradients: the most, and the share of the residual to leave
NEGLIGIBLE = 0.3  # energy, in which one standard deviation of one unknown costs 1
SHARED = 4000  # points, from which half of them are worth handing to a second thread
ASTRAY = 0.02  # how far a step may take an unknown out of its bounds, and be clipped without another solve
RIDGE = 1e-5  # of its diagonal; keeps the dense block invertible in single precision


@dataclass(frozen=True, eq=False)
class DenseJacobian:
    """How p numbers move q points."""

    matrix: Floats  # (3q, p)

    def times(self, change: Floats) -> Floats:
        return (self.matrix @ change).reshape(-1, 3)

    def transposed_times(self, forces: Floats) -> Floats:
        return forces.ravel() @ self.matrix

    def turned(self, rotations: Floats) -> "DenseJacobian":
        return DenseJacobian((rotations.astype(np.float32) @ self.blocks).reshape(self.matrix.shape))

    def between(self, one: Ints, other: Ints) -> "DenseJacobian":
        """That of the vectors from some of the points to others."""
        rows = [(3 * points[:, None] + np.arange(3)).ravel() for points in (one, other)]
        return DenseJacobian(self.matrix[rows[1]] - self.matrix[rows[0]])

    @property
    def halves(self) -> list["DenseJacobian"]:
        return [DenseJacobian(part) for part in np.split(self.matrix, [len(self.matrix) // 6 * 3])]

    @property
    def blocks(self) -> Floats:
        """(q, 3, p)"""
        return self.matrix.reshape(len(self.matrix) // 3, 3, self.matrix.shape[1])


@dataclass(frozen=True, eq=False)
class SparseJacobian:
    """How c vectors move q points: each point by a weighted sum of them, which may then be turned."""

    weights: csr_matrix  # (q, c)
    rotations: Floats | None = None  # (q, 3, 3)

    def times(self, change: Floats) -> Floats:
        motion = product(self.weights, change[: self.weights.shape[1]])
        return motion if self.rotations is None else times(self.rotations, motion)

    def transposed_times(self, forces: Floats) -> Floats:
        if self.rotations is not None:
            forces = times(self.rotations.transpose(0, 2, 1), forces)
        return product(self._transposed, forces)

    def turned(self, rotations: Floats) -> "SparseJacobian":
        both = rotations if self.rotations is None else rotations @ self.rotations
        return SparseJacobian(self.weights, both.astype(np.float32))

    def between(self, one: Ints, other: Ints) -> "SparseJacobian":
        """That of the vectors from some of the points to others, so near that they have turned alike."""
        return SparseJacobian(self.weights[other] - self.weights[one], self._rotations_of(one))

    @cached_property
    def halves(self) -> list["SparseJacobian"]:
        middle = self.weights.shape[0] // 2
        parts = slice(middle), slice(middle, None)
        return [SparseJacobian(self.weights[part], self._rotations_of(part)) for part in parts]

    def lumped(self, hessians: Floats) -> Floats:
        """(c, 3, 3) the stiffness that each vector meets if all those around it move alike."""
        if self.rotations is not None:
            hessians = self.rotations.transpose(0, 2, 1) @ hessians @ self.rotations
        return (self._lumping @ hessians.reshape(-1, 9)).reshape(-1, 3, 3)

    def _rotations_of(self, points: Ints | slice) -> Floats | None:
        return None if self.rotations is None else self.rotations[points]

    @cached_property
    def _transposed(self) -> csr_matrix:
        return self.weights.T.tocsr()

    @cached_property
    def _lumping(self) -> csr_matrix:
        sizes = abs(self.weights)
        return csr_matrix(sizes.multiply(sizes.sum(axis=1)).T)


@dataclass(frozen=True, eq=False)
class DensePrior:
    """Each of p numbers costs its square times its precision."""

    unknowns: Floats  # (p,)
    precisions: Floats  # (p,)
    stiffness: float = 1.0  # the user's factor on the cost, which makes no shape more or less usual

    def coefficients(self, unknowns: Floats) -> Floats:
        return unknowns

    def slope(self, unknowns: Floats) -> Floats:
        return np.float32(self.stiffness) * self.precisions * unknowns

    @property
    def hessian(self) -> Floats:
        return np.diag(self.stiffness * self.precisions)

    @property
    def energy(self) -> float:
        return float(self.precisions @ self.unknowns**2)


@dataclass(frozen=True, eq=False)
class BoundedPrior:
    """p numbers from 0 to 1. They cost a quadratic form, and a toll on each that keeps most of them at 0."""

    unknowns: Floats  # (p,)
    precision: Floats  # (p, p)
    tolls: Floats  # (p,)
    damping: float  # what the square of a change costs

    def coefficients(self, unknowns: Floats) -> Floats:
        return unknowns

    def slope(self, unknowns: Floats) -> Floats:
        return self.hessian @ unknowns

    @property
    def offset(self) -> Floats:
        """What the slope at the present weights lacks of the gradient."""
        return self.tolls - np.float32(self.damping) * self.unknowns

    @cached_property
    def hessian(self) -> Floats:
        return self.precision + np.float32(self.damping) * np.eye(len(self.tolls), dtype=np.float32)

    @property
    def energy(self) -> float:
        return float(self.unknowns @ (self.precision @ self.unknowns + 2 * self.tolls))


@dataclass(frozen=True, eq=False)
class SparsePrior:
    """c vectors cost their norm under a Gram matrix. Each is scaled by a factor before it moves anything."""

    unknowns: Floats  # (c, 3)
    gram: csr_matrix  # (c, c)
    factor: Floats  # (c, 3, 3) the symmetric covariance factor
    layers: int = 1  # how many sets of the vectors, such as scales, cover each point

    def coefficients(self, unknowns: Floats) -> Floats:
        return times(self.factor, unknowns)

    def slope(self, unknowns: Floats) -> Floats:
        return product(self.gram, unknowns)

    @property
    def energy(self) -> float:
        return float(np.vdot(self.unknowns, self.slope(self.unknowns)))


Jacobian: TypeAlias = DenseJacobian | SparseJacobian
Prior: TypeAlias = DensePrior | BoundedPrior | SparsePrior
Priors: TypeAlias = Mapping[type, Prior]  # by deformation


@dataclass(frozen=True, eq=False)
class Quadratic:
    """A cost on the motion of q points from where they are, in the reference's frame."""

    jacobians: Mapping[type, Jacobian]  # by deformation; one that is absent does not move them
    hessians: Floats  # (q, 3, 3)
    gradients: Floats  # (q, 3)

    def halves(self) -> list["Quadratic"]:
        hessians, gradients = (np.split(each, [len(each) // 2]) for each in (self.hessians, self.gradients))
        jacobians = ({kind: each.halves[half] for kind, each in self.jacobians.items()} for half in (0, 1))
        return list(map(Quadratic, jacobians, hessians, gradients))


def summed(quadratics: Iterable[Quadratic]) -> list[Quadratic]:
    """With those on the same points as one, which spares their products."""
    sums: dict[int, Quadratic] = {}
    for each in quadratics:
        if other := sums.get(id(each.jacobians)):
            each = Quadratic(each.jacobians, each.hessians + other.hessians, each.gradients + other.gradients)
        sums[id(each.jacobians)] = each
    return list(sums.values())


def _places(priors: Priors) -> dict[type, slice]:
    """Where each deformation's unknowns lie in the vector of all. The dense ones come first."""
    kinds = sorted(priors, key=lambda kind: isinstance(priors[kind], SparsePrior))
    ends = pairwise(accumulate((priors[kind].unknowns.size for kind in kinds), initial=0))
    return {kind: slice(*bounds) for kind, bounds in zip(kinds, ends, strict=True)}


class Preconditioner:
    """Solves all dense unknowns exactly, and each sparse one as if its neighbours moved with it."""

    def __init__(self, priors: Priors, quadratics: Sequence[Quadratic]) -> None:
        dense, inverses = (
            beside(partial(_dense_inverse, priors, quadratics)),
            [np.zeros((0, 3, 3), np.float32)],
        )
        for kind, prior in priors.items():
            if isinstance(prior, SparsePrior):
                pairs = ((each.jacobians.get(kind), each.hessians) for each in quadratics)
                lumped = [one.lumped(hessians) for one, hessians in pairs if isinstance(one, SparseJacobian)]
                own = (prior.gram @ np.ones(len(prior.factor), "f4"))[:, None, None] * np.eye(3, dtype="f4")
                met = prior.factor @ reduce(np.add, lumped) @ prior.factor / prior.layers if lumped else 0
                inverses.append(inverse(met + own))
        self._vector_inverses, self._block_inverse = np.concatenate(inverses), dense()

    def holding(self, held: Bools) -> Operator:
        """The operator, which leaves the `held` dense unknowns alone."""
        block, size = self._block_inverse, len(self._block_inverse)
        if (held := held[:size]).any():
            block = block - block[:, held] @ np.linalg.solve(block[held][:, held], block[held])
            block[held], block[:, held] = 0, 0
        block = block.astype(np.float32)

        def precondition(x: Floats) -> Floats:
            eased = times(self._vector_inverses, x[size:].reshape(-1, 3))
            return np.concatenate([block @ x[:size], eased.ravel()])

        return precondition


def _dense_inverse(priors: Priors, quadratics: Sequence[Quadratic]) -> Floats:
    dense = [prior.hessian for prior in priors.values() if not isinstance(prior, SparsePrior)]
    block, places = block_diag(np.zeros((0, 0)), *dense), _places(priors)
    for quadratic in quadratics:
        rows = np.zeros((len(quadratic.hessians), 3, len(block)), np.float32)
        for kind, jacobian in quadratic.jacobians.items():
            if isinstance(jacobian, DenseJacobian):
                rows[:, :, places[kind]] = jacobian.blocks
        flat = 3 * len(rows), len(block)
        block += rows.reshape(flat).T @ (quadratic.hessians @ rows).reshape(flat)
    return np.linalg.inv(block + RIDGE * np.diag(block.diagonal()))


def step(priors: Priors, quadratics: Sequence[Quadratic], precondition: Preconditioner) -> dict[type, Floats]:
    """The change of each deformation's coefficients that minimises the quadratics and the priors."""
    places = _places(priors)

    def split(x: Floats) -> dict[type, Floats]:
        return {kind: x[place].reshape(priors[kind].unknowns.shape) for kind, place in places.items()}

    def expanded(unknowns: Mapping[type, Floats]) -> dict[type, Floats]:
        return {kind: priors[kind].coefficients(each) for kind, each in unknowns.items()}

    def pulled(quadratic: Quadratic, forces: Floats) -> Floats:
        pull = np.zeros_like(now)
        for kind, jacobian in quadratic.jacobians.items():
            pull[places[kind]] = jacobian.transposed_times(forces).ravel()
        return pull

    def slope(unknowns: Mapping[type, Floats], pulls: Iterable[Floats]) -> Floats:
        own = [priors[kind].slope(each) for kind, each in unknowns.items()]
        met = expanded(split(reduce(np.add, pulls, np.zeros_like(now)))).values()
        return np.concatenate([(one + other).ravel() for one, other in zip(own, met, strict=True)])

    def multiply(x: Floats) -> Floats:
        coefficients = expanded(unknowns := split(x))

        def response(quadratic: Quadratic) -> Floats:
            motions = (jacobian.times(coefficients[kind]) for kind, jacobian in quadratic.jacobians.items())
            return pulled(quadratic, times(quadratic.hessians, reduce(np.add, motions)))

        elsewhere = [beside(partial(response, each)) for each in shared]
        return slope(unknowns, chain(map(response, kept), (task() for task in elsewhere)))

    now = np.concatenate([priors[kind].unknowns.ravel() for kind in places], dtype=np.float32)
    kept, shared = [each for each in quadratics if each.jacobians], list[Quadratic]()
    gradient = slope(split(now), (pulled(each, each.gradients) for each in kept))
    if kept and len(kept[0].hessians) > SHARED:
        kept[0], *shared = kept[0].halves()
    bounded = np.zeros(len(now), bool)
    for kind, prior in priors.items():
        if isinstance(prior, BoundedPrior):
            bounded[places[kind]] = True
            gradient[places[kind]] += prior.offset
    return expanded(split(_within_bounds(multiply, precondition, gradient, now, bounded)))


def _within_bounds(
    multiply: Operator, precondition: Preconditioner, gradient: Floats, now: Floats, bounded: Bools
) -> Floats:
    """The Newton step, by an active set: what presses on a bound or has passed it is held there."""
    held, change = bounded & np.where(gradient > 0, now <= 0, now >= 1), np.zeros_like(now)
    eased, left = precondition.holding(held), gradient
    enough = max(TOLERANCE**2 * float(gradient @ eased(gradient)), NEGLIGIBLE)
    while True:
        change -= conjugate_gradients(multiply, eased, left, ITERATIONS, 0, enough)
        beyond = bounded * (now + change - (now + change).clip(0, 1))
        change -= beyond
        if not np.abs(beyond).max() > ASTRAY:
            return change
        held |= beyond != 0
        eased, left = precondition.holding(held), gradient + multiply(change)
