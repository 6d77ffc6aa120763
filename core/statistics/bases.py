"""Sets of displacements of a shape, each (k, n, d)."""

from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..errors import InputError
from ..geometry.superimposition import centred

INDISTINCT = 1e-3  # a mix of components with less than this share beside pose and size cannot be measured


def similarity_components(mean: Floats, scaling: bool) -> Floats:
    """Orthonormal: growth if wanted, a turn in each plane, and a shift along each axis."""
    points, axes = centred(mean), np.eye(mean.shape[1])
    turns = [points @ (np.outer(one, other) - np.outer(other, one)) for one, other in combinations(axes, 2)]
    shifts = [np.broadcast_to(axis, points.shape) for axis in axes]
    return orthonormal(np.array([*[points] * scaling, *turns, *shifts]))


def orthonormal(vectors: Floats) -> Floats:
    """Each less what the earlier ones span, with its sign kept. Those beyond the space's size are dropped."""
    basis, triangle = np.linalg.qr(vectors.reshape(len(vectors), -1).T)
    basis *= np.where(np.diag(triangle) < 0, -1, 1)
    return basis.T.reshape(-1, *vectors.shape[1:])


def dual_basis(components: Floats, ignored: Floats) -> Floats:
    """What gives the components' least-squares weights, beside any part of the orthonormal `ignored`."""
    rows, others = components.reshape(len(components), -1), ignored.reshape(len(ignored), -1)
    rows = rows - rows @ others.T @ others
    return (np.linalg.pinv(rows @ rows.T, INDISTINCT, hermitian=True) @ rows).reshape(components.shape)


def padded(weights: ArrayLike, count: int) -> Floats:
    given = np.asarray(weights, float)
    if given.ndim != 1 or len(given) > count or not np.isfinite(given).all():
        raise InputError(f"The weights must be a list of at most {count} finite numbers")
    return np.pad(given, (0, count - len(given)))


def mixed(weights: Floats, vectors: Floats) -> Floats:
    return np.tensordot(weights.astype(vectors.dtype), vectors, 1)


def measured(vectors: Floats, deviations: Floats) -> Floats:
    """(..., k) the products of (..., n, d) deviations with the vectors."""
    rows = deviations.reshape(*deviations.shape[:-2], -1).astype(vectors.dtype)
    return (rows @ vectors.reshape(len(vectors), -1).T).astype(float)
