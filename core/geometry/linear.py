"""Conjugate gradients, and 3x3 blocks."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats

Operator = Callable[[Floats], Floats]


def conjugate_gradients(
    multiply: Operator, precondition: Operator, goal: Floats, steps: int, tolerance: float
) -> Floats:
    """Approaches the x of `multiply(x) = goal` from zero, in the precision and shape of `goal`."""
    solution, residual = np.zeros_like(goal), goal.copy()
    direction = precondition(residual)
    size = _inner(residual, direction)
    enough = tolerance**2 * size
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


def times(blocks: Floats, vectors: Floats) -> Floats:
    """(n, 3, 3) blocks times (n, 3) vectors."""
    return np.einsum("nij,nj->ni", blocks, vectors)


def inverse(blocks: Floats) -> Floats:
    """Of (n, 3, 3) symmetric blocks, by cofactors."""
    a, b, c, _, d, e, _, _, f = blocks.reshape(-1, 9).T.astype(np.float64)
    xx, xy, xz, yy, yz, zz = (
        d * f - e * e,
        c * e - b * f,
        b * e - c * d,
        a * f - c * c,
        b * c - a * e,
        a * d - b * b,
    )
    cofactors = np.stack([xx, xy, xz, xy, yy, yz, xz, yz, zz], axis=1) / (a * xx + b * xy + c * xz)[:, None]
    return cofactors.reshape(-1, 3, 3).astype(blocks.dtype)
