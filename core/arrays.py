"""Array types, row-wise vector arithmetic that is quicker than numpy's own, and the sRGB curve."""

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


def mean_by(labels: Ints, values: Floats, count: int) -> Floats:
    """The same as means, which are 0 for a label that no row has."""
    return sum_by(labels, values, count) / np.bincount(labels, minlength=count).clip(1)[:, None]


def weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(running, running[-1] / 2)]])


def correlation(a: Floats, b: Floats, weights: Floats, floor: float = 0) -> float:
    """Variation below the variance `floor` counts as agreement."""
    share = weights / (weights.sum() + 1e-30)
    a, b = a - share @ a, b - share @ b
    return float((share @ (a * b) + floor) / np.sqrt((share @ a**2 + floor) * (share @ b**2 + floor) + 1e-30))


def to_linear(srgb: Floats) -> Floats:
    return np.where(srgb < 0.04045, srgb / 12.92, ((np.maximum(srgb, 0) + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: Floats) -> Floats:
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * np.maximum(linear, 0) ** (1 / 2.4) - 0.055)


def srgb_slope(srgb: Floats) -> Floats:
    """The derivative of `to_linear`."""
    return np.where(srgb < 0.04045, 1 / 12.92, 2.4 / 1.055 * ((np.maximum(srgb, 0) + 0.055) / 1.055) ** 1.4)
