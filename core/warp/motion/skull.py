"""The part of a face that no expression moves, by which a target is known for the reference's own person."""

import numpy as np
from scipy.spatial.transform import Rotation

from ...arrays import Floats, length, weighted_median
from ...features.pyramid import FINEST
from ...geometry.mls import MLSSurface
from ...geometry.similarity import Similarity, procrustes
from ..deformations.base import posed, pose_jacobian
from ..setup import Setup

# Lengths are in diameters.
PROBES = 500
TOLERANCES = (0.01, 0.006, 0.004, 0.003, 0.002, 0.002, 0.0015, 0.001)  # of each step of ICP
SAME, STILL_SHARE = 0.0015, 0.5  # the same person lies so near with this share of what keys leave alone
GIVING_UP = 3  # times that distance, beyond which the later steps are spared
MOVABLE = 0.1  # the weight of a place that keys move
TIGHTENINGS, TIGHTEST = 12, 0.0005


class Skull:
    """Of one reference."""

    def __init__(self, setup: Setup) -> None:
        surface, samples = setup.own.surface, setup.template.samplings[1]
        feet = samples.interpolation[:: 1 + len(samples.areas) // PROBES]
        self._points, self._normals = feet @ surface.vertices, feet @ surface.normals
        self._feet, self.stillness = feet, 1 - (1 - MOVABLE) * setup.keys.mobility
        self._weights = (feet @ self.stillness) * samples.areas[:: 1 + len(samples.areas) // PROBES]

    def found(self, target: MLSSurface, fitted: Floats) -> Similarity | None:
        """The reference's own pose on a target that shows the same person. `fitted` is a first fit."""
        pose = procrustes(self._points, self._feet @ fitted, self._weights)
        for step, tolerance in enumerate(TOLERANCES):
            seen = target.read(pose(self._points), pose.turn(self._normals))
            gaps, weights = seen.distance / pose.scale, self._weights * seen.support + 1e-12
            usual = weighted_median(np.abs(gaps), weights)
            if usual > GIVING_UP * SAME and step > 2:
                return None
            rows = np.einsum("qd,qdp->qp", pose.inverse().turn(seen.normal), pose_jacobian(self._points).blocks)
            weighted = rows.T * weights / (1 + (gaps / tolerance) ** 2) ** 2
            normal = weighted @ rows
            pose = posed(pose, -np.linalg.solve(normal + 1e-5 * np.trace(normal) * np.eye(7), weighted @ gaps))
        self.usual = usual
        return pose if usual < SAME else None


def stabilising(rest: Floats, moved: Floats, weights: Floats, pose: Similarity) -> Similarity:
    """From `pose`, the one under which most of the vertices have not moved at all."""
    for _ in range(TIGHTENINGS):
        gaps = length(pose(rest) - moved) / pose.scale
        scale = max(weighted_median(gaps, weights) / 2, TIGHTEST)
        pose = procrustes(rest, moved, weights / (1 + (gaps / scale) ** 2) ** 2)
    return pose
