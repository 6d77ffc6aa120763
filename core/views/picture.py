"""Small shaded pictures of a mesh, drawn without Blender."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints, length, sum_by, unit
from ..geometry.raster import z_buffer
from ..geometry.surface import area_vectors

CLAY = (0.8, 0.77, 0.73)
LIGHT, AMBIENT = unit(np.array([-0.35, 0.45, 0.82])), 0.3  # from the viewer's upper left
FINER = 2  # samples along each side of a pixel
# As rows: right, up, and towards the viewer. Files have Z up or Y up, and face along the other axis.
_X, _Y, _Z = np.eye(3)
UPRIGHT = np.array([[_X, _Z, -_Y], [_X, _Y, _Z], [-_X, _Z, _Y], [-_X, _Y, -_Z]])


@dataclass(frozen=True, eq=False)
class Camera:
    """An orthographic view of a square."""

    axes: Floats  # (3, 3) as rows: right, up, and towards the viewer
    centre: Floats  # (3,) along those axes
    span: float

    @classmethod
    def framing(cls, points: Floats, axes: Floats, turn: float = 0) -> "Camera":
        """The view that just holds the points, after going `turn` degrees around them to the right."""
        cos, sin = np.cos(np.radians(turn)), np.sin(np.radians(turn))
        axes = np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]]) @ axes
        seen = axes @ points.T
        low, high = seen.min(axis=1), seen.max(axis=1)
        return cls(axes, (low + high) / 2, 1.04 * float((high - low)[:2].max()) or 1.0)

    def __call__(self, points: Floats) -> Floats:
        """(n, 3): across and up the picture from 0 to 1, and nearness."""
        return (points @ self.axes.T - self.centre) / self.span + 0.5


def render(
    vertices: Floats, triangles: Ints, camera: Camera, colours: Floats | None = None, size: int = 256
) -> NDArray[np.uint8]:
    """(size, size, 4) sRGB and opacity, bottom row first. `colours` are (n, 3) sRGB."""
    projected = camera(vertices)
    paint = np.broadcast_to(CLAY if colours is None else colours, projected.shape)
    seen = z_buffer(projected, triangles, np.c_[_normals(projected, triangles), paint], FINER * size)
    covered, seen = ~np.isnan(seen[..., :1]), np.nan_to_num(seen)
    normals = unit(seen[..., :3]) * np.where(seen[..., 2:3] < 0, -1, 1)  # both sides are lit
    lit = seen[..., 3:] * (AMBIENT + (1.05 - AMBIENT) * np.maximum(normals @ LIGHT, 0))[..., None]
    pixels = np.concatenate([lit, covered], axis=2).reshape(size, FINER, size, FINER, 4).mean(axis=(1, 3))
    pixels[..., :3] /= np.maximum(pixels[..., 3:], 1e-9)
    return np.rint(255 * pixels.clip(0, 1)).astype(np.uint8)


def front_view(vertices: Floats, triangles: Ints) -> Floats:
    """The axes of the upright view that shows the most relief, which on a head is the face."""

    def relief(axes: Floats) -> float:
        projected = Camera.framing(vertices, axes)(vertices)
        normals = z_buffer(projected, triangles, _normals(projected, triangles), 128)
        # Surfaces seen from behind, as through an open neck, do not count.
        normals[~(normals[..., 2] > 0.5)] = np.nan
        return sum(float(np.nansum(length(np.diff(normals, axis=axis)))) for axis in (0, 1))

    return max(UPRIGHT, key=relief)


def outward(vertices: Floats, triangles: Ints, vertex: int, reach: float) -> Floats:
    """The direction from which to look at the surroundings of a vertex, also if that lies in a fold."""
    near = (length(vertices - vertices[vertex]) < reach)[triangles].any(axis=1)
    facing, away = (
        area_vectors(vertices, triangles[near]).sum(axis=0),
        vertices[vertex] - vertices.mean(axis=0),
    )
    return unit(unit(facing) * np.sign(facing @ away) + unit(away) / 2)


def _normals(vertices: Floats, triangles: Ints) -> Floats:
    """Of the mesh as it is, where a `Surface` would weld and rewind it."""
    faces = np.repeat(area_vectors(vertices, triangles), 3, axis=0)
    return unit(sum_by(triangles.ravel(), faces, len(vertices)))
