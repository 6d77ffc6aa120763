"""The line between shut lips, followed on the target to the corners of the mouth. Lengths are in diameters.

Lips look alike all along that line, so nothing else tells how wide a mouth is, or how far to one side.
"""

from dataclasses import replace

import numpy as np

from ...arrays import Bools, Floats, length, unit
from ...geometry.cloud import Cloud, kd_tree
from ...geometry.mls import MLSSurface
from ...geometry.sampling import as_cloud, fill
from ...geometry.similarity import Similarity
from ..scan import Scan
from ..setup import Setup
from .face import Face

SPACING, REACH = 0.005, 0.23  # at which the target is read, and how far from the mouth's middle
STEP, SIDES = 0.007, np.array([0.009, 0.013])  # along the seam, and from it to where the lips are looked at
FIRST, NEXT = np.linspace(-0.015, 0.015, 9), np.linspace(-0.005, 0.005, 5)  # up and down, to look for it
MIDDLE, CLEAR = 8, 0.45  # over so many steps the lips' normals must differ so much, for there to be a seam
LEANING = 3  # and each must lean by one such part of that
ENDED = 0.38  # of that difference
AGREED = 0.022  # between the ends that the two distances find
PARTING = 0.008  # by which a key parts the lips, for it to be held while the target's are shut
PARTED = 0.025  # by which the lips of a fit may have parted


class Seam:
    """Of one reference."""

    def __init__(self, face: Face, rest: Floats, corners: Floats, offsets: Floats) -> None:
        self._face, self._gap = face, face.mouth.gap(rest)
        self.parting: Bools = (
            length((offsets[face.mouth.upper].mean(0) - offsets[face.mouth.lower].mean(0)).T) > PARTING
        )
        self.corners = kd_tree(rest).query(corners)[1]  # vertices

    @classmethod
    def of(cls, setup: Setup) -> "Seam | None":
        if not (face := setup.once(Face.of)):
            return None
        surface = setup.template.surface
        middle = np.mean(face.mouth.sides(surface.vertices), axis=0)
        mouth = surface.triangles[(length(surface.vertices - middle) < REACH)[surface.triangles].all(axis=1)]
        part = replace(surface, triangles=mouth[(setup.template.matched > 0)[mouth].any(axis=1)])
        cloud = as_cloud(part, fill(part, SPACING))
        corners = _corners(cloud[cloud.areas > 0], middle, face.across, face.up)
        if corners is None or np.isnan(corners).any():
            return None
        return cls(face, surface.vertices, corners, setup.keys.offsets)

    def on(self, scan: Scan, pose: Similarity, fitted: Floats) -> Floats:
        """(2, 3) the target's corners, before the pose of a fit. NaN where they cannot be told."""
        upper, lower = self._face.mouth.sides(fitted)
        found = None
        if length(upper - lower) < self._gap + PARTED:
            about = pose.after(Similarity(shift=(upper + lower) / 2))
            found = _corners(
                scan.cloud(about.inverse(), REACH, 1.5 * SPACING),
                np.zeros(3),
                self._face.across,
                self._face.up,
            )
        return np.full((2, 3), np.nan) if found is None else found + (upper + lower) / 2


def _corners(target: Cloud, middle: Floats, across: Floats, up: Floats) -> Floats | None:
    surface, front = MLSSurface(target.thinned(SPACING), SPACING), np.cross(across, up)
    offsets, rows = np.r_[0, SIDES, -SIDES], np.arange(2)

    def deepest(places: Floats, shifts: Floats, strict: bool = False) -> tuple[Floats, Floats, Floats]:
        """For both places, the best of those so far above: where, how deep a crease, and its normal."""
        points = places[:, None, None] + (shifts[:, None] + offsets)[:, :, None] * up
        flat = points.reshape(-1, 3)
        for _ in range(2):
            seen = surface.read(flat)
            flat = flat - (seen.distance * (seen.normal @ front))[:, None] * front
        normals = (seen.normal * seen.support[:, None]).reshape(points.shape)
        depths = (normals[:, :, 3:] - normals[:, :, 1:3]) @ up
        # Between a lip and teeth lies a crease too, but only one of its sides leans.
        depths = (
            np.minimum(depths, LEANING * np.minimum(normals[:, :, 3:] @ up, -normals[:, :, 1:3] @ up))
            if strict
            else depths
        )
        best = depths.sum(axis=2).argmax(axis=1)
        return flat.reshape(points.shape)[rows, best, 0], depths[rows, best], normals[rows, best].sum(axis=1)

    if deepest(middle + np.outer([-2, 2], STEP * across), FIRST, strict=True)[1].max(axis=1).min() < CLEAR:
        return None
    path = [deepest(np.array([middle, middle]), FIRST)]
    for _ in range(int(REACH / STEP) - 3):
        heading = unit(np.cross(up, unit(path[-1][2]) + front)) * [[-1], [1]]
        path.append(deepest(path[-1][0] + STEP * heading, NEXT))
    places, depths, _ = map(np.array, zip(*path, strict=True))
    usual = np.median(depths[:MIDDLE], axis=(0, 1))
    if usual.min() < CLEAR:
        return None
    # The end is where the seam has been deep for longest, whatever gaps it had.
    last = np.cumsum(np.minimum(depths / usual, 1) - ENDED, axis=0).argmax(axis=0)
    ends = places[last, rows[:, None]]
    sure = (length(ends[:, 0] - ends[:, 1]) < AGREED) & (last.max(axis=1) < len(path) - 1)
    return np.where(sure[:, None], ends.mean(axis=1), np.nan)
