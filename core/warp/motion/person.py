"""One person's face at rest. A target that shows the same skull is that person, and has only moved."""

import numpy as np

from ...arrays import Floats, weighted_median
from ...geometry.mls import MLSSurface
from ...geometry.similarity import Similarity, procrustes, stabilising
from ..deformations.base import pose_jacobian, posed
from ..setup import Setup
from .skin import SkinTracker

# Lengths are in diameters.
PROBES = 500
TOLERANCES = (0.02, 0.012, 0.008, 0.006, 0.004, 0.003, 0.002, 0.002, 0.0015, 0.001)  # of each step of ICP
SAME = 0.0015  # the same person lies so near, with half of what the keys leave alone
GIVING_UP, PATIENCE = 3, 4  # times that distance after so many steps, beyond which the rest are spared
MOVABLE = 0.1  # the weight of a place that keys move


class Person:
    """`vertices` are (m, 3), in the template's frame."""

    def __init__(self, setup: Setup, vertices: Floats, skin: SkinTracker | None) -> None:
        self.surface, self.skin = setup.template.surface.moved_to(vertices), skin
        self.offsets: Floats = (vertices - setup.vertices.rest).astype(np.float32)
        self.home = procrustes(setup.own.surface.vertices, vertices, setup.own.surface.vertex_areas)
        self.stillness: Floats = 1 - (1 - MOVABLE) * setup.keys.mobility
        samples = setup.template.samplings[1]
        some = slice(None, None, 1 + len(samples.areas) // PROBES)
        self._feet = samples.interpolation[some]
        self._points, self._normals = self._feet @ vertices, self._feet @ self.surface.normals
        self._weights = (self._feet @ self.stillness) * samples.areas[some]

    @classmethod
    def of(cls, setup: Setup) -> "Person":
        """The one whom the reference shows."""
        return cls(setup, setup.own.surface.vertices, SkinTracker.of(setup))

    def skull(self, target: MLSSurface) -> Similarity | None:
        """This person's pose on a target that is roughly in place, or None if that is someone else."""
        pose, motions = Similarity(), pose_jacobian(self._points).blocks
        for step, tolerance in enumerate(TOLERANCES):
            seen = target.read(pose(self._points), pose.turn(self._normals))
            gaps, weights = seen.distance / pose.scale, self._weights * seen.support + 1e-12
            usual = weighted_median(np.abs(gaps), weights)
            if usual > GIVING_UP * SAME and step >= PATIENCE:
                return None
            rows = np.einsum("qd,qdp->qp", pose.inverse().turn(seen.normal), motions)
            weighted = rows.T * weights / (1 + (gaps / tolerance) ** 2) ** 2
            normal = weighted @ rows
            pose = posed(
                pose, -np.linalg.solve(normal + 1e-5 * np.trace(normal) * np.eye(7), weighted @ gaps)
            )
        return pose if usual < SAME else None

    def stabilising(self, moved: Floats, sure: Floats) -> Similarity:
        """The pose under which most of the vertices, of which a fit is `sure`, have not moved at all."""
        return stabilising(
            self.surface.vertices, moved, self.surface.vertex_areas * self.stillness * (sure + 1e-6)
        )
