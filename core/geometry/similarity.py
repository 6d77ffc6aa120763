"""Rotation, uniform scale and translation, and Procrustes analysis by them; never a mirror."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from ..arrays import Floats, length, weighted_median

TIGHTENINGS, TIGHTEST = 8, 0.001  # rounds of stabilising, and the least motion that counts, in RMS radii
# A shape keeps its size, is given the mean's, or is scaled until its deviation is orthogonal to the mean.
Scaling: TypeAlias = Literal["none", "size", "tangent"]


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

    @property
    def matrix(self) -> Floats:
        """(4, 4)"""
        return np.r_[np.c_[self.scale * self.rotation, self.shift], [[0, 0, 0, 1]]]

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


def stabilising(rest: Floats, moved: Floats, weights: Floats | None = None) -> Similarity:
    """The similarity under which as many of the points as can be have not moved at all, as on a skull."""
    weights = np.ones(len(rest)) if weights is None else weights
    pose, tightest = procrustes(rest, moved, weights), TIGHTEST * float(np.sqrt(rest.var(axis=0).sum()))
    for _ in range(TIGHTENINGS):
        gaps = length(pose(rest) - moved) / pose.scale
        scale = max(weighted_median(gaps, weights) / 2, tightest)
        pose = procrustes(rest, moved, weights / (1 + (gaps / scale) ** 2) ** 2)
    return pose


def centroid_size(shape: Floats) -> float:
    """The root of the summed squared distances from the centroid."""
    return float(np.linalg.norm(centred(shape)))


def centred(shape: Floats) -> Floats:
    return shape - _centroid(shape)


def superimposing(shape: Floats, goal: Floats, scaling: Scaling) -> Similarity:
    """What takes a shape onto another as `superimpose` takes each onto the mean."""
    rotation, scale = _onto(centred(shape), centred(goal), scaling)
    return Similarity(rotation, scale, _centroid(goal) - scale * rotation @ _centroid(shape))


def procrustes_distance(one: Floats, other: Floats) -> float:
    """Between two shapes that are centred, of centroid size 1, and turned onto each other."""
    one, other = (centred(shape) / centroid_size(shape) for shape in (one, other))
    return float(np.linalg.norm(one @ _onto(one, other, "none")[0].T - other))


def superimpose(shapes: Floats, scaling: Scaling, rounds: int = 100) -> tuple[Floats, Floats]:
    """Aligns centred (members, n, d) shapes in place, in the pose and size of the first.

    Gives the rotation from there to the members' average pose, and their mean.
    """
    mean, rotations = shapes[0].astype(float), np.tile(np.eye(shapes.shape[2]), (len(shapes), 1, 1))
    size = np.linalg.norm(mean)
    for _ in range(rounds):
        goal = mean * (size / np.linalg.norm(mean)) if scaling == "size" else mean
        for shape, rotation in zip(shapes, rotations, strict=True):
            turn, scale = _onto(shape, goal, scaling)
            shape[:], rotation[:] = shape @ (scale * turn.T), turn @ rotation
        before, mean = mean, shapes.mean(axis=0, dtype=float)
        if np.linalg.norm(mean - before) < max(1e-12, float(np.finfo(shapes.dtype).eps)) * size:
            break
    return nearest_rotation(rotations.mean(axis=0).T), mean


def _onto(shape: Floats, mean: Floats, scaling: Scaling) -> tuple[Floats, float]:
    """The rotation and the scale that superimpose one centred shape on another."""
    shape = shape.astype(float, copy=False)
    moments = mean.T @ shape
    rotation = nearest_rotation(moments)
    if scaling == "tangent":
        return rotation, float(np.vdot(mean, mean) / np.vdot(moments, rotation))
    return rotation, float(np.linalg.norm(mean) / np.linalg.norm(shape)) if scaling == "size" else 1.0


def _centroid(shape: Floats) -> Floats:
    return np.full(len(shape), 1 / len(shape)) @ shape  # far quicker than a mean along the long axis
