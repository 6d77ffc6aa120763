"""From photo files' contents to all that is shown and written, with plain values in and out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Progress, silent, within
from ..errors import InputError
from ..formats.packed import PackedModel
from ..formats.png import encode_png
from ..geometry.mesh import Mesh
from ..jobs import Subject
from ..model.model import Model
from ..morphable.face import Face
from ..morphable.landmarks import with_landmarks
from ..warp.verdict import Verdict
from .basis import FEWEST, basis_of
from .fitting import PhotoFit, fit_photos
from .overlay import overlay
from .scene import Camera, Light, Photo
from .shot import Shot, photo_of
from .texture import Skin, lift_texture

MOST_PHOTOS = 24


@dataclass(frozen=True, eq=False)
class Sitting:
    """One photo's part of the result."""

    name: str
    camera: Camera
    light: Light
    verdict: Verdict
    notes: tuple[str, ...]
    background: bytes  # the upright photo as PNG, in the camera's size
    overlay: bytes  # the fit laid over it, if that was asked for


@dataclass(frozen=True, eq=False)
class Portrait:
    face: Face
    mesh: Mesh  # in the model's frame
    skin: Skin
    views: tuple[Sitting, ...]


def require_landmarks(model: Model, advice: str) -> None:
    if not model.landmarks or np.isfinite(model.landmarks.points).all(axis=1).sum() < FEWEST:
        raise InputError(f"The model needs {FEWEST} or more landmarks to be matched to a photo. {advice}")


def require_few(count: int) -> None:
    if count > MOST_PHOTOS:
        raise InputError(f"{count} photos of one person are more than the limit of {MOST_PHOTOS}")


def marked_model(model: Model, marked: Subject | None) -> Model:
    """A model without landmarks takes the markers of a mesh that corresponds to it."""
    if marked and marked.landmarks and not model.landmarks:
        model = with_landmarks(model, marked.mesh, marked.landmarks)
    require_landmarks(model, "Put markers on a reference that has the model's polygons")
    return model


def photo_job(
    packed: PackedModel,
    shots: Sequence[Shot],
    marked: Subject | None = None,
    *,
    overlays: bool = False,
    progress: Progress = silent,
) -> tuple[Portrait | None, list[str]]:
    """One head from the shots that can be used, and for each shot, why it was left out or else nothing."""
    progress("Reading the model", 0)
    model = marked_model(packed.model, marked)
    basis, refusals = basis_of(model), [""] * len(shots)
    photos: dict[int, Photo] = {}
    notes: dict[int, tuple[str, ...]] = {}
    for index, shot in enumerate(shots):
        try:
            photos[index], notes[index] = photo_of(shot, basis)
        except InputError as error:
            refusals[index] = str(error)
    if not photos:
        return None, refusals
    fit = fit_photos(model, list(photos.values()), progress=within(progress, 0.05, 0.7))
    while 0 < len(failed := _failed(fit, list(photos))) < len(photos):  # they would spoil the others' head
        for index, reason in failed.items():
            refusals[index] = f"{photos.pop(index).name}: {reason}"
        fit = fit_photos(model, list(photos.values()), progress=within(progress, 0.7, 0.75))
    skin = lift_texture(basis, fit, list(photos.values()), within(progress, 0.75, 0.95))
    views = []
    for (index, photo), view in zip(photos.items(), fit.views, strict=True):
        progress("Keeping the photos", 0.95)
        shown = photo.pixels if photo.opaque is None else photo.pixels * photo.opaque[..., None]
        pictures = (
            encode_png(shown[::-1]),
            encode_png(overlay(photo, fit.mesh, view)[::-1]) if overlays else b"",
        )
        views.append(Sitting(photo.name, view.camera, view.light, view.verdict, notes[index], *pictures))
    return Portrait(fit.face, fit.mesh, skin, tuple(views)), refusals


def _failed(fit: PhotoFit, indices: list[int]) -> dict[int, str]:
    verdicts = zip(indices, (view.verdict for view in fit.views), strict=True)
    return {index: verdict.reason for index, verdict in verdicts if verdict.grade == "failed"}
