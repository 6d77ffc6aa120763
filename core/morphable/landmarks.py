"""A model's landmarks, from markers on a mesh that corresponds to it."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..model.model import Model
from ..warp.warp import Warp


def in_correspondence(one: Mesh, other: Mesh) -> bool:
    return len(one.vertices) == len(other.vertices) and np.array_equal(one.corners, other.corners)


def with_landmarks(model: Model, mesh: Mesh, landmarks: Landmarks) -> Model:
    """`landmarks` lie on `mesh`, which has the model's polygons in any shape, pose and unit."""
    if not in_correspondence(mesh, model.mesh):
        raise InputError(f"{mesh.name}: its markers cannot serve the model, whose polygons are different")
    return replace(model, landmarks=Warp.between(mesh, model.mesh.vertices).move_landmarks(landmarks))
