"""The Gauss-Newton step, against the same system written out in full."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.linalg import block_diag
from scipy.sparse import csr_matrix, random as sparse_random
from scipy.spatial.transform import Rotation

from densecorr.core.warp import step as module
from densecorr.core.warp.step import (
    DenseJacobian,
    DensePrior,
    Preconditioner,
    Quadratic,
    SparseJacobian,
    SparsePrior,
    step,
    summed,
)

SEEDS = st.integers(0, 10_000)
MODES, VECTORS = 4, 6


class Modes: ...


class Vectors: ...


def written_out(jacobian):
    if isinstance(jacobian, DenseJacobian):
        return jacobian.matrix
    plain = np.kron(jacobian.weights.toarray(), np.eye(3))
    return plain if jacobian.rotations is None else block_diag(*jacobian.rotations) @ plain


def positive(rng, count):
    roots = rng.normal(size=(count, 3, 3))
    return (roots @ roots.transpose(0, 2, 1) + np.eye(3)).astype("f4")


def turns(rng, count):
    return Rotation.from_rotvec(rng.normal(size=(count, 3))).as_matrix()


def jacobians(rng, points):
    weights = sparse_random(points, VECTORS, 0.5, "csr", "f4", rng)
    return {
        Vectors: SparseJacobian(weights).turned(turns(rng, points)),
        Modes: DenseJacobian(rng.normal(size=(3 * points, MODES)).astype("f4")),
    }


def quadratic(rng, moved_by):
    points = len(next(map(written_out, moved_by.values()))) // 3
    return Quadratic(moved_by, positive(rng, points), rng.normal(size=(points, 3)).astype("f4"))


def priors(rng):
    roots = rng.uniform(0, 0.3, (VECTORS, VECTORS))
    gram = csr_matrix((roots @ roots.T + np.eye(VECTORS)).astype("f4"))
    return {
        Vectors: SparsePrior(rng.normal(size=(VECTORS, 3)).astype("f4"), gram, positive(rng, VECTORS) / 4),
        Modes: DensePrior(rng.normal(size=MODES).astype("f4"), rng.uniform(1, 3, MODES).astype("f4"), 2.0),
    }


def exact_step(priors, quadratics):
    """Of the modes and then the vectors, by their coefficients."""
    modes, vectors = priors[Modes], priors[Vectors]
    undoing = np.linalg.inv(block_diag(*vectors.factor))
    gram = undoing @ np.kron(vectors.gram.toarray(), np.eye(3)) @ undoing
    hessian = block_diag(np.diag(modes.stiffness * modes.precisions), gram)
    gradient = hessian @ np.r_[modes.unknowns, vectors.coefficients(vectors.unknowns).ravel()]
    for each in quadratics:
        rows = 3 * len(each.hessians)
        absent = {Modes: np.zeros((rows, MODES)), Vectors: np.zeros((rows, 3 * VECTORS))}
        whole = np.hstack([*(absent | {k: written_out(j) for k, j in each.jacobians.items()}).values()])
        hessian += whole.T @ block_diag(*each.hessians) @ whole
        gradient += whole.T @ each.gradients.ravel()
    return -np.linalg.solve(hessian, gradient)


def taken(priors, quadratics):
    change = step(priors, quadratics, Preconditioner(priors, quadratics))
    return np.r_[change[Modes], change[Vectors].ravel()]


@pytest.fixture(scope="module", params=[10_000, 5], ids=["on one thread", "in halves"])
def converged(request):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"ITERATIONS": 200, "TOLERANCE": 1e-6, "NEGLIGIBLE": 0}.items():
            patch.setattr(module, name, value)
        patch.setattr(module, "SHARED", request.param)
        yield


@pytest.mark.usefixtures("converged")
class TestConverged:
    @pytest.mark.parametrize("seed", range(5))
    def test_the_step_is_the_minimum_of_terms_and_priors(self, seed):
        rng = np.random.default_rng(seed)
        costs, shared = priors(rng), jacobians(rng, 21)
        partly = {Vectors: jacobians(rng, 3)[Vectors]}
        terms = [quadratic(rng, each) for each in (shared, partly, shared)]
        assert len(summed(terms)) == 2
        assert np.allclose(taken(costs, summed(terms)), exact_step(costs, terms), atol=2e-3)

    def test_with_no_term_all_goes_back_to_rest(self):
        costs = priors(np.random.default_rng(0))
        coefficients = [costs[kind].coefficients(costs[kind].unknowns).ravel() for kind in (Modes, Vectors)]
        assert np.allclose(taken(costs, []), -np.concatenate(coefficients), atol=1e-3)


def test_dense_unknowns_are_solved_exactly_at_once():
    """Three springs of precision 3 pull one number to 2 and its prior pulls it to 0, so it ends at 1.8."""
    costs = {Modes: DensePrior(np.zeros(1, "f4"), np.ones(1, "f4"))}
    springs = Quadratic(
        {Modes: DenseJacobian(np.ones((3, 1), "f4"))}, 3 * np.eye(3)[None], np.full((1, 3), -6)
    )
    assert step(costs, [springs], Preconditioner(costs, [springs]))[Modes] == pytest.approx([1.8])


@given(SEEDS, st.sampled_from([Modes, Vectors]))
def test_a_jacobian_acts_as_its_matrix_when_turned_and_transposed(seed, kind):
    rng = np.random.default_rng(seed)
    before, rotations = jacobians(rng, 7)[kind], turns(rng, 7)
    jacobian, matrix = before.turned(rotations), block_diag(*rotations) @ written_out(before)
    change = rng.normal(size=MODES if kind is Modes else (VECTORS, 3)).astype("f4")
    forces = rng.normal(size=(7, 3)).astype("f4")
    assert np.allclose(jacobian.times(change).ravel(), matrix @ change.ravel(), atol=1e-4)
    assert np.allclose(jacobian.transposed_times(forces).ravel(), forces.ravel() @ matrix, atol=1e-4)


@given(SEEDS)
def test_a_link_moves_by_the_difference_of_its_ends(seed):
    rng = np.random.default_rng(seed)
    one, other, alike = np.array([0, 4, 2]), np.array([1, 0, 6]), np.repeat(turns(rng, 1), 7, axis=0)
    modes, vectors = jacobians(rng, 7)[Modes], SparseJacobian(jacobians(rng, 7)[Vectors].weights)
    for jacobian, shape in ((modes, MODES), (vectors.turned(alike), (VECTORS, 3))):
        motion = jacobian.times(change := rng.normal(size=shape).astype("f4"))
        assert np.allclose(jacobian.between(one, other).times(change), motion[other] - motion[one], atol=1e-4)
