"""Where two sides of a surface touch, as lips do, keeps each vertex of another mesh with its own side."""

import numpy as np

from ..arrays import Bools, Floats, dot, length
from ..geometry.closest import closest_in_triangles
from ..geometry.cloud import kd_tree
from ..geometry.sampling import Places
from ..geometry.springs import Springs
from ..geometry.surface import Surface
from ..geometry.surface_fill import filled
from .gradients import diffused

# Lengths are in diameters.
RELAXING = 0.025
TOUCH = 0.01
PARTED = 0.006  # by which relaxing takes two sides apart
CONVINCED = 0.8  # of the way from one side to the other
CANDIDATES = 12


def own_sides(source: Surface, target: Surface, places: Places, among: Bools) -> Places:
    """The `places` of the target's vertices, less those on another side than their neighbours' places.

    Relaxing a surface draws touching sides apart, so relaxed positions tell them from one another.
    Only the triangles `among` (t,) are looked at.
    """
    relaxed = diffused(source, Springs(source).areas[:, None] * source.vertices, RELAXING)
    blend = places.blend(source)
    doubtful = (blend @ _touching(source, relaxed, among) > 0) & among[places.triangle]
    if doubtful.all() or not doubtful.any():
        return places
    own = blend @ relaxed
    guess, own = filled(target, own, ~doubtful)[doubtful], own[doubtful]
    points, triangles = target.vertices[doubtful], np.flatnonzero(among)

    both = np.c_[source.vertices, relaxed]
    centres = both[source.triangles[triangles]].mean(axis=1)
    count = min(CANDIDATES, len(triangles))
    near = triangles[kd_tree(centres).query(np.c_[points, guess], range(1, count + 1))[1]]
    shares, cost = closest_in_triangles(source.vertices[source.triangles[near]] - points[:, None, None])
    found = np.einsum("kcv,kcvd->kcd", shares, both[source.triangles[near]]) - (blend @ both)[doubtful, None]
    apart, across = length(found[..., :3]), found[..., 3:]
    rival = (length(across) > apart + PARTED / 2) & (apart < 2 * TOUCH)
    rival &= dot((guess - own)[:, None], across) > CONVINCED * dot(across, across)
    wrong = np.flatnonzero(rival.any(axis=1))
    best, changed = np.where(rival, cost, np.inf)[wrong].argmin(axis=1), np.flatnonzero(doubtful)[wrong]
    triangle, weights = places.triangle.copy(), places.shares.copy()
    triangle[changed], weights[changed] = near[wrong, best], shares[wrong, best]
    return Places(triangle, weights)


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
