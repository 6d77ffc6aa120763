"""Seats a solid in the changed skin, and measures where the skin then sinks into it."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints, dot, unit
from ..geometry.cloud import kd_tree
from ..geometry.similarity import Similarity, procrustes
from ..geometry.surface import Surface
from .parts import Solid

# Lengths are in diameters.
REACH = 0.03  # within which the skin is watched
ROOM = 0.004  # the most that it must keep of its former distance
ROOM_ON_BALL = 0.0015
SHIFTS = 6


class Clearance:
    """The room between a solid and the soft vertices near it, in one pose of the original."""

    def __init__(self, solid: Solid, points: Floats, normals: Floats, soft: Ints) -> None:
        self._ball, self._hull, self._normals = solid.ball, points[solid.hull], normals[solid.hull]
        self._tree = kd_tree(self._hull)
        gaps, nearest = self._tree.query(points[soft], distance_upper_bound=REACH)
        self.vertices, self._nearest = soft[gaps < REACH], nearest[gaps < REACH]
        self.gaps = gaps[gaps < REACH]
        away, facing = points[self.vertices] - self._hull[self._nearest], self._normals[self._nearest]
        if solid.ball:
            outward = np.sign(dot(self._normals, self._hull - self._hull.mean(axis=0)).sum())
            self._normals = outward * self._normals
            self._needed = np.minimum(outward * dot(away, facing), ROOM_ON_BALL)
        else:
            self._directions = unit(away + ROOM * np.sign(dot(away, facing))[:, None] * facing)
            self._needed = np.minimum(dot(away, self._directions), ROOM)

    def lacking(self, points: Floats) -> tuple[Floats, Floats]:
        """For new places of `vertices` in the solid's old frame: how far each must go, and which way."""
        if self._ball:  # lids slide, so what lies under them is looked up again
            nearest = self._tree.query(points)[1]
            directions = self._normals[nearest]
        else:  # among teeth, the nearest point says little about which side is the right one
            nearest, directions = self._nearest, self._directions
        return self._needed - dot(points - self._hull[nearest], directions), directions


def cover(surface: Surface, hidden: Ints, outer: Ints) -> tuple[Floats, Floats]:
    """How far each of the `hidden` vertices lies below the `outer` ones, and which way is down."""
    nearest = outer[kd_tree(surface.vertices[outer]).query(surface.vertices[hidden], eps=0.1)[1]]
    down = -surface.normals[nearest]
    return dot(surface.vertices[hidden] - surface.vertices[nearest], down), down


@dataclass(frozen=True, eq=False)
class Seat:
    solid: Solid
    pose: Similarity


def seat(solid: Solid, surface: Surface, moved: Floats, visible: Bools) -> Seat:
    """The solid goes where the visible skin around it went, then gives way where that skin is too near."""
    outer = np.flatnonzero(visible)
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
        return Seat(solid, pose)

    room = Clearance(solid, surface.vertices, surface.normals, outer)
    arms = surface.vertices[room.vertices] - solid.centre
    for _ in range(SHIFTS):
        lack, directions = room.lacking(pose.inverse()(moved[room.vertices]))
        rows = np.c_[directions, dot(directions, arms) / radius][lack > 0]
        stiffness = (2 + 0.1 * len(rows)) * np.diag([1.0, 1, 1, 4])
        step = -np.linalg.solve(rows.T @ rows + stiffness, rows.T @ lack[lack > 0])
        growth = float(np.exp(step[3] / radius))
        pose = pose.after(Similarity(scale=growth, shift=step[:3] + (1 - growth) * solid.centre))
    return Seat(solid, pose)
