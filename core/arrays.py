"""Array types, and row-wise vector arithmetic that is quicker than numpy's general routines."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]


def batches(count: int, size: int) -> list[slice]:
    """At least one, so that an empty input gives an empty result of the right shape."""
    return [slice(start, start + size) for start in range(0, max(count, 1), size)]


def dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("...i,...i->...", a, b)


def length(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Vectors scaled to length one; zero vectors stay zero."""
    return vectors / np.maximum(length(vectors), 1e-30)[..., None]


def sum_by(labels: Ints, values: Floats, count: int) -> Floats:
    """(count, c) sums of the (n, c) rows that share a label."""
    return np.stack([np.bincount(labels, column, count) for column in values.T], axis=1)


def weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(running, running[-1] / 2)]])


def correlation(a: Floats, b: Floats, weights: Floats, floor: float = 0) -> float:
    """Variation below the variance `floor` counts as agreement."""
    share = weights / (weights.sum() + 1e-30)
    a, b = a - share @ a, b - share @ b
    return float((share @ (a * b) + floor) / np.sqrt((share @ a**2 + floor) * (share @ b**2 + floor) + 1e-30))
