"""Surface colour as a function of space: smoother, and nearer its mean, farther from the surface."""

import numpy as np

from ..arrays import Floats
from .pyramid import FINEST, Feature, Pyramid

BLACK = 0.03  # keeps the noise of dark pixels out of the logarithm
FAINT = 0.06  # contrast below which a pattern is not amplified
SHADED = 0.45  # logarithm by which shade and lips may be darker than skin
LUMA = np.array([0.2126, 0.7152, 0.0722])


def brightness(colours: Floats) -> Floats:
    """The logarithm, to which light and exposure only add."""
    return np.log(np.maximum(colours @ LUMA, 0) + BLACK)


def is_plain(colours: Floats) -> bool:
    return colours.shape[1] == 0 or bool(np.ptp(colours, axis=0).max() < 0.01)


def _contrast(pyramid: Pyramid) -> Floats | None:
    """Brightness against its surroundings, so that exposure, skin tone and shading drop out."""
    colours = pyramid.clouds[FINEST].values
    if is_plain(colours):
        return None
    sharp = brightness(colours)
    smooth = pyramid.blurred(sharp, 2)
    bands = np.c_[sharp - smooth, smooth - pyramid.blurred(sharp, 0)]
    energy = pyramid.blurred(bands.sum(axis=1) ** 2, 0)
    return bands / np.sqrt(energy + FAINT**2)[:, None]


def darkness(pyramid: Pyramid, points: Floats) -> Floats:
    """(q,) 0 to 1: whether the surface at each point is far darker than at most, as an open mouth is."""
    cloud = pyramid.clouds[FINEST]
    seen = brightness(cloud.values[cloud.tree.query(points)[1]])
    return np.clip((np.median(seen) - seen) / SHADED - 1, 0, 1)


COLOUR = Feature("colour", _contrast, FINEST, reach=(0.03, 0.1), floor=0.15, generic=0.4)
