"""MakeHuman's UV islands, which share a square with a whole body, laid out again for the head alone."""

import numpy as np

from densecorr.core.arrays import Floats

from . import eyeballs
from .skin import Skin

# Left, bottom, right and top of the box that each island is fitted into.
_BOXES = {
    "head": (0.01, 0.46, 0.99, 0.99),
    "neck": (0.22, 0.22, 0.78, 0.45),
    "mouth": (0.36, 0.01, 0.64, 0.21),
    "left socket": (0.81, 0.27, 0.97, 0.43),
    "right socket": (0.03, 0.27, 0.19, 0.43),
}
_EYEBALL_BOXES = ((0.76, 0.01, 0.99, 0.24), (0.01, 0.01, 0.24, 0.24))


def packed_uvs(skin: Skin) -> Floats:
    """(c, 2) for the corners of the skin and then of both eyeballs."""
    uvs = skin.source_uvs.copy()
    uvs[skin.pieces["head"]] = uvs[skin.pieces["head"]] @ np.array([[0, -1], [1, 0]])  # upright
    for name, box in _BOXES.items():
        uvs[skin.pieces[name]] = _fitted(uvs[skin.pieces[name]], box)
    return np.concatenate([uvs, *(_fitted(eyeballs.uvs(), box) for box in _EYEBALL_BOXES)]).reshape(-1, 2)


def _fitted(uvs: Floats, box: tuple[float, ...]) -> Floats:
    low, high = uvs.min(axis=(0, 1)), uvs.max(axis=(0, 1))
    box_low, box_high = np.reshape(box, (2, 2))
    return (uvs - (low + high) / 2) * ((box_high - box_low) / (high - low)).min() + (box_low + box_high) / 2
