"""Points of the model that should meet points of the photo: landmarks, and the silhouette on edges."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, dot, length, unit
from .basis import Basis
from .canvas import Canvas
from .estimate import Estimate, Sight

# Deviations of a landmark from where the model has it, in diameters.
PLACING, ACROSS_OUTLINE, ALONG_OUTLINE = 0.0055, 0.007, 0.025
FINEST = 1.0  # pixels
STRAY = 3.0  # deviations at which a point counts half
CUSTOM = 1.0  # the cost by which hidden landmarks must fit better where they are than on the silhouette
SLIDE = 0.35  # diameters: the farthest that a landmark slides
STEPS = 21  # along each line of search
STRETCH = 0.04  # diameters of silhouette that count as one point
FAINT = 0.5  # the change across an edge that counts half, in deviations of the image's brightness
SHARPNESS = 0.15  # an edge's deviation, as a share of the reach
SPACING = 0.008  # diameters between the points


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
    vertices, boundary = basis.anchors.copy(), sight.silhouette
    for mark in np.flatnonzero(basis.on_outline & (sight.facing[vertices] < 0)):
        way = (sight.seen[boundary] - sight.seen[vertices[mark]]) / basis.diameter
        along = way[:, :2] @ [-across[mark, 1], across[mark, 0]]
        # Towards the camera and on the same side, which rules out the ear and the neck.
        allowed = (way[:, 2] < 0.01) & (sight.outward[boundary] @ across[mark] > 0.6)
        costs = np.where(allowed, dot(way, way) + 30 * along**2, np.inf)
        if (costs < SLIDE**2).any():
            vertices[mark] = boundary[costs.argmin()]
    return vertices


def edge_term(estimate: Estimate, sight: Sight, canvas: Canvas, reach: float, region: Floats) -> PointTerm:
    """Each point of the silhouette takes the clearest edge within `reach` diameters, if that runs its way.

    `region` is (m,), how much each vertex counts.
    """
    boundary = sight.silhouette
    boundary = boundary[(region[boundary] > 0) & canvas.frames(sight.pixels[boundary])]
    boundary = boundary[
        np.unique((sight.pixels[boundary] // (SPACING * estimate.scale)) @ [1, 1j], return_index=True)[1]
    ]
    across, pixels = sight.outward[boundary], max(reach * estimate.scale, 2)
    offsets = np.linspace(-pixels, pixels, STEPS)
    spots = sight.pixels[boundary, None] + offsets[:, None] * across[:, None]
    values, slopes = canvas.at(spots.reshape(-1, 2))
    values = values.reshape(len(boundary), STEPS, len(canvas.channels))
    changes = length(values[:, 2:] - values[:, :-2])
    best = (changes * np.exp(-0.5 * (offsets[1:-1] / pixels) ** 2)).argmax(axis=1)
    rows, inner = np.arange(len(boundary)), best.clip(1, STEPS - 4)
    before, peak, after = (changes[rows, inner + side] for side in (-1, 0, 1))
    between = (0.5 * (after - before) / np.maximum(2 * peak - before - after, 1e-9)).clip(-0.5, 0.5)
    goals = spots[rows, inner + 1] + (between * (offsets[1] - offsets[0]))[:, None] * across
    slopes = slopes.reshape(*values.shape, 2)[rows, inner + 1]
    aligned = ((slopes @ across[:, :, None]) ** 2).sum(axis=(1, 2)) / ((slopes**2).sum(axis=(1, 2)) + 1e-12)
    contrast = peak * STEPS / 4 / (canvas.values[..., 0].std() + 1e-3)
    trust = (best == inner) * aligned**4 * contrast**2 / (contrast**2 + FAINT**2)
    trust *= region[boundary] * SPACING / STRETCH
    axes = across[:, None] / (SHARPNESS * pixels)
    return PointTerm(boundary, np.zeros((len(boundary), 3)), goals, axes, trust[:, None])
