"""Reading and padding images whose texels are four bytes, RGBA, held as one 32-bit word each."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt

from ..arrays import Bools, Floats

Words: TypeAlias = NDArray[np.uint32]  # (height, width)

MARGIN = 8  # texels around an island that continue its very edge


def as_words(pixels: NDArray[np.uint8]) -> Words:
    """From (height, width, 3)."""
    four = np.zeros((*pixels.shape[:2], 4), np.uint8)
    for channel in range(3):
        four[..., channel] = pixels[..., channel]
    return four.view(np.uint32)[..., 0]


def as_bytes(words: Words) -> NDArray[np.uint8]:
    """The same memory, with a last axis of four."""
    return words[..., None].view(np.uint8)


def sample(image: Words, u: Floats, v: Floats) -> Floats:
    """(4, q) from 0 to 255, interpolated between texels. The image repeats, but its edges do not mix."""
    height, width = image.shape
    (left, right, across), (below, above, up) = _between(u, width), _between(v, height)
    rows = []
    for start in (below * width, above * width):
        one, other = (as_bytes(image.take(start + x)).T.astype(np.float32, order="C") for x in (left, right))
        rows.append(_mixed(one, other, across))
    return _mixed(rows[0], rows[1], up)


def _between(place: Floats, count: int) -> tuple[NDArray[np.int32], NDArray[np.int32], Floats]:
    place = place - np.floor(place) * (np.abs(place - 0.5) > 0.5001)
    place = np.clip(place * count - 0.5, 0, count - 1).astype(np.float32, copy=False)
    whole = np.floor(place)
    before = whole.astype(np.int32)
    return before, np.minimum(before + 1, count - 1), place - whole


def _mixed(one: Floats, other: Floats, share: Floats) -> Floats:
    """Uses up `other`."""
    other -= one
    other *= share
    other += one
    return other


def pad(image: Words, covered: Bools) -> None:
    """Gives every texel that is not covered the value of a near one that is, so that no seam shows."""
    height, width = image.shape
    done = np.pad(covered, 1, constant_values=True)  # a frame, which is never filled nor read
    beside = np.zeros_like(covered)
    beside[1:] |= ~covered[:-1]
    beside[:-1] |= ~covered[1:]
    beside[:, 1:] |= ~covered[:, :-1]
    beside[:, :-1] |= ~covered[:, 1:]
    row, column = np.nonzero(beside & covered)
    for _ in range(MARGIN):
        reached = []
        for up, across in ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)):
            free = ~done[row + 1 + up, column + 1 + across]
            y, x = row[free], column[free]
            image[y + up, x + across], done[y + 1 + up, x + 1 + across] = image[y, x], True
            reached.append((y + up, x + across))
        row, column = (np.concatenate(axis) for axis in zip(*reached, strict=True))
    # Farther out only distant views look, for which blocks are fine enough.
    empty = ~done[1:-1, 1:-1]
    nearest = distance_transform_edt(empty[::MARGIN, ::MARGIN], return_distances=False, return_indices=True)
    blocks = image[::MARGIN, ::MARGIN][tuple(nearest)]
    np.copyto(image, blocks.repeat(MARGIN, axis=1).repeat(MARGIN, axis=0)[:height, :width], where=empty)
