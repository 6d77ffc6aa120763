"""A picture to judge a fit by: the photo with both sets of landmarks, and the shape laid over it."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from ..arrays import Floats, unit
from ..geometry.mesh import Mesh
from ..geometry.surface import weld
from ..views.picture import AMBIENT, CLAY, LIGHT, nearest_values
from .fitting import View
from .scene import Photo

SIZE = 720
OPACITY = 0.65
GIVEN, FITTED = (40, 230, 80), (240, 40, 40)


def overlay(photo: Photo, mesh: Mesh, view: View) -> NDArray[np.uint8]:
    """(SIZE, 2 SIZE, 3), top row first: two squares around the head."""
    surface, camera = weld(mesh), view.camera
    pixels = camera.project(surface.vertices)
    low, high = (np.clip(edge, 0, camera.size) for edge in (pixels.min(axis=0), pixels.max(axis=0)))
    span = 1.1 * max(float((high - low).max()), 1)
    corner = (low + high - span) / 2
    grid = (np.mgrid[:SIZE, :SIZE] + 0.5) * span / SIZE + corner[::-1, None, None]
    marked = np.stack([map_coordinates(photo.pixels[..., c], grid, order=1) for c in range(3)], axis=2)
    places = np.c_[(pixels - corner) / span, -camera.seen(surface.vertices)[:, 2]]
    normals = surface.normals @ camera.rotation.T * [1, -1, -1]
    seen = nearest_values(places, surface.triangles, normals, SIZE)
    covered, laid = ~np.isnan(seen[..., 0]), marked.copy()
    clay = 255 * np.outer(AMBIENT + (1 - AMBIENT) * np.maximum(unit(seen[covered]) @ LIGHT, 0), CLAY)
    laid[covered] = OPACITY * clay + (1 - OPACITY) * laid[covered]
    for points, colour, radius in ((view.given, GIVEN, 3), (view.landmarks, FITTED, 2)):
        _dots(marked, (points[np.isfinite(view.given[:, 0])] - corner) * SIZE / span - 0.5, colour, radius)
    return np.hstack([marked, laid])


def _dots(picture: NDArray[np.uint8], points: Floats, colour: tuple[int, ...], radius: int) -> None:
    disc = (
        np.argwhere(np.hypot(*np.mgrid[-radius : radius + 1, -radius : radius + 1]) < radius + 0.3) - radius
    )
    x, y = (np.rint(points.clip(-SIZE, 2 * SIZE)).astype(int)[:, None] + disc).reshape(-1, 2).T
    inside = (np.minimum(x, y) >= 0) & (np.maximum(x, y) < SIZE)
    picture[y[inside], x[inside]] = colour
