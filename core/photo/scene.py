"""A photograph, its camera and its light under Phong's illumination, and which points those two reach."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints, dot, unit
from ..geometry.landmarks import Landmarks
from ..geometry.raster import z_buffer

Values: TypeAlias = Floats | float  # an array, or one number for all its entries

USUAL_FOCAL = 1.5  # in lengths of the image's longer side
SLACK = 1.5  # pixels of the depth map by which a point may lie behind it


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


def shading(
    light: Light, camera: Camera, points: Floats, normals: Floats, sunlit: Values = 1.0, sky: Values = 1.0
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


def visible(camera: Camera, vertices: Floats, triangles: Ints, points: Floats, size: int = 384) -> Bools:
    """(q,) whether no triangle hides each point. Neither its normal nor the image's frame is considered."""
    corners, asked = camera.seen(vertices), camera.seen(points)
    distance = float(np.median(corners[:, 2]))

    def flattened(seen: Floats) -> Floats:
        ahead = np.maximum(seen[:, 2:], 0.05 * abs(distance))
        return np.c_[seen[:, :2], np.full(len(seen), -distance)] / ahead

    return _clear_share(flattened(corners), triangles, flattened(asked), size) > 0


def reached(direction: Floats, vertices: Floats, triangles: Ints, normals: Floats, size: int = 192) -> Floats:
    """(m,) the share of a distant light that is not kept from each vertex by another part."""
    across = unit(np.cross(direction, np.eye(3)[np.abs(direction).argmin()]))
    axes = np.array([across, np.cross(direction, across), -direction])
    places = vertices @ axes.T
    # Lifted, so that a slanted surface does not shade itself.
    lift = np.ptp(places[:, :2], axis=0).max() / size
    return _clear_share(places, triangles, places + lift * normals @ axes.T, size)


def _clear_share(corners: Floats, triangles: Ints, points: Floats, size: int) -> Floats:
    """Of the four pixels around each point, those with nothing in front. Rows are x, y and depth."""
    low, span = corners.min(axis=0), np.ptp(corners[:, :2], axis=0).max()
    corners, points = (corners - low) / span, (points - low) / span
    depths = z_buffer(corners * [1, 1, -1], triangles, corners[:, 2:], size).ravel()
    column, row = (points[:, :2] * size - 0.5).clip(0, size - 2).astype(np.intp).T
    around = depths[row * size + column + np.array([[0], [1], [size], [size + 1]])]
    shares: Floats = 1 - (points[:, 2] >= around + SLACK / size).mean(axis=0)
    return shares
