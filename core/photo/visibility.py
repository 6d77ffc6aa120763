"""Which points a camera sees and a light reaches, by depth maps."""

import numpy as np

from ..arrays import Bools, Floats, Ints, unit
from ..geometry.raster import z_buffer
from .scene import Camera

SLACK = 1.5  # pixels of the depth map by which a point may lie behind it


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
