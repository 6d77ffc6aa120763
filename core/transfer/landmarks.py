"""Landmarks across a warp: onto a target, and onto a model's mean."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..model.model import Model
from ..progress import Progress, silent
from ..warp.fit import Warp

BEYOND = 0.02  # diameters from the target, within which a small hole is bridged well enough


def landmarks_on_target(
    landmarks: Landmarks, warp: Warp, measures: dict[str, Floats]
) -> tuple[Landmarks, tuple[str, ...]]:
    """With remarks. One where the fit found no target is missing, since a guess would pass for data."""
    if landmarks.points.shape[1] != 3:
        raise InputError("The reference's landmarks are not 3D")
    surface, moved = warp.rbf.surface, warp.move_landmarks(landmarks)
    points = warp.to_unit(np.nan_to_num(landmarks.points))
    interpolation = warp.rbf.locator.closest(points).interpolation(surface)
    unseen, distance = (interpolation @ measures[name][surface.source] for name in ("unseen", "distance"))
    lacking = (unseen > 0.5) & (distance > BEYOND * warp.pose.scale) & np.isfinite(moved.points[:, 0])
    moved.points[lacking] = np.nan
    names = [landmarks.names[row] if landmarks.names else str(row + 1) for row in np.flatnonzero(lacking)]
    note = f"Landmarks where the fit found no target are missing: {', '.join(names)}."
    return moved, (note,) if names else ()


def landmarks_on_fit(
    landmarks: Landmarks,
    reference: Mesh,
    fitted: Floats,
    measures: dict[str, Floats],
    progress: Progress = silent,
) -> tuple[Landmarks, tuple[str, ...]]:
    progress("Placing landmarks", 0)
    return landmarks_on_target(landmarks, Warp.between(reference, fitted), measures)


def with_landmarks(model: Model, mesh: Mesh, landmarks: Landmarks) -> Model:
    """`landmarks` lie on `mesh`, which has the model's polygons in any shape, pose and unit."""
    if not mesh.has_polygons_of(model.mesh):
        raise InputError(f"{mesh.name}: its markers cannot serve the model, whose polygons are different")
    return replace(model, landmarks=Warp.between(mesh, model.mesh.vertices).move_landmarks(landmarks))
