"""Points of the model that should meet points of the photo."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, dot, unit
from .estimate import Estimate
from .sight import Sight

# Deviations of a landmark from where the model has it, in diameters.
PLACING, ACROSS_OUTLINE, ALONG_OUTLINE = 0.0055, 0.007, 0.025
FINEST = 1.0  # pixels
STRAY = 3.0  # deviations at which a point counts half
SLIDE = 0.35  # diameters: the farthest that a landmark slides


@dataclass(frozen=True, eq=False)
class PointTerm:
    vertices: Ints  # (n,)
    lifts: Floats  # (n, 3) from the vertex to the point
    goals: Floats  # (n, 2)
    axes: Floats  # (n, r, 2) directions in the image, each divided by the deviation along it
    trust: Floats | float = 1.0  # (n, 1)

    def points(self, estimate: Estimate) -> Floats:
        return estimate.basis.points(estimate.face.shape, self.vertices) + self.lifts

    def linearised(self, estimate: Estimate) -> tuple[Floats, Floats]:
        points = self.points(estimate)
        misses = estimate.camera.project(points) - self.goals
        return dot(self.axes, misses[:, None]), estimate.jacobian(self.vertices, points, self.axes)

    def weights(self, residuals: Floats) -> Floats:
        return self.trust * np.ones_like(residuals) / (1 + dot(residuals, residuals)[:, None] / STRAY**2)


def landmark_term(estimate: Estimate, goals: Floats, sight: Sight | None, slack: float = 1) -> PointTerm:
    """With a sight, landmarks of the outline that have turned away slide to the silhouette.

    `goals` are NaN where a landmark is missing, and `slack` scales the deviations.
    """
    basis = estimate.basis
    vertices, lifts = basis.anchors.copy(), basis.lifts.copy()
    across = unit((basis.mark_normals @ estimate.camera.rotation.T)[:, :2] + [1e-9, 0])
    if sight is not None and len(rim := sight.silhouette):
        for mark in np.flatnonzero(basis.on_outline & (sight.facing[vertices] < 0)):
            way = (sight.seen[rim] - sight.seen[vertices[mark]]) / basis.diameter
            along = way[:, :2] @ [-across[mark, 1], across[mark, 0]]
            # Towards the camera and on the same side, which rules out the ear and the neck.
            allowed = (way[:, 2] < 0.01) & (sight.outward[rim] @ across[mark] > 0.6)
            costs = np.where(allowed, dot(way, way) + 30 * along**2, np.inf)
            if costs.min() < SLIDE**2:
                vertices[mark], lifts[mark] = rim[costs.argmin()], 0
                across[mark] = sight.outward[vertices[mark]]
    deviations = np.where(basis.on_outline[:, None], [ACROSS_OUTLINE, ALONG_OUTLINE], PLACING)
    deviations = slack * np.maximum(estimate.scale * deviations, FINEST)
    axes = np.stack([across, across[:, ::-1] * [-1, 1]], axis=1) / deviations[:, :, None]
    present = ~np.isnan(goals[:, :1])
    return PointTerm(vertices, lifts, np.nan_to_num(goals), axes * present[:, :, None])
