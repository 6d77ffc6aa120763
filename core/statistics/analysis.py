"""Whole analyses: from named meshes or landmark sets to facts, scores and a page."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ..arrays import Bools, Floats
from ..errors import InputError, listed
from ..formats.landmarks import Specimen, read_landmarks, read_specimens
from ..formats.landmarks.reading import require_one_unit
from ..formats.packed import PackedModel
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..geometry.similarity import centred, centroid_size
from ..progress import Progress, silent, within
from ..training.collection import OUTLANDISH, mismatch
from ..warp.pairing import match_names
from .distribution import PointDistributionModel, check_count, checked
from .page import Scores, statistics_page

Named: TypeAlias = tuple[str, Floats]  # a shape
PLAIN_SIDE = 0.5  # a shape's distance from the mean, as a share of its mirror image's
SIDELESS = 0.1  # the share of shapes that may be too odd to have a side
SIDE_ROUNDS = 4  # refinements of the mean


@dataclass(frozen=True)
class AnalysisOptions:
    """What the user may choose about an analysis."""

    components: float = 1.0  # a count if it is an int, or else a share of the variance
    normalised: bool = False  # scores in standard deviations
    scaling: bool = True
    common: bool = False  # use only the landmarks that no specimen lacks
    title: str = ""  # of the page; without one, none is made


@dataclass(frozen=True, eq=False)
class Analysis:
    """The result: a model's facts, the shapes' scores, an HTML page, and remarks."""

    facts: dict[str, str]
    scores: Scores | None = None
    page: str = ""
    notes: tuple[str, ...] = ()


def describe(packed: PackedModel, options: AnalysisOptions, progress: Progress = silent) -> Analysis:
    progress("Reading the model", 0)
    source = packed.model
    model = PointDistributionModel.from_model(source).with_active(options.components)
    facts = model.facts() | {
        "Colour components": str(len(source.colour)),
        "Attributes": ", ".join(each.name for each in source.attributes) or "none",
    }
    page = options.title and statistics_page(options.title, facts, model, source.mesh, None, progress)
    return Analysis(facts, page=page)


def project(
    packed: PackedModel,
    meshes: Iterable[Mesh],
    count: int,
    options: AnalysisOptions,
    progress: Progress = silent,
) -> Analysis:
    progress("Reading the model", 0)
    model = PointDistributionModel.from_model(packed.model).with_active(options.components)
    usual = np.sqrt(model.modes.variance) / centroid_size(model.mean)
    standard = replace(packed.model.mesh, name="the model")
    sound = _corresponding(_counted(meshes, count, progress), standard, usual)
    return Analysis({}, Scores.of(model, sound, options.normalised))


def analyse_meshes(
    meshes: Iterable[Mesh], count: int, options: AnalysisOptions, progress: Progress = silent
) -> Analysis:
    check_count(count)
    first = next(rest := _counted(meshes, count, within(progress, 0, 0.4)))
    checked(first.vertices, first.name, first.vertices.shape)
    sound = list(_corresponding(chain([first], rest), first, np.inf))
    return _analyse(sound, replace(first, colours=None), options, within(progress, 0.4, 1))


def analyse_landmarks(
    sets: Sequence[tuple[str, Landmarks]], options: AnalysisOptions, progress: Progress = silent
) -> Analysis:
    check_count(len(sets))
    named, left_out = _landmark_shapes(sets, options.common)
    mirrored = _mirror_images([checked(shape, name, shape.shape) for name, shape in named])
    for index in np.flatnonzero(mirrored):
        named[index][1][:, 0] *= -1
    result = _analyse(named, None, options, progress)
    remarks = {
        "Landmarks left out, as some specimens lack them": left_out,
        "Reflected, as they are mirror images of the others": [named[i][0] for i in np.flatnonzero(mirrored)],
    }
    notes = (f"{remark}: {listed(which, most=len(which))}." for remark, which in remarks.items() if which)
    return replace(result, notes=(*notes, *result.notes))


def _mirror_images(shapes: Sequence[Floats]) -> Bools:
    """The shapes of the rarer side. There are none unless nearly every shape plainly has a side."""
    units = np.array([centred(shape) / centroid_size(shape) for shape in shapes])
    mean = units[0]
    for _ in range(SIDE_ROUNDS):
        left, spread, right = np.linalg.svd(units.transpose(0, 2, 1) @ mean)
        mean = (units @ left @ right).mean(axis=0)
        mean /= np.linalg.norm(mean)
    # The squared distance from the mean; the other side costs four times the least singular value more.
    own = np.maximum(2 - 2 * spread.sum(axis=1), 0)
    plain = own + 1e-12 < PLAIN_SIDE**2 * (own + 4 * spread[:, -1])
    other = np.linalg.det(left @ right) < 0
    rarer = other if 2 * other[plain].sum() <= plain.sum() else ~other
    found: Bools = rarer & plain & ((~plain).sum() <= max(1, SIDELESS * len(shapes)))
    return found


def _analyse(named: list[Named], mesh: Mesh | None, options: AnalysisOptions, progress: Progress) -> Analysis:
    progress("Analysing", 0)
    names, shapes = zip(*named, strict=True)
    model = PointDistributionModel.of(shapes, names, scaling=options.scaling).with_active(options.components)
    scores = Scores.of(model, named, options.normalised)
    facts, limit = model.facts(), OUTLANDISH[1] * np.median(scores.distances)
    far = [name for name, distance in zip(names, scores.distances, strict=True) if distance > limit]
    note = f"Far from the others, perhaps with points out of order: {listed(far)}."
    drawing = within(progress, 0.5, 1)
    page = options.title and statistics_page(options.title, facts, model, mesh, scores, drawing)
    return Analysis(facts, scores, page, (note,) if far else ())


def _counted(meshes: Iterable[Mesh], count: int, progress: Progress) -> Iterator[Mesh]:
    for index, mesh in enumerate(meshes):
        progress("Reading", index / count)
        yield mesh


def read_landmark_sets(paths: Sequence[Path], names: Sequence[str]) -> list[tuple[str, Landmarks]]:
    """Each file's one set under its name, or each specimen of a TPS file under its ID, image or number."""
    sets, digitised = [], list[tuple[str, Specimen]]()
    for path, name in zip(paths, names, strict=True):
        if path.suffix.lower() != ".tps":
            sets.append((name, read_landmarks(path)))
            continue
        for row, each in enumerate(specimens := read_specimens(path), 1):
            own = name if len(specimens) == 1 else each.id or each.image or f"{name} {row}"
            sets.append((own, each.landmarks))
            digitised.append((own, each))
    require_one_unit([name for name, _ in digitised], [each for _, each in digitised])
    return sets


