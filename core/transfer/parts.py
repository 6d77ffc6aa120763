"""Tells from their shape and place which loose parts are solid, as eyeballs and teeth are."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Bools, Floats, Ints, dot, length, sum_by, unit
from ..geometry.cloud import kd_tree
from ..geometry.surface import Surface
from ..geometry.topology import bulge, label_parts

# Lengths are in diameters.
ROUND = 0.08  # of its radius, by which a ball may depart from a sphere; a cornea does
BURIED = 0.012  # below the visible skin
SMALL = 0.07  # root mean square radius
PLUMP = 0.35  # of the volume of a sphere with the same area
OPEN = 0.4  # the size of its opening, against its area
TOUCHING = 0.01


@dataclass(frozen=True, eq=False)
class Solid:
    """Parts that move as one."""

    members: Ints  # the surface's vertices
    hull: Ints  # those of them that the skin can meet
    centre: Floats
    radius: float
    ball: bool
    inner: bool  # it lies in the skin, not on it


def find_solids(surface: Surface, skin: Bools, visible: Bools) -> list[Solid]:
    """`skin` (m,) marks the parts that were fitted, and `visible` their vertices that a scan can show."""
    parts, points, areas = surface.parts, surface.vertices, surface.vertex_areas + 1e-30
    total = np.bincount(parts, areas)
    if len(total) == 1:
        return []

    def mean(values: Floats) -> Floats:
        return sum_by(parts, values.reshape(len(parts), -1) * areas[:, None], len(total)) / total[:, None]

    # The main part is never a solid, and the search from its hidden vertices would be the slowest.
    main, outer, nearest = (
        np.bincount(parts, areas * skin).argmax(),
        np.flatnonzero(visible),
        np.arange(len(parts)),
    )
    nearest[parts != main] = outer[kd_tree(points[outer]).query(points[parts != main])[1]]
    depth = mean(dot(points[nearest] - points, surface.normals[nearest]))[:, 0]
    middles = mean(points)
    spread = points - middles[parts]
    sizes = np.sqrt(mean(dot(spread, spread))[:, 0])
    volumes = np.abs(bulge(points, surface.normals * areas[:, None], parts))
    plump = (volumes > PLUMP * total**1.5 / np.sqrt(4 * np.pi)) & (length(mean(surface.normals)) < OPEN)

    # The sphere through a part, by least squares. A cap flatter than a bowl lies far from its centre.
    moments = mean(np.einsum("ki,kj->kij", spread, spread)).reshape(-1, 3, 3) + 1e-14 * np.eye(3)
    centres = (
        middles + np.linalg.solve(2 * moments, mean(spread * dot(spread, spread)[:, None])[..., None])[..., 0]
    )
    distances = length(points - centres[parts])
    radii = mean(distances)[:, 0]
    roundness = np.sqrt(mean(np.square(distances - radii[parts]))[:, 0]) / (radii + 1e-30)
    ball = (roundness < ROUND) & (length(centres - middles) < 0.6 * radii) & (radii < 0.2)
    ball[main] = False

    free = np.ones(len(total), bool)
    solids = []
    for part in sorted(np.flatnonzero(ball), key=lambda part: -radii[part]):
        if free[part]:
            hull = np.flatnonzero(parts == part)
            within = free & (length(middles - centres[part]) < radii[part])
            within &= _enclosed(surface, hull, centres[part], within) | (np.arange(len(free)) == part)
            free &= ~within
            members, sunk = np.flatnonzero(within[parts]), bool(depth[part] > 0)
            solids.append(Solid(members, hull, centres[part], float(radii[part]), ball=True, inner=sunk))
    free &= np.bincount(parts, skin) == 0
    hard = free & (((depth > BURIED) & (sizes < 0.3)) | (plump & (sizes < SMALL)))
    for chosen in _touching(surface, np.flatnonzero(hard[parts])):
        centre = np.average(points[chosen], axis=0, weights=areas[chosen])
        radius, sunk = float(length(points[chosen] - centre).mean()), bool(depth[parts[chosen]].mean() > 0)
        solids.append(Solid(chosen, chosen, centre, radius, ball=False, inner=sunk))
    return solids


def _enclosed(surface: Surface, hull: Ints, centre: Floats, candidates: Bools) -> Bools:
    """For each part, whether it lies in the ball, as an iris does and a tear line does not."""
    asked = np.flatnonzero(candidates[surface.parts])
    shell, rays = surface.vertices[hull] - centre, surface.vertices[asked] - centre
    beyond = length(rays) > 1.01 * length(shell)[cKDTree(unit(shell)).query(unit(rays))[1]]
    counts = np.bincount(surface.parts[asked], minlength=len(candidates))
    inside: Bools = np.bincount(surface.parts[asked], beyond, len(candidates)) < 0.1 * counts
    return inside


def _touching(surface: Surface, chosen: Ints) -> list[Ints]:
    """The chosen vertices, in sets of parts that touch: teeth keep their bite and stay in their gums."""
    if not len(chosen):
        return []
    cells = np.floor(surface.vertices[chosen] / (TOUCHING / 2))
    few = chosen[np.unique(np.c_[cells, surface.parts[chosen]], axis=0, return_index=True)[1]]
    pairs = kd_tree(surface.vertices[few]).query_pairs(TOUCHING, output_type="ndarray")
    labels = label_parts(surface.parts[few[pairs]], surface.parts.max() + 1)[surface.parts[chosen]]
    return [chosen[labels == label] for label in np.unique(labels)]
