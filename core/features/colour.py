"""Surface colour as a function of space: smoother, and nearer its mean, farther from the surface."""

import numpy as np

from ..arrays import Floats
from .pyramid import FINEST, Feature, Pyramid

BLACK = 0.03  # keeps the noise of dark pixels out of the logarithm
FAINT = 0.06  # contrast below which a pattern is not amplified
LUMA = np.array([0.2126, 0.7152, 0.0722])


def _contrast(pyramid: Pyramid) -> Floats | None:
    """Brightness against its surroundings, so that exposure, skin tone and shading drop out."""
    colours = pyramid.clouds[FINEST].values
    if colours.shape[1] == 0 or np.ptp(colours, axis=0).max() < 0.01:
        return None
    brightness = np.log(np.maximum(colours @ LUMA, 0) + BLACK)
    smooth = pyramid.blurred(brightness, 2)
    bands = np.c_[brightness - smooth, smooth - pyramid.blurred(brightness, 0)]
    energy = pyramid.blurred(bands.sum(axis=1) ** 2, 0)
    return bands / np.sqrt(energy + FAINT**2)[:, None]


COLOUR = Feature("colour", _contrast, FINEST, reach=(0.03, 0.1), floor=0.15, generic=0.4)
