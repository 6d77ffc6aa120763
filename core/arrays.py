"""Array types, and row-wise vector arithmetic that is quicker than numpy's general routines."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

# Called with the name of the present step and the share of the whole job that is done, 0 to 1.
Progress: TypeAlias = Callable[[str, float], None]


def silent(step: str, done: float) -> None:
    """The progress callback that reports nothing."""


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
