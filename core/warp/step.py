"""One Gauss-Newton step over pose, shape components and kernels together."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from ..arrays import Floats
from ..geometry.linear import Operator, conjugate_gradients, inverse, product, times
from ..geometry.similarity import Similarity
from .prior import POSE, Prior, Rows

ITERATIONS, TOLERANCE = 30, 0.02
NEGLIGIBLE = 0.3  # energy, in which one standard deviation of one unknown costs 1
DAMPING = np.array([1, 1, 1, 1, 1, 1, 4]) / 0.1**2  # keeps each change of pose small


@dataclass(frozen=True, eq=False)
class Term:
    """A quadratic cost on the motion of some points from their present places, in the reference's frame."""

    rows: Rows
    hessians: Floats  # (q, 3, 3)
    gradients: Floats  # (q, 3)


@dataclass(frozen=True, eq=False)
class State:
    pose: Similarity  # from the deformed reference to the target
    dense: Floats  # (POSE + modes,) the pose's entries are zero between steps
    kernel: Floats  # (centres, 3) unit unknowns
    freedom: Floats  # (centres, 3, 3) see Prior.freedom
    looseness: float = 1.0  # the factor by which the kernels have been given more freedom than usual

    @cached_property
    def alphas(self) -> Floats:
        return times(self.freedom, self.kernel)

    def place(self, rows: Rows) -> Floats:
        """The points of `rows`, deformed but not yet posed."""
        return rows.points + rows.displacement(self.dense, self.alphas)


def _costs(prior: Prior, state: State, stiffness: float) -> Floats:
    return np.r_[DAMPING, stiffness * prior.mode_costs(state.looseness)].astype(np.float32)


def preconditioner(prior: Prior, state: State, terms: list[Term], stiffness: float) -> Operator:
    """Solves pose and modes exactly, and each kernel as if its neighbours moved with it."""
    size, centres = len(state.dense), terms[0].rows.sparse.shape[1]
    gram, freedom, costs = prior.grams[centres], state.freedom[:centres], _costs(prior, state, stiffness)
    block, lumped = np.diag(costs.astype(np.float64)), np.zeros((centres, 9), np.float32)
    for term in terms:
        rows = term.rows
        block += rows.dense.T @ (term.hessians @ rows.dense.reshape(-1, 3, size)).reshape(-1, size)
        lumped += rows.lumping @ term.hessians.reshape(-1, 9)
    block_inverse = np.linalg.inv(block + 1e-5 * np.diag(block.diagonal())).astype(np.float32)
    own = (gram @ np.ones(centres, np.float32))[:, None, None] * np.eye(3, dtype=np.float32)
    lumped_inverse = inverse(freedom @ lumped.reshape(-1, 3, 3) @ freedom / prior.ends.index(centres) + own)

    def precondition(x: Floats) -> Floats:
        eased = times(lumped_inverse, x[size:].reshape(-1, 3))
        return np.concatenate([block_inverse @ x[:size], eased.ravel()])

    return precondition


def step(
    prior: Prior, state: State, terms: list[Term], stiffness: float, precondition: Operator | None = None
) -> State:
    """The state that minimises the terms and the prior."""
    size, centres = len(state.dense), terms[0].rows.sparse.shape[1]
    gram, freedom = prior.grams[centres], state.freedom[:centres]
    costs = _costs(prior, state, stiffness)
    precondition = precondition or preconditioner(prior, state, terms, stiffness)

    def gathered(x: Floats, forces: list[Floats]) -> Floats:
        dense, pull = costs * x[:size], np.zeros((centres, 3), np.float32)
        for term, force in zip(terms, forces, strict=True):
            dense += force.ravel() @ term.rows.dense
            pull += product(term.rows.transposed, force)
        return np.concatenate(
            [dense, (times(freedom, pull) + product(gram, x[size:].reshape(-1, 3))).ravel()]
        )

    def multiply(x: Floats) -> Floats:
        alphas = times(freedom, x[size:].reshape(-1, 3))
        return gathered(x, [times(t.hessians, t.rows.displacement(x[:size], alphas)) for t in terms])

    now = np.concatenate([state.dense, state.kernel[:centres].ravel()])
    slope = gathered(now, [term.gradients for term in terms])
    new = now - conjugate_gradients(multiply, precondition, slope, ITERATIONS, TOLERANCE, NEGLIGIBLE)
    shift, turn, growth = np.split(new[:POSE].astype(np.float64), [3, 6])
    change = Similarity(Rotation.from_rotvec(turn).as_matrix(), float(np.exp(growth.clip(-1, 1)[0])), shift)
    new[:POSE] = 0
    kernel = np.r_[new[size:].reshape(-1, 3), state.kernel[centres:]]
    return replace(state, pose=state.pose.after(change), dense=new[:size], kernel=kernel)
