"""From photo files' contents to all that is shown and written of a head."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from ..arrays import Floats, unit
from ..errors import InputError
from ..formats.images import encode_png
from ..formats.packed import PackedModel
from ..geometry.mesh import Mesh
from ..geometry.raster import z_buffer
from ..geometry.surface import weld
from ..jobs import Subject
from ..model.model import Model
from ..morphable.face import Face
from ..progress import Progress, silent, within
from ..transfer.landmarks import with_landmarks
from ..views.picture import AMBIENT, CLAY, LIGHT
from ..warp.verdict import Verdict
from .basis import FEWEST, basis_of
from .fitting import MOST_PHOTOS, View, fit_photos
from .pose import Shot, photo_of
from .scene import Camera, Light, Photo
from .texture import Skin, lift_texture

SIZE = 720
OPACITY = 0.65
GIVEN, FITTED = (40, 230, 80), (240, 40, 40)


@dataclass(frozen=True, eq=False)
class PhotoView:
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
    """A head that was fitted to photos, with its texture and a view for each photo."""

    face: Face
    mesh: Mesh  # in the model's frame
    skin: Skin
    views: tuple[PhotoView, ...]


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


def portrait_of(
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
    while 0 < sum(view.verdict.grade == "failed" for view in fit.views) < len(photos):
        for index, view in zip(list(photos), fit.views, strict=True):
            if view.verdict.grade == "failed":  # it would spoil the others' head
                refusals[index] = f"{photos.pop(index).name}: {view.verdict.reason}"
        fit = fit_photos(model, list(photos.values()), progress=within(progress, 0.7, 0.75))
    skin = lift_texture(basis, fit, list(photos.values()), within(progress, 0.75, 0.95))
    views = []
    for (index, photo), view in zip(photos.items(), fit.views, strict=True):
        progress("Keeping the photos", 0.95)
        shown = photo.pixels if photo.opaque is None else photo.pixels * photo.opaque[..., None]
        laid = encode_png(_overlay(photo, fit.mesh, view)[::-1]) if overlays else b""
        pictures = encode_png(shown[::-1]), laid
        views.append(PhotoView(photo.name, view.camera, view.light, view.verdict, notes[index], *pictures))
    return Portrait(fit.face, fit.mesh, skin, tuple(views)), refusals


def _overlay(photo: Photo, mesh: Mesh, view: View) -> NDArray[np.uint8]:
    """(SIZE, 2 SIZE, 3), top row first: two squares around the head."""
    surface, camera = weld(mesh), view.camera
    pixels = camera.project(surface.vertices)
    low, high = (np.clip(edge, 0, camera.size) for edge in (pixels.min(axis=0), pixels.max(axis=0)))
    span = 1.1 * max(float((high - low).max()), 1)
    corner = (low + high - span) / 2
    grid = (np.mgrid[:SIZE, :SIZE] + 0.5) * span / SIZE + corner[::-1, None, None]
    marked = np.stack([map_coordinates(photo.pixels[..., c], grid, order=1) for c in range(3)], axis=2)
    places = np.c_[(pixels - corner) / span, -camera.seen(surface.vertices)[:, 2]]
    normals = surface.normals @ camera.rotation.T * [1, -1, -1]
    seen = z_buffer(places, surface.triangles, normals, SIZE)
    covered, laid = ~np.isnan(seen[..., 0]), marked.copy()
    clay = 255 * np.outer(AMBIENT + (1 - AMBIENT) * np.maximum(unit(seen[covered]) @ LIGHT, 0), CLAY)
    laid[covered] = OPACITY * clay + (1 - OPACITY) * laid[covered]
    for points, colour, radius in ((view.given, GIVEN, 3), (view.landmarks, FITTED, 2)):
        _dots(marked, (points[np.isfinite(view.given[:, 0])] - corner) * SIZE / span - 0.5, colour, radius)
    return np.hstack([marked, laid])


def _dots(picture: NDArray[np.uint8], points: Floats, colour: tuple[int, ...], radius: int) -> None:
    square = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    disc = square.T[np.hypot(*square) < radius + 0.3]
    x, y = (np.rint(points.clip(-SIZE, 2 * SIZE)).astype(int)[:, None] + disc).reshape(-1, 2).T
    inside = (np.minimum(x, y) >= 0) & (np.maximum(x, y) < SIZE)
    picture[y[inside], x[inside]] = colour
