"""Whole analyses, as the command line and the worker run them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ..arrays import Floats, Progress, silent, within
from ..errors import listed
from ..formats.packed import PackedModel
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..geometry.superimposition import centroid_size
from ..training.collection import OUTLANDISH
from .alignment import check_count, checked
from .distribution import PointDistributionModel
from .page import statistics_page
from .scores import Scores
from .specimens import corresponding, landmark_shapes


@dataclass(frozen=True)
class Wishes:
    components: float = 1.0  # a count if it is an int, or else a share of the variance
    normalised: bool = False  # scores in standard deviations
    scaling: bool = True
    common: bool = False  # use only the landmarks that no specimen lacks
    title: str = ""  # of the page; without one, none is made


@dataclass(frozen=True, eq=False)
class Findings:
    facts: dict[str, str]
    scores: Scores | None = None
    page: str = ""
    notes: tuple[str, ...] = ()


def describe(packed: PackedModel, wishes: Wishes, progress: Progress = silent) -> Findings:
    progress("Reading the model", 0)
    source = packed.model
    model = PointDistributionModel.from_model(source).with_active(wishes.components)
    facts = model.facts() | {
        "Colour components": str(len(source.colour)),
        "Attributes": ", ".join(each.name for each in source.attributes) or "none",
    }
    page = wishes.title and statistics_page(wishes.title, facts, model, source.mesh, None, progress)
    return Findings(facts, page=page)


def project(
    packed: PackedModel, meshes: Iterable[Mesh], count: int, wishes: Wishes, progress: Progress = silent
) -> Findings:
    progress("Reading the model", 0)
    model = PointDistributionModel.from_model(packed.model).with_active(wishes.components)
    usual = np.sqrt(model.modes.variance) / centroid_size(model.mean)
    sound = corresponding(
        _counted(meshes, count, progress), replace(packed.model.mesh, name="the model"), usual
    )
    return Findings({}, Scores.of(model, ((mesh.name, mesh.vertices) for mesh in sound), wishes.normalised))


def analyse_meshes(
    meshes: Iterable[Mesh], count: int, wishes: Wishes, progress: Progress = silent
) -> Findings:
    check_count(count)
    first = next(rest := _counted(meshes, count, within(progress, 0, 0.4)))
    checked(first.vertices, first.name, first.vertices.shape)
    sound = corresponding(chain([first], rest), first, np.inf)
    names, shapes = zip(*((mesh.name, mesh.vertices) for mesh in sound), strict=True)
    return _analyse(names, shapes, replace(first, colours=None), wishes, within(progress, 0.4, 1))


def analyse_landmarks(
    sets: Sequence[tuple[str, Landmarks]], wishes: Wishes, progress: Progress = silent
) -> Findings:
    check_count(len(sets))
    shapes, left_out = landmark_shapes(sets, wishes.common)
    found = _analyse([name for name, _ in sets], shapes, None, wishes, progress)
    note = f"Landmarks left out, as some specimens lack them: {listed(left_out)}."
    return replace(found, notes=(note,) * bool(left_out) + found.notes)


def _analyse(
    names: Sequence[str],
    shapes: Sequence[Floats] | Floats,
    mesh: Mesh | None,
    wishes: Wishes,
    progress: Progress,
) -> Findings:
    progress("Analysing", 0)
    model = PointDistributionModel.of(shapes, names, scaling=wishes.scaling).with_active(wishes.components)
    scores = Scores.of(model, zip(names, shapes, strict=True), wishes.normalised)
    facts, limit = model.facts(), OUTLANDISH[1] * np.median(scores.distances)
    far = [name for name, distance in zip(names, scores.distances, strict=True) if distance > limit]
    note = f"Far from the others, perhaps mirrored or with points out of order: {listed(far)}."
    page = wishes.title and statistics_page(
        wishes.title, facts, model, mesh, scores, within(progress, 0.5, 1)
    )
    return Findings(facts, scores, page, (note,) * bool(far))


def _counted(meshes: Iterable[Mesh], count: int, progress: Progress) -> Iterator[Mesh]:
    for index, mesh in enumerate(meshes):
        progress("Reading", index / count)
        yield mesh
