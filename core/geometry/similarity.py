"""Rotation, uniform scale and translation; never a mirror."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats


@dataclass(frozen=True, eq=False)
class Similarity:
    """x -> scale * rotation @ x + shift"""

    rotation: Floats = field(default_factory=lambda: np.eye(3))
    scale: float = 1.0
    shift: Floats = field(default_factory=lambda: np.zeros(3))

    def __call__(self, points: Floats) -> Floats:
        return points @ (self.scale * self.rotation.T) + self.shift

    def turn(self, vectors: Floats) -> Floats:
        return vectors @ self.rotation.T

    def inverse(self) -> "Similarity":
        return Similarity(self.rotation.T, 1 / self.scale, -(self.shift @ self.rotation) / self.scale)

    def after(self, first: "Similarity") -> "Similarity":
        return Similarity(self.rotation @ first.rotation, self.scale * first.scale, self(first.shift))


def unit_frame(points: Floats, areas: Floats) -> Similarity:
    """Takes a surface to its centre, and to diameters of the sphere with the same area."""
    diameter = float(np.sqrt(areas.sum() / np.pi))
    return Similarity(scale=1 / diameter, shift=-(areas @ points) / areas.sum() / diameter)


def nearest_rotation(matrices: Floats) -> Floats:
    """The proper rotations closest to (..., d, d) matrices."""
    left, _, right = np.linalg.svd(matrices)
    left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def procrustes(source: Floats, goal: Floats, weights: Floats | None = None) -> Similarity:
    """The similarity that takes `source` closest to `goal`, both (n, 3), by weighted least squares."""
    share = np.full(len(source), 1 / len(source)) if weights is None else weights / weights.sum()
    source_centre, goal_centre = share @ source, share @ goal
    spread = source - source_centre
    weighted = spread * share[:, None]
    moments = (goal - goal_centre).T @ weighted
    rotation = nearest_rotation(moments)
    scale = float(np.sum(moments * rotation) / np.sum(weighted * spread))
    return Similarity(rotation, scale, goal_centre - scale * rotation @ source_centre)
