"""Generalised Procrustes analysis, in two or three dimensions and never with a mirror."""

from typing import Literal, TypeAlias

import numpy as np

from ..arrays import Floats
from .similarity import Similarity, nearest_rotation

# A shape keeps its size, is given the mean's, or is scaled until its deviation is orthogonal to the mean.
Scaling: TypeAlias = Literal["none", "size", "tangent"]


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
