"""What a fit to photographs reads from the scene."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core import InputError
from ...core.formats import model_file
from ...core.formats.landmarks import read_landmarks
from ...core.formats.packed import PackedModel
from ...core.geometry.landmarks import Landmarks
from ...core.jobs import Subject
from ...core.photo.job import marked_model
from ...core.photo.shot import Shot
from ..files.photo import read_shot
from ..steps import Steps, finish
from ..ui.settings import SceneSettings
from .jobs import subject
from .marker_names import markers_of
from .models import panel_model
from .read import in_scene


def photo_model(settings: SceneSettings) -> PackedModel:
    """The file's own model if the panel shows it, and else the bundled head."""
    return panel_model(settings) if settings.model_source == "OWN" else PackedModel.from_file(model_file.HEAD)


def marked_reference(settings: SceneSettings) -> Steps[Subject | None]:
    """The panel's reference if it has markers, which serve a model that has no landmarks."""
    reference = settings.reference
    if settings.model_source != "OWN" or not markers_of(reference) or not in_scene(reference):
        return None
    return (yield from subject(reference, at_rest=True))


def landmark_names(settings: SceneSettings) -> list[str]:
    marks = marked_model(photo_model(settings).model, finish(marked_reference(settings))).landmarks
    assert marks
    return list(marks.names or map(str, range(1, len(marks.points) + 1)))


def clicks_of(photo: Any) -> Landmarks:  # noqa: ANN401
    """In shares of the upright photo's sides."""
    places = np.reshape([point.place[:] for point in photo.points], (-1, 2))
    return Landmarks(places, tuple(point.name for point in photo.points))


def shot_of(image: str, landmarks: str, clicks: Landmarks | None) -> Steps[Shot]:
    path = Path(bpy.path.abspath(image))
    if landmarks:
        return (yield from read_shot(path, read_landmarks(Path(bpy.path.abspath(landmarks)))))
    if not clicks or not clicks.names:
        raise InputError(f"{path.name} has no landmarks; choose a file for it, or click points on it")
    shot = yield from read_shot(path, None)
    return replace(shot, landmarks=replace(clicks, points=clicks.points * shot.size - 0.5), clicked=True)
