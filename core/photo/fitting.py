"""The most probable face behind photographs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Progress, length, silent
from ..geometry.mesh import Mesh
from ..model.model import Model
from ..morphable.face import Face
from ..morphable.morphable import Morphable
from ..warp.verdict import Verdict
from .basis import Basis
from .estimate import Estimate
from .newton import USUAL_LIGHT, improved
from .point_term import landmark_term
from .pose import first_camera, paired
from .scene import Camera, Light, Photo
from .sight import Sight


@dataclass(frozen=True, eq=False)
class View:
    camera: Camera
    light: Light
    verdict: Verdict
    landmarks: Floats  # (k, 2) where the fit has each of the model's landmarks
    given: Floats  # (k, 2) the photo's own, in that order; NaN where it has none


@dataclass(frozen=True, eq=False)
class PhotoFit:
    face: Face
    mesh: Mesh  # in the model's frame
    views: tuple[View, ...]  # one for each photo


def fit_photos(
    model: Model, photos: Sequence[Photo], *, pixels: bool = True, progress: Progress = silent
) -> PhotoFit:
    morphable, basis = Morphable(model), Basis(model)
    goals = [paired(basis, photo) for photo in photos]
    estimates = [
        Estimate(basis, morphable.mean, first_camera(basis, p, g), USUAL_LIGHT) for p, g in zip(photos, goals)
    ]
    for slack in (8, 4, 2, 1, 1, 1):
        terms = [[landmark_term(e, g, Sight(e), slack)] for e, g in zip(estimates, goals)]
        estimates = improved(estimates, photos, terms)
    views = []
    for e, g in zip(estimates, goals):
        found = e.camera.project(landmark_term(e, g, Sight(e)).points(e))
        miss = float(np.nanmean(length(found - g))) / e.scale
        views.append(
            View(
                e.camera,
                e.light,
                Verdict("check", "Fitted by landmarks alone", {"landmark_miss": miss}),
                found,
                g,
            )
        )
    return PhotoFit(estimates[0].face, morphable.mesh(estimates[0].face), tuple(views))