def _landmark_shapes(sets: Sequence[tuple[str, Landmarks]], common: bool) -> tuple[list[Named], list[str]]:
    """Each set's (k, d) points, matched by name or else by order, and the landmarks that were left out.

    A missing landmark is refused, unless only those that all have in `common` are asked for.
    """
    form = Counter(marks.points.shape for _, marks in sets).most_common(1)[0][0]
    usual = next(name for name, marks in sets if marks.points.shape == form)
    named = [(name, marks) for name, marks in sets if marks.names and marks.points.shape[1] == form[1]]
    fullest, standard = max(named, key=lambda pair: len(pair[1].points), default=(usual, None))
    count = len(standard.points) if standard else form[0]
    given = standard.names if standard and standard.names else [""] * count
    labels = np.array([label or str(row) for row, label in enumerate(given, 1)])
    shapes, extra = np.full((len(sets), count, form[1]), np.nan), dict[str, str]()
    for shape, (name, marks) in zip(shapes, sets, strict=True):
        if marks.points.shape[1] != form[1]:
            raise InputError(f"{name}: its landmarks are not {form[1]}D, as those of {usual} are")
        if standard and marks.names and marks.names != given:
            ours, theirs, _ = match_names(standard, marks, _called(fullest), _called(name))
            shape[ours] = marks.points[theirs]
            extra |= {marks.names[row]: name for row in sorted(set(range(len(marks.names))) - set(theirs))}
        elif len(marks.points) == count:
            shape[:] = marks.points
        else:
            found = len(marks.points)
            raise InputError(f"{name}: {found} landmarks without names, where {fullest} has {count}")
    names, missing = [name for name, _ in sets], np.isnan(shapes).any(axis=2)
    gaps = zip(names, missing, strict=True)
    lacks = [f"{name} lacks {listed(labels[row].tolist())}" for name, row in gaps if row.any()]
    lacks += [f"{fullest} lacks {label}, which {name} has" for label, name in extra.items()]
    if lacks and not common:
        advice = "Complete them, leave them out, or use only the common landmarks (--common)"
        raise InputError(f"Landmarks are missing: {listed(lacks, '; ')}. {advice}")
    kept = ~missing.any(axis=0)
    if kept.sum() < 3:
        raise InputError(f"At least 3 landmarks must be placed on every specimen, and {kept.sum()} are")
    return list(zip(names, shapes[:, kept], strict=True)), [*labels[~kept].tolist(), *extra]


def _corresponding(meshes: Iterable[Mesh], standard: Mesh, usual_distance: float) -> Iterator[Named]:
    """The shapes of the meshes that share the standard's vertices. At the end, all others are refused."""
    faults = []
    for mesh in meshes:
        if fault := mismatch(mesh, standard, usual_distance):
            faults.append(f"{mesh.name} ({fault})")
        else:
            yield mesh.name, mesh.vertices
    if faults:
        raise InputError(f"Not in correspondence with {standard.name}: {listed(faults)}")


def _called(name: str) -> Mesh:
    return Mesh(np.zeros((0, 3)), name=name)
