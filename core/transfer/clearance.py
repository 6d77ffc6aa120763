"""The room that surfaces keep from one another on the original, and what is lacking of it on a new shape."""

import numpy as np

from ..arrays import Floats, Ints, dot, length, unit
from ..geometry.cloud import kd_tree
from ..geometry.surface import Surface
from .parts import Solid

# Lengths are in diameters.
REACH = 0.03  # within which a vertex is watched
ROOM = 0.004  # the most that it must keep of its former distance
ROOM_ON_BALL = 0.0015


class Clearance:
    """Between a solid and those of the `soft` vertices that are near it."""

    def __init__(self, solid: Solid, old: Surface, soft: Ints) -> None:
        self._ball, self._hull, self._normals = solid.ball, old.vertices[solid.hull], old.normals[solid.hull]
        self._tree = kd_tree(self._hull)
        gaps, nearest = self._tree.query(old.vertices[soft], distance_upper_bound=REACH)
        self.vertices, self._nearest = soft[gaps < REACH], nearest[gaps < REACH]
        away, facing = old.vertices[self.vertices] - self._hull[self._nearest], self._normals[self._nearest]
        if solid.ball:
            outward = np.sign(dot(self._normals, self._hull - self._hull.mean(axis=0)).sum())
            self._normals = outward * self._normals
            self._needed = np.minimum(outward * dot(away, facing), ROOM_ON_BALL)
        else:
            self._directions = unit(away + 2 * ROOM * np.sign(dot(away, facing))[:, None] * facing)
            # What a solid already pierces, as roots do the lining of the mouth, need not stay on its side.
            self._needed = np.where(dot(away, facing) > 0, dot(away, self._directions), -np.inf).clip(
                max=ROOM
            )

    def lacking(self, points: Floats) -> tuple[Floats, Floats]:
        """For new places of `vertices` in the solid's old frame: how far each must go, and which way."""
        if self._ball:  # lids slide, so what lies under them is looked up again
            nearest = self._tree.query(points)[1]
            directions = self._normals[nearest]
        else:  # among teeth, the nearest point says little about which side is the right one
            nearest, directions = self._nearest, self._directions
        return (self._needed - dot(points - self._hull[nearest], directions)).clip(0), directions


class Cover:
    """Between the `outer` vertices and those of the `hidden` ones that lie just beneath them."""

    def __init__(self, old: Surface, hidden: Ints, outer: Ints) -> None:
        gaps, nearest = kd_tree(old.vertices[outer]).query(old.vertices[hidden], distance_upper_bound=REACH)
        hidden, above = hidden[gaps < REACH], outer[nearest[gaps < REACH]]
        up = old.vertices[above] - old.vertices[hidden]
        beneath = dot(unit(up), old.normals[above]) > 0.7
        self.vertices, self._above = hidden[beneath], above[beneath]
        self._down, self._needed = -unit(up[beneath]), np.minimum(length(up[beneath]), 1.5 * ROOM)

    def lacking(self, points: Floats) -> tuple[Floats, Floats]:
        """For new places of all vertices: how far each of `vertices` must go, and which way."""
        depths = dot(points[self.vertices] - points[self._above], self._down)
        return (self._needed - depths).clip(0), self._down
