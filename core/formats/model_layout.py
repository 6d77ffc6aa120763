"""What the model file's writer and reader share: its names, and the coding of components."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats

FORMAT, VERSION = "densecorr-model", 1
STATISTICS = ("points", "normals", "matching", "random")

Arrays = dict[str, NDArray[Any]]


def encoded(offsets: Floats, step: float) -> NDArray[np.uint8]:
    """(2, k, 3, n): low and high bytes of the zigzag-coded change in steps from each vertex to the next."""
    changes = np.diff(np.rint(offsets / step).astype(np.int16).transpose(0, 2, 1), prepend=np.int16(0))
    zigzag = ((changes << 1) ^ (changes >> 15)).view(np.uint16)
    return np.stack([zigzag & 255, zigzag >> 8]).astype(np.uint8)


def decoded(packed: NDArray[np.uint8], step: float) -> Floats:
    low, high = packed.astype(np.uint16)
    zigzag = low | high << 8
    changes = (zigzag >> 1).view(np.int16) ^ -(zigzag & 1).view(np.int16)
    return np.ascontiguousarray(np.cumsum(changes, axis=2, dtype=np.int16).transpose(0, 2, 1)) * np.float32(
        step
    )
