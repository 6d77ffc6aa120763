"""A photograph, its camera and its light."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats
from ..geometry.landmarks import Landmarks

USUAL_FOCAL = 1.5  # in lengths of the image's longer side


@dataclass(frozen=True, eq=False)
class Photo:
    """An image of the subject, with the landmarks that were put on it."""

    pixels: NDArray[np.uint8]  # (height, width, 3) sRGB, upright, top row first
    landmarks: Landmarks  # (k, 2) as x, y; the top left pixel's centre is 0, 0
    name: str = "the photo"
    opaque: Bools | None = None  # (height, width), if the image has transparent parts
    focal: float | None = None  # in pixels, if the file states it


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole whose axis meets the image's middle. In its frame x is right, y down and z ahead."""

    rotation: Floats  # (3, 3) from the model's frame
    shift: Floats  # (3,) in the model's unit
    focal: float  # in pixels
    size: tuple[int, int]  # width, height

    def seen(self, points: Floats) -> Floats:
        """(n, 3) in the camera's frame."""
        return points @ self.rotation.T + self.shift

    def project(self, points: Floats) -> Floats:
        """(n, 2) pixel positions."""
        seen = self.seen(points)
        return self.focal * seen[:, :2] / seen[:, 2:] + (np.array(self.size) - 1) / 2


@dataclass(frozen=True, eq=False)
class Light:
    """Phong, in linear RGB: albedo * (ambient + directed * cos) + directed * gloss * cos^shininess."""

    ambient: Floats  # (3,)
    directed: Floats  # (3,)
    direction: Floats  # (3,) towards the light, in the camera's frame
    gloss: float
    shininess: float
    gain: Floats  # (3,) then applied to the whole image,
    offset: Floats  # (3,) and this added
