"""The morphable model's jobs, with plain values in and out, as the worker runs them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Progress, silent, within
from ..errors import InputError
from ..formats.packed import PackedModel
from ..geometry.mesh import Mesh
from ..geometry.similarity import Similarity
from ..jobs import Subject
from ..model.attributes import Attribute
from ..training.train import train
from ..warp.verdict import Verdict
from .attributes import with_attributes
from .face import Face
from .labels import Labels
from .landmarks import with_landmarks
from .morphable import Morphable
from .regions import Regions
from .sliders import Slider, model_sliders, region_sliders


@dataclass(frozen=True, eq=False)
class FittedFace:
    """The plain values of a `ModelFit`."""

    face: Face
    pose: Similarity
    completed: Mesh
    uncertainty: Floats
    unseen: Floats
    verdict: Verdict


def train_job(
    members: list[Mesh], name: str, labels: Labels, marked: Subject | None, progress: Progress = silent
) -> PackedModel:
    model = train(members, within(progress, 0, 0.95), count=len(members))
    if marked and marked.landmarks:
        model = with_landmarks(model, marked.mesh, marked.landmarks)
    return PackedModel.of(with_attributes(model, members, labels) if labels else model, name)


def sliders_job(
    model: PackedModel, progress: Progress = silent
) -> tuple[Mesh, tuple[Attribute, ...], list[Slider]]:
    progress("Reading the model", 0)
    return model.model.mesh, model.model.attributes, list(model_sliders(Morphable(model.model)))


def region_job(model: PackedModel, name: str, weights: Floats, progress: Progress = silent) -> list[Slider]:
    progress("Measuring the region", 0)
    regions = Regions(model.model.mesh, {name: weights})
    return list(region_sliders(Morphable(model.model), regions, name))


def fit_face_job(
    model: PackedModel, scan: Mesh, regions: Mapping[str, Floats], progress: Progress = silent
) -> FittedFace:
    fit = Morphable(model.model, regions).fit(scan, progress)
    if (verdict := fit.warped.verdict).grade == "failed":
        raise InputError(f"The model does not fit '{scan.name}'. {verdict.reason}")
    unseen = np.asarray(fit.warped.unseen, float)
    return FittedFace(fit.face, fit.pose, replace(fit.completed, groups={}), fit.uncertainty, unseen, verdict)
