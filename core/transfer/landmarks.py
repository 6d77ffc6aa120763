"""The reference's landmarks on a target."""

import numpy as np

from ..arrays import Floats, Progress, silent
from ..errors import InputError
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..warp.warp import Warp

BEYOND = 0.02  # diameters from the target, within which a small hole is bridged well enough


def landmarks_on_target(
    landmarks: Landmarks, warp: Warp, measures: dict[str, Floats]
) -> tuple[Landmarks, tuple[str, ...]]:
    """With remarks. One where the fit found no target is missing, since a guess would pass for data."""
    if landmarks.points.shape[1] != 3:
        raise InputError("The reference's landmarks are not 3D")
    surface, moved = warp.scaffold.surface, warp.move_landmarks(landmarks)
    blend = warp.scaffold.locator.closest(warp.to_unit(np.nan_to_num(landmarks.points))).blend(surface)
    unseen, distance = (blend @ measures[name][surface.source] for name in ("unseen", "distance"))
    lacking = (unseen > 0.5) & (distance > BEYOND * warp.pose.scale) & np.isfinite(moved.points[:, 0])
    moved.points[lacking] = np.nan
    names = [landmarks.names[row] if landmarks.names else str(row + 1) for row in np.flatnonzero(lacking)]
    return moved, (f"Landmarks where the fit found no target are missing: {', '.join(names)}.",) * bool(names)


def landmarks_job(
    landmarks: Landmarks,
    reference: Mesh,
    fitted: Floats,
    measures: dict[str, Floats],
    progress: Progress = silent,
) -> tuple[Landmarks, tuple[str, ...]]:
    progress("Placing landmarks", 0)
    return landmarks_on_target(landmarks, Warp.between(reference, fitted), measures)
