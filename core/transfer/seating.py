"""Seats a solid in the changed skin."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, dot
from ..geometry.cloud import kd_tree
from ..geometry.similarity import Similarity, procrustes
from ..geometry.surface import Surface
from .clearance import Clearance
from .parts import Solid

# A ball gives way less readily than teeth, since lids that stand off it look no better than sunken ones.
SHIFTS, BALL_SHIFTS = 8, 2


@dataclass(frozen=True, eq=False)
class Seat:
    solid: Solid
    pose: Similarity


def seat(solid: Solid, surface: Surface, moved: Floats, outer: Ints, shallow: Ints) -> Seat:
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
        return Seat(solid, pose)

    room = Clearance(solid, surface, outer if solid.ball else shallow)
    arms = surface.vertices[room.vertices] - solid.centre
    for _ in range(BALL_SHIFTS if solid.ball else SHIFTS):
        lack, directions = room.lacking(pose.inverse()(moved[room.vertices]))
        rows = np.c_[directions, dot(directions, arms) / radius][lack > 0]
        stiffness = (2 + 0.1 * len(rows)) * np.diag([1.0, 1, 1, 4])
        step = -np.linalg.solve(rows.T @ rows + stiffness, rows.T @ lack[lack > 0])
        growth = float(np.exp(step[3] / radius))
        pose = pose.after(Similarity(scale=growth, shift=step[:3] + (1 - growth) * solid.centre))
    return Seat(solid, pose)
