"""Solid components, such as eyeballs and teeth: found, kept clear, and seated in a changed skin."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Bools, Floats, Ints, dot, length, sum_by, unit
from .cloud import kd_tree
from .similarity import Similarity, procrustes
from .surface import Surface, bulge, label_components

# Lengths are in diameters.
ROUND = 0.08  # of its radius, by which a ball may depart from a sphere; a cornea does
BURIED = 0.012  # below the visible skin
SMALL = 0.07  # root mean square radius
PLUMP = 0.35  # of the volume of a sphere with the same area
OPEN = 0.4  # the size of its opening, against its area
TOUCHING = 0.01
REACH = 0.03  # within which a vertex is watched
ROOM = 0.004  # the most that it must keep of its former distance
ROOM_ON_BALL = 0.0015
# A ball gives way less readily than teeth, since lids that stand off it look no better than sunken ones.
SHIFTS, BALL_SHIFTS = 8, 2


@dataclass(frozen=True, eq=False)
class Solid:
    """Connected components that move as one."""

    members: Ints  # the surface's vertices
    hull: Ints  # those of them that the skin can meet
    centre: Floats
    radius: float
    ball: bool
    inner: bool  # it lies in the skin, not on it


def find_solids(surface: Surface, skin: Bools, visible: Bools) -> list[Solid]:
    """`skin` (m,) marks the fitted components, and `visible` their vertices that a scan can show."""
    parts, points, areas = surface.components, surface.vertices, surface.vertex_areas + 1e-30
    total = np.bincount(parts, areas)
    if len(total) == 1:
        return []

    def mean(values: Floats) -> Floats:
        return sum_by(parts, values.reshape(len(parts), -1) * areas[:, None], len(total)) / total[:, None]

    # The main part is never a solid, and the search from its hidden vertices would be the slowest.
    main = np.bincount(parts, areas * skin).argmax()
    outer, nearest = np.flatnonzero(visible), np.arange(len(parts))
    nearest[parts != main] = outer[kd_tree(points[outer]).query(points[parts != main])[1]]
    depth = mean(dot(points[nearest] - points, surface.normals[nearest]))[:, 0]
    middles = mean(points)
    spread = points - middles[parts]
    sizes = np.sqrt(mean(dot(spread, spread))[:, 0])
    volumes = np.abs(bulge(points, surface.normals * areas[:, None], parts))
    plump = (volumes > PLUMP * total**1.5 / np.sqrt(4 * np.pi)) & (length(mean(surface.normals)) < OPEN)

    # The sphere through a part, by least squares. A cap flatter than a bowl lies far from its centre.
    moments = mean(np.einsum("ki,kj->kij", spread, spread)).reshape(-1, 3, 3) + 1e-14 * np.eye(3)
    skew = mean(spread * dot(spread, spread)[:, None])
    centres = middles + np.linalg.solve(2 * moments, skew[..., None])[..., 0]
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


def scannable(surface: Surface, skin: Bools, visible: Bools) -> Bools:
    """(m,) the skin and the balls in it. A scan shows nothing like the sheets of lashes and tear lines."""
    kept = skin.copy()
    for solid in find_solids(surface, skin, visible):
        kept[solid.hull] |= solid.ball
    return kept


def _enclosed(surface: Surface, hull: Ints, centre: Floats, candidates: Bools) -> Bools:
    """For each part, whether it lies in the ball, as an iris does and a tear line does not."""
    asked = np.flatnonzero(candidates[surface.components])
    shell, rays = surface.vertices[hull] - centre, surface.vertices[asked] - centre
    beyond = length(rays) > 1.01 * length(shell)[cKDTree(unit(shell)).query(unit(rays))[1]]
    counts = np.bincount(surface.components[asked], minlength=len(candidates))
    inside: Bools = np.bincount(surface.components[asked], beyond, len(candidates)) < 0.1 * counts
    return inside


def _touching(surface: Surface, chosen: Ints) -> list[Ints]:
    """The chosen vertices, in sets of parts that touch: teeth keep their bite and stay in their gums."""
    if not len(chosen):
        return []
    cells = np.floor(surface.vertices[chosen] / (TOUCHING / 2))
    few = chosen[np.unique(np.c_[cells, surface.components[chosen]], axis=0, return_index=True)[1]]
    pairs = kd_tree(surface.vertices[few]).query_pairs(TOUCHING, output_type="ndarray")
    components = surface.components
    labels = label_components(components[few[pairs]], components.max() + 1)[components[chosen]]
    return [chosen[labels == label] for label in np.unique(labels)]


class Clearance:
    """The room to keep between a solid and those of the `soft` vertices that are near it."""

    def __init__(self, solid: Solid, old: Surface, soft: Ints) -> None:
        self._ball, self._hull, self._normals = solid.ball, old.vertices[solid.hull], old.normals[solid.hull]
        self._tree = kd_tree(self._hull)
        gaps, nearest = self._tree.query(old.vertices[soft], distance_upper_bound=REACH)
        self.vertices, self._nearest = soft[gaps < REACH], nearest[gaps < REACH]
        away, facing = old.vertices[self.vertices] - self._hull[self._nearest], self._normals[self._nearest]
        height = dot(away, facing)
        if solid.ball:
            outward = np.sign(dot(self._normals, self._hull - self._hull.mean(axis=0)).sum())
            self._normals = outward * self._normals
            self._needed = np.minimum(outward * height, ROOM_ON_BALL)
        else:
            self._directions = unit(away + 2 * ROOM * np.sign(height)[:, None] * facing)
            # What a solid already pierces, as roots do the lining of the mouth, need not stay on its side.
            self._needed = np.where(height > 0, np.minimum(dot(away, self._directions), ROOM), -np.inf)

    def lacking(self, points: Floats) -> tuple[Floats, Floats]:
        """For new positions of `vertices` in the solid's old frame: how far each must go, and which way."""
        if self._ball:  # lids slide, so what lies under them is looked up again
            nearest = self._tree.query(points)[1]
            directions = self._normals[nearest]
        else:  # among teeth, the nearest point says little about which side is the right one
            nearest, directions = self._nearest, self._directions
        return (self._needed - dot(points - self._hull[nearest], directions)).clip(0), directions


