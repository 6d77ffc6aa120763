"""Where two sides of a surface touch, as lips and shut lids do, the closest point may be on the wrong one."""

import numpy as np

from ..arrays import Bools, Floats, dot, length
from .cloud import kd_tree
from .sampling import SurfacePoints, closest_in_triangles
from .smoothing import Springs, diffused, filled
from .surface import Surface

# Lengths are in diameters.
RELAXING = 0.025
TOUCH = 0.01
PARTED = 0.006  # by which relaxing takes two sides apart
CONVINCED = 0.8  # of the way from one side to the other
CANDIDATES = 12


def own_sides(source: Surface, target: Surface, surface_points: SurfacePoints, among: Bools) -> SurfacePoints:
    """The surface points of the target's vertices, less those on another side than their neighbours'.

    Relaxing a surface draws touching sides apart, so relaxed positions tell them from one another.
    Only the triangles `among` (t,) are looked at.
    """
    relaxed = diffused(source, Springs(source).areas[:, None] * source.vertices, RELAXING)
    interpolation = surface_points.interpolation(source)
    doubtful = (interpolation @ _touching(source, relaxed, among) > 0) & among[surface_points.triangle]
    if doubtful.all() or not doubtful.any():
        return surface_points
    own = interpolation @ relaxed
    guess, own = filled(target, own, ~doubtful)[doubtful], own[doubtful]
    points, triangles = target.vertices[doubtful], np.flatnonzero(among)

    both = np.c_[source.vertices, relaxed]
    centres = both[source.triangles[triangles]].mean(axis=1)
    count = min(CANDIDATES, len(triangles))
    near = triangles[kd_tree(centres).query(np.c_[points, guess], range(1, count + 1))[1]]
    barycentric, cost = closest_in_triangles(source.vertices[source.triangles[near]] - points[:, None, None])
    found = np.einsum("kcv,kcvd->kcd", barycentric, both[source.triangles[near]])
    found -= (interpolation @ both)[doubtful, None]
    apart, across = length(found[..., :3]), found[..., 3:]
    rival = (length(across) > apart + PARTED / 2) & (apart < 2 * TOUCH)
    rival &= dot((guess - own)[:, None], across) > CONVINCED * dot(across, across)
    wrong = np.flatnonzero(rival.any(axis=1))
    best, changed = np.where(rival, cost, np.inf)[wrong].argmin(axis=1), np.flatnonzero(doubtful)[wrong]
    triangle, weights = surface_points.triangle.copy(), surface_points.weights.copy()
    triangle[changed], weights[changed] = near[wrong, best], barycentric[wrong, best]
    return SurfacePoints(triangle, weights)


def _touching(source: Surface, relaxed: Floats, among: Bools) -> Floats:
    """(m,) 1 at the vertices that lie close to another side."""
    used = np.unique(source.triangles[among])
    cells = np.floor(np.c_[source.vertices, relaxed][used] / (TOUCH / 3))
    _, first, cell = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    points, eased = source.vertices[used[first]], relaxed[used[first]]
    one, other = kd_tree(points).query_pairs(TOUCH, output_type="ndarray").T
    parted = length(eased[one] - eased[other]) > length(points[one] - points[other]) + PARTED
    flags = np.zeros(len(relaxed))
    flags[used] = np.isin(cell.ravel(), np.r_[one[parted], other[parted]])
    return flags
