"""Points of the model that should meet points of the photo."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, dot, length, unit
from .basis import Basis
from .estimate import Estimate
from .sight import Sight

# Deviations of a landmark from where the model has it, in diameters.
PLACING, ACROSS_OUTLINE, ALONG_OUTLINE = 0.0055, 0.007, 0.025
FINEST = 1.0  # pixels
STRAY = 3.0  # deviations at which a point counts half
CUSTOM = 1.0  # the cost by which hidden landmarks must fit better where they are than on the silhouette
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


def landmark_term(estimate: Estimate, goals: Floats, sight: Sight, slack: float = 1) -> PointTerm:
    """`goals` are NaN where a landmark is missing, and `slack` scales the deviations.

    People put a hidden landmark of the outline on the silhouette, and many trackers where it truly is.
    The reading that fits better is taken. While there is slack, it is too early to tell, and neither counts.
    """
    basis = estimate.basis
    across = unit((basis.mark_normals @ estimate.camera.rotation.T)[:, :2] + [1e-9, 0])
    vertices = outline_vertices(basis, sight, across)
    slid = (vertices != basis.anchors)[:, None]
    deviations = np.where(basis.on_outline[:, None], [ACROSS_OUTLINE, ALONG_OUTLINE], PLACING)
    firmness = ~np.isnan(goals[:, :1]) / (slack * np.maximum(estimate.scale * deviations, FINEST))
    firmness *= ~slid | (slack <= 1)

    def term(vertices: Ints, lifts: Floats, across: Floats) -> PointTerm:
        axes = np.stack([across, across[:, ::-1] * [-1, 1]], axis=1) * firmness[:, :, None]
        return PointTerm(vertices, lifts, np.nan_to_num(goals), axes)

    def cost(reading: PointTerm) -> float:
        return float(np.log1p((length(reading.linearised(estimate)[0]) / STRAY) ** 2).sum())

    sliding = term(vertices, basis.lifts * ~slid, np.where(slid, sight.outward[vertices], across))
    fixed = term(basis.anchors, basis.lifts, across)
    return fixed if cost(fixed) + CUSTOM < cost(sliding) else sliding


def outline_vertices(basis: Basis, sight: Sight, across: Floats) -> Ints:
    """Each landmark's vertex, or that of the silhouette beside it if it is on the outline and turned away."""
    vertices, rim = basis.anchors.copy(), sight.silhouette
    for mark in np.flatnonzero(basis.on_outline & (sight.facing[vertices] < 0)):
        way = (sight.seen[rim] - sight.seen[vertices[mark]]) / basis.diameter
        along = way[:, :2] @ [-across[mark, 1], across[mark, 0]]
        # Towards the camera and on the same side, which rules out the ear and the neck.
        allowed = (way[:, 2] < 0.01) & (sight.outward[rim] @ across[mark] > 0.6)
        costs = np.where(allowed, dot(way, way) + 30 * along**2, np.inf)
        if (costs < SLIDE**2).any():
            vertices[mark] = rim[costs.argmin()]
    return vertices
