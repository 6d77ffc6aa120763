"""Vertex groups. The four regions of Blanz and Vetter add up to one everywhere."""

import numpy as np

from densecorr.core.arrays import Floats, length

from .fields import ramp
from .skin import Skin


def vertex_groups(skin: Skin, ears: Floats, count: int) -> dict[str, Floats]:
    """Weights for all `count` vertices; those after the skin's belong to the eyeballs."""
    folded = np.c_[np.abs(skin.rest[:, 0]), skin.rest[:, 1:]] * 1000

    def ellipsoid(centre: tuple[int, int, int], radii: tuple[int, int, int]) -> Floats:
        return ramp(length((folded - centre) / radii), 1.15, 0.85)

    def padded(weights: Floats, on_eyeballs: float = 0) -> Floats:
        return np.concatenate([weights, np.full(count - len(weights), on_eyeballs)])

    inside_mouth = skin.within("mouth").astype(float)
    eyes = ellipsoid((34, -134, 734), (27, 36, 22))
    nose = (1 - eyes) * (1 - inside_mouth) * ellipsoid((0, -156, 703), (24, 29, 28))
    mouth = (1 - eyes - nose) * np.maximum(ellipsoid((0, -148, 660), (37, 32, 22)), inside_mouth)
    return {
        "eyes": padded(eyes, 1),
        "nose": padded(nose),
        "mouth": padded(mouth),
        "rest": padded(np.maximum(1 - eyes - nose - mouth, 0)),
        "ears": padded(ramp(ears, 0.2, 0.8)),
        "eyeballs": padded(np.zeros(len(folded)), 1),
        "inside mouth": padded(inside_mouth),
    }
