"""Smooth functions of position, for painting and for variation that no target provides."""

import numpy as np
from numpy.typing import ArrayLike

from densecorr.core.arrays import Floats, dot

_WAVES = 48


def ramp(values: Floats, zero_at: float, one_at: float) -> Floats:
    """A smooth step from 0 to 1, in either direction."""
    share = np.clip((values - zero_at) / (one_at - zero_at), 0, 1)
    return share * share * (3 - 2 * share)


def blob(points: Floats, centre: ArrayLike, radii: ArrayLike) -> Floats:
    """A Gaussian bump, 1 at its centre."""
    scaled = (points - np.asarray(centre)) / np.asarray(radii)
    return np.exp(-dot(scaled, scaled))


def noise(points: Floats, scale: float, channels: int, rng: np.random.Generator) -> Floats:
    """(n, channels) Gaussian random fields of unit deviation, correlated over about `scale`."""
    phases = points @ rng.normal(0, 1 / scale, (3, _WAVES)) + rng.uniform(0, 2 * np.pi, _WAVES)
    return np.cos(phases.astype(np.float32)) @ rng.normal(0, np.sqrt(2 / _WAVES), (_WAVES, channels))