class Cover:
    """The depth to keep between the `outer` vertices and the `hidden` ones that lie just beneath them."""

    def __init__(self, old: Surface, hidden: Ints, outer: Ints) -> None:
        gaps, nearest = kd_tree(old.vertices[outer]).query(old.vertices[hidden], distance_upper_bound=REACH)
        hidden, above = hidden[gaps < REACH], outer[nearest[gaps < REACH]]
        up = old.vertices[above] - old.vertices[hidden]
        beneath = dot(unit(up), old.normals[above]) > 0.7
        self.vertices, self._above = hidden[beneath], above[beneath]
        self._down, self._needed = -unit(up[beneath]), np.minimum(length(up[beneath]), 1.5 * ROOM)

    def lacking(self, points: Floats) -> tuple[Floats, Floats]:
        """For new positions of all vertices: how far each of `vertices` must go, and which way."""
        depths = dot(points[self.vertices] - points[self._above], self._down)
        return (self._needed - depths).clip(0), self._down


def seat(solid: Solid, surface: Surface, moved: Floats, outer: Ints, shallow: Ints) -> Similarity:
    """The solid goes where the `outer` skin around it went, then gives way to `shallow` skin too near it."""
    before, after, areas = surface.vertices[outer], moved[outer], surface.vertex_areas[outer] + 1e-30
    gaps = kd_tree(surface.vertices[solid.hull[:: 1 + len(solid.hull) // 1000]]).query(before)[0]
    gaps -= gaps.min()
    radius = max(solid.radius, float(np.partition(gaps, min(10, len(gaps) - 1))[:11].max()))

    def around(radii: float) -> Floats:
        return areas * np.exp(-((gaps / (radii * radius)) ** 2))

    # Eyes turn with the whole face, or they would squint.
    rotation = procrustes(before, after, around(8 if solid.ball else 1)).rotation
    scale, close = procrustes(before, after, around(0.7)).scale, around(0.25)
    shift = np.average(after - scale * before @ rotation.T, axis=0, weights=close)
    pose = Similarity(rotation, scale, shift)
    if not solid.inner:
        return pose

    room = Clearance(solid, surface, outer if solid.ball else shallow)
    arms = surface.vertices[room.vertices] - solid.centre
    for _ in range(BALL_SHIFTS if solid.ball else SHIFTS):
        lack, directions = room.lacking(pose.inverse()(moved[room.vertices]))
        rows = np.c_[directions, dot(directions, arms) / radius][lack > 0]
        stiffness = (2 + 0.1 * len(rows)) * np.diag([1.0, 1, 1, 4])
        step = -np.linalg.solve(rows.T @ rows + stiffness, rows.T @ lack[lack > 0])
        growth = float(np.exp(step[3] / radius))
        pose = pose.after(Similarity(scale=growth, shift=step[:3] + (1 - growth) * solid.centre))
    return pose
