"""Which points of a surface a scanner could see from outside."""

import numpy as np

from ..arrays import Bools, Floats, unit
from .cloud import Cloud

VIEWS = 40
ENOUGH_VIEWS = 2
GRAZING = 0.35  # cosine below which a view does not count


def sphere_directions(count: int) -> Floats:
    """(count, 3) unit vectors, evenly spread."""
    rank = np.arange(count)
    height, turn = 1 - (2 * rank + 1) / count, rank * np.pi * (3 - 5**0.5)
    ring = np.sqrt(1 - height**2)
    return np.stack([ring * np.cos(turn), ring * np.sin(turn), height], axis=1)


def exposed(cloud: Cloud, spacing: float) -> Bools:
    """(n,) whether each point, of a cloud with none farther than `spacing` from the next, is in view."""
    cell = cloud.cells(spacing)
    thin = cloud.merged(cloud.averaging(cell))
    pixel = max(1.5 * spacing, float(np.ptp(thin.points, axis=0).max()) / 1000)
    views = np.zeros(len(thin), np.intp)
    for direction in sphere_directions(VIEWS):
        right = unit(np.cross(direction, [0.0, 0.0, 1.0]))
        across, up, nearness = (
            np.stack([right, np.cross(direction, right), direction]) @ thin.points.T / pixel
        )
        column, row = (across - across.min()).astype(np.intp), (up - up.min()).astype(np.intp)
        place = column * (row.max() + 1) + row
        order = np.argsort(nearness)
        front = np.empty(place.max() + 1)
        front[place[order]] = nearness[order]
        facing = thin.normals @ direction
        # A slanted surface spans some depth within its own pixel.
        views += (facing > GRAZING) & ((front[place] - nearness) * facing < 1.15)
    seen: Bools = (views >= ENOUGH_VIEWS)[cell]
    return seen
