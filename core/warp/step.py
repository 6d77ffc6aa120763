"""One Gauss-Newton step over pose, shape components and kernels together."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import chain

import numpy as np
from scipy.spatial.transform import Rotation

from ..arrays import Floats
from ..geometry.linear import Operator, conjugate_gradients, inverse, product, times
from ..geometry.similarity import Similarity
from .prior import POSE, Prior, Rows

ITERATIONS, TOLERANCE = 30, 0.02
SHARED = 4000  # samples, from which half of them are worth handing to a second thread
NEGLIGIBLE = 0.3  # energy, in which one standard deviation of one unknown costs 1
DAMPING = np.array([1, 1, 1, 1, 1, 1, 4]) / 0.1**2  # keeps each change of pose small


@dataclass(frozen=True, eq=False)
class Term:
    """A quadratic cost on the motion of some points from their present places, in the reference's frame."""

    rows: Rows
    hessians: Floats  # (q, 3, 3)
    gradients: Floats  # (q, 3)

    def halves(self) -> list["Term"]:
        return [Term(rows, self.hessians[some], self.gradients[some]) for some, rows in self.rows.halves]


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

    def pulled(term: Term, forces: Floats) -> Floats:
        return np.concatenate(
            [forces.ravel() @ term.rows.dense, product(term.rows.transposed, forces).ravel()]
        )

    def gathered(x: Floats, pulls: Iterable[Floats]) -> Floats:
        own = product(gram, x[size:].reshape(-1, 3))
        total = reduce(np.add, pulls)
        kernel = times(freedom, total[size:].reshape(-1, 3)) + own
        return np.concatenate([total[:size] + costs * x[:size], kernel.ravel()])

    def multiply(x: Floats) -> Floats:
        alphas = times(freedom, x[size:].reshape(-1, 3))

        def response(term: Term) -> Floats:
            return pulled(term, times(term.hessians, term.rows.displacement(x[:size], alphas)))

        elsewhere = pool.map(response, shared)
        return gathered(x, chain(map(response, terms), elsewhere))

    now = np.concatenate([state.dense, state.kernel[:centres].ravel()])
    slope = gathered(now, (pulled(term, term.gradients) for term in terms))
    shared: list[Term] = []
    if len(terms[0].hessians) > SHARED:
        kept, *shared = terms[0].halves()
        terms = [kept, *terms[1:]]
    with ThreadPoolExecutor(1) as pool:
        new = now - conjugate_gradients(multiply, precondition, slope, ITERATIONS, TOLERANCE, NEGLIGIBLE)
    shift, turn, growth = np.split(new[:POSE].astype(np.float64), [3, 6])
    change = Similarity(Rotation.from_rotvec(turn).as_matrix(), float(np.exp(growth.clip(-1, 1)[0])), shift)
    new[:POSE] = 0
    kernel = np.r_[new[size:].reshape(-1, 3), state.kernel[centres:]]
    return replace(state, pose=state.pose.after(change), dense=new[:size], kernel=kernel)
