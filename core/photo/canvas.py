"""The part of a photo that shows the subject, reduced once and then blurred as needed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from ..arrays import Bools, Floats
from .estimate import Estimate
from .scene import Photo

COARSEST = 400  # pixels to the diameter that are kept at least
MARGIN = 0.15  # diameters
# Brightness and two differences of colour, since errors in these are far more independent than in RGB.
CHANNELS = np.array([[0.299, 0.587, 0.114], [1, -1, 0], [0.5, 0.5, -1]])
GREY = 0.004  # deviation of colour below which a photo has none


@dataclass(frozen=True, eq=False)
class Canvas:
    """Positions are in the whole photo's pixels."""

    values: Floats  # (height, width, c) in the first c of CHANNELS
    opaque: Bools  # (height, width)
    origin: Floats  # (2,) the position of the first value
    step: int

    @classmethod
    def around(cls, estimate: Estimate, photo: Photo) -> "Canvas":
        basis, size = estimate.basis, np.array(estimate.camera.size)
        spots = estimate.camera.project(basis.shaped(estimate.face.shape).vertices[basis.region > 0])
        step = int(np.clip(estimate.scale // COARSEST, 1, max(size.min() // 2, 1)))
        low = (spots.min(axis=0) - MARGIN * estimate.scale).clip(0, size - 2 * step).astype(int)
        high = (spots.max(axis=0) + MARGIN * estimate.scale).clip(low + 2 * step, size).astype(int)
        high -= (high - low) % step
        part = np.s_[low[1] : high[1], low[0] : high[0]]
        values = _reduced(photo.pixels[part], step) @ (CHANNELS.T / 255).astype(np.float32)
        opaque = np.ones(values.shape[:2], bool)
        if photo.opaque is not None:
            opaque = photo.opaque[part][step // 2 :: step, step // 2 :: step]
        if opaque.any():
            if values[opaque][:, 1:].std(axis=0).max() < GREY:
                values = values[..., :1]
            # What lies under transparency is arbitrary, but its border is a true edge.
            values[~opaque] = np.eye(values.shape[2])[0] * (values[opaque][:, 0].mean() < 0.5)
        return cls(values, opaque, low + (step - 1) / 2, step)

    @property
    def channels(self) -> Floats:
        """(c, 3) from sRGB."""
        return CHANNELS[: self.values.shape[2]]

    def blurred(self, pixels: float) -> "Canvas":
        width = pixels / self.step
        return Canvas(
            gaussian_filter(self.values, (width, width, 0), truncate=3), self.opaque, self.origin, self.step
        )

    def frames(self, spots: Floats) -> Bools:
        """Whether each of the (n, 2) lies in the frame."""
        places = (spots - self.origin) / self.step
        inside: Bools = ((places >= 0) & (places <= np.array(self.opaque.shape[::-1]) - 1)).all(axis=1)
        return inside

    def shows(self, spots: Floats) -> Bools:
        """Whether each lies in the frame, on an opaque pixel."""
        inside = self.frames(spots)
        column, row = np.rint((spots[inside] - self.origin) / self.step).astype(np.intp).T
        inside[inside] = self.opaque[row, column]
        return inside

    def at(self, spots: Floats) -> tuple[Floats, Floats]:
        """(n, c) interpolated values, and their (n, c, 2) derivatives."""
        places = ((spots - self.origin) / self.step).clip(0, np.array(self.opaque.shape[::-1]) - 1.001)
        (column, row), (x, y) = places.astype(np.intp).T, (places % 1).T[:, :, None]
        a, b, c, d = (self.values[row + down, column + right] for down in (0, 1) for right in (0, 1))
        upper, lower = a + x * (b - a), c + x * (d - c)
        slopes = np.stack([(1 - y) * (b - a) + y * (d - c), lower - upper], axis=2)
        return upper + y * (lower - upper), slopes / self.step


def _reduced(pixels: NDArray[np.uint8], step: int) -> Floats:
    height, width = pixels.shape[0] // step, pixels.shape[1] // step
    rows = sum(
        (pixels[first::step] for first in range(step)), np.zeros((height, width * step, 3), np.float32)
    )
    return rows.reshape(height, width, step, 3).sum(axis=2) / np.float32(step**2)
