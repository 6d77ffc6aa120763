"""A photograph, and the camera and light that it was taken with, under Phong's illumination."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, dot, unit
from ..geometry.landmarks import Landmarks


@dataclass(frozen=True, eq=False)
class Photo:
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


def shading(
    light: Light,
    camera: Camera,
    points: Floats,
    normals: Floats,
    sunlit: Floats | float = 1.0,
    sky: Floats | float = 1.0,
) -> tuple[Floats, Floats]:
    """(n, 3) factor and added part: in linear RGB the photo shows albedo * factor + added.

    Points and unit normals are in the model's frame. `sunlit` and `sky` are the shares of the directed and
    of the ambient light that reach each point.
    """
    turned = normals @ camera.rotation.T
    cosine = turned @ light.direction
    mirrored = dot(2 * cosine[:, None] * turned - light.direction, -unit(camera.seen(points)))
    diffuse = sunlit * np.maximum(cosine, 0)
    shine = sunlit * light.gloss * np.maximum(mirrored, 0) ** light.shininess
    factor = np.outer(sky * np.ones(len(points)), light.ambient) + np.outer(diffuse, light.directed)
    return light.gain * factor, light.gain * np.outer(shine, light.directed) + light.offset
