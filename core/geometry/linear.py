"""Linear algebra for meshes: sparse solvers, and products with 3-vectors."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_matrix, spmatrix
from scipy.sparse.linalg import splu

from ..arrays import Floats

Operator = Callable[[Floats], Floats]


def conjugate_gradients(
    multiply: Operator,
    precondition: Operator,
    goal: Floats,
    steps: int,
    tolerance: float,
    negligible: float = 0,
) -> Floats:
    """Approaches the x of `multiply(x) = goal` from zero, in the precision and shape of `goal`."""
    solution, residual = np.zeros_like(goal), goal.copy()
    direction = precondition(residual)
    size = _inner(residual, direction)
    enough = max(tolerance**2 * size, negligible)
    for _ in range(steps):
        if size <= enough:
            break
        image = multiply(direction)
        if not (curvature := _inner(direction, image)) > 0:
            break
        solution += size / curvature * direction
        residual -= size / curvature * image
        eased = precondition(residual)
        size, before = _inner(residual, eased), size
        direction = eased + size / before * direction
    return solution


def _inner(a: Floats, b: Floats) -> float:
    return float(np.einsum("i,i->", a.ravel(), b.ravel()))


def product(matrix: csr_matrix, vectors: Floats) -> Floats:
    """`matrix @ vectors` for (n, 3) vectors; scipy is twice as fast given one column at a time."""
    result = np.empty((matrix.shape[0], 3), vectors.dtype)
    for axis in range(3):
        result[:, axis] = matrix @ vectors[:, axis]
    return result


def times(blocks: Floats, vectors: Floats) -> Floats:
    """(n, 3, 3) blocks times (n, 3) vectors."""
    return np.einsum("nij,nj->ni", blocks, vectors)


def inverse(blocks: Floats) -> Floats:
    """Of (n, 3, 3) symmetric blocks, by cofactors."""
    a, b, c, _, d, e, _, _, f = blocks.reshape(-1, 9).T.astype(np.float64)
    xx, xy, xz = d * f - e * e, c * e - b * f, b * e - c * d
    yy, yz, zz = a * f - c * c, b * c - a * e, a * d - b * b
    cofactors = np.stack([xx, xy, xz, xy, yy, yz, xz, yz, zz], axis=1) / (a * xx + b * xy + c * xz)[:, None]
    return cofactors.reshape(-1, 3, 3).astype(blocks.dtype)


def factorised(system: spmatrix) -> Callable[[Floats], Floats]:
    """The solver of a system that is symmetric and positive definite, or nearly so."""
    # Unless `relax` is 1, SuperLU pads columns with zeros, which on a subdivided mesh is 20 times slower.
    options = {"SymmetricMode": True}
    return splu(system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, options=options).solve
