"""Signed balls (eq. 6 of the paper): the mean signed distance over a ball, less that at its centre."""

import numpy as np

from ..arrays import Floats, dot, unit
from ..geometry.mls import MLSSurface
from .pyramid import Feature, Pyramid

BEHIND = -0.85  # cosine between normals
_GOLDEN = (1 + 5**0.5) / 2
_ICOSAHEDRON = unit(
    np.array([np.roll([0, a, b * _GOLDEN], k) for a in (1, -1) for b in (1, -1) for k in range(3)])
)
# With the centre, these twelve points integrate polynomials of degree five exactly over the unit ball.
_NODES, _NODE_WEIGHT = _ICOSAHEDRON * (5 / 7) ** 0.5, 0.07


def signed_balls(surface: MLSSurface, centres: Floats, radius: float) -> Floats:
    """(q,) values in units of length: about H R^2 / 5 for mean curvature H, and positive where convex."""
    offsets = np.r_[np.zeros((1, 3)), radius * _NODES]
    distances, normals = surface.rough_distance(centres[:, None] + offsets)
    # The far side of a shell is another surface, or a hollow scan would differ from a solid one.
    behind = dot(normals, normals[:, :1]) < BEHIND
    rises = np.where(behind, normals[:, 0] @ offsets.T, distances - distances[:, :1])
    return _NODE_WEIGHT * rises.sum(axis=1)


def ball_feature(radius: float, level: int) -> Feature:
    """The feature for one radius, measured at the points of one level and given in radii."""

    def measure(pyramid: Pyramid) -> Floats:
        return signed_balls(pyramid.finest, pyramid.clouds[level].points, radius)[:, None] / radius

    return Feature(f"ball {radius:.0%}", measure, level, reach=(np.inf,), floor=0.01, generic=0.03)
