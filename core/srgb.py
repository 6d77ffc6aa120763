"""The sRGB curve."""

import numpy as np

from .arrays import Floats


def to_linear(srgb: Floats) -> Floats:
    return np.where(srgb < 0.04045, srgb / 12.92, ((np.maximum(srgb, 0) + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: Floats) -> Floats:
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * np.maximum(linear, 0) ** (1 / 2.4) - 0.055)


def srgb_slope(srgb: Floats) -> Floats:
    """The derivative of `to_linear`."""
    return np.where(srgb < 0.04045, 1 / 12.92, 2.4 / 1.055 * ((np.maximum(srgb, 0) + 0.055) / 1.055) ** 1.4)
