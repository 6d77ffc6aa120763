"""From loose scans to a Model: first fits with the reference alone, then rounds of learning and refitting."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import dot, weighted_median
from ..errors import InputError
from ..formats.packed import PackedModel
from ..geometry.mesh import Mesh
from ..geometry.surface import Surface, weld
from ..jobs import Subject, Target, solver_for
from ..lazy import Lazy
from ..model.components import Components
from ..model.expressions import with_keys
from ..model.model import Model, Tuning
from ..morphable.attributes import Labels, label_table, with_attributes
from ..progress import Progress, silent, within
from ..threads import in_threads
from ..training.collection import FEWEST
from ..training.train import with_components
from ..transfer.landmarks import with_landmarks
from ..warp.settings import DEFAULTS, Settings
from ..warp.solver import Solver
from .choice import choose_reference
from .group import Group, Specimen

MOST_SCANS = 2000
ROUNDS = 3
SETTLED = 0.005  # diameters of sliding in a round
FOLDS = 3
# Members are fitted with every length of the solver this many times smaller, which lets them slide less.
ZOOM = 1.8
FINE = Tuning(amplitudes=(0.008, 0.005, 0.003, 0.002), evidence=(230.0, 230.0, 1500.0))
# Calibrating on the model's own fits would reward their sliding, so its tuning is fixed.
TUNING = Tuning(evidence=(230.0, 500.0, 4000.0))


@dataclass(frozen=True)
class Judged:
    """What became of one scan. Only a good one is in the model."""

    verdict: str
    reason: str
    notes: tuple[str, ...] = ()
    severity: float | None = None  # of its verdict, if there was a fit


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """The model, and how it came about."""

    model: Model
    reference: str  # its name
    scans: list[Judged]  # in the order given
    members: list[Mesh]  # the good fits in that order, each in its scan's coordinates
    sliding: list[float]  # in each round, how far the fits moved along the surface, in diameters
    settled: bool  # whether it ended for that, and not for want of rounds
    notes: tuple[str, ...] = ()

    def remarks(self, names: Sequence[str]) -> list[str]:
        """A line for each scan that was left out, and then the notes. `names` are the scans'."""
        pairs = zip(names, self.scans, strict=True)
        lines = [f"Left out {name}: {s.verdict}. {s.reason}" for name, s in pairs if s.verdict != "good"]
        return [*lines, *self.notes]


def bootstrap(
    scans: Sequence[Mesh | Subject],
    reference: Mesh | Subject | None = None,
    settings: Settings = DEFAULTS,
    *,
    rounds: int = ROUNDS,
    labels: Labels | None = None,
    progress: Progress = silent,
) -> Bootstrap:
    """Learn a model, with the reference's topology, from scans in any pose and unit.

    `scans` may read each as it is asked for; one that raises InputError is listed as failed.
    """
    check_count(len(scans))
    subjects = Lazy(len(scans), lambda index: _subject(scans[index]))
    base = _subject(reference) if reference else choose_reference(subjects, within(progress, 0, 0.05))
    firsts = _first_fits(base, subjects, settings, within(progress, 0.05, 0.2))
    return from_first_fits(base, firsts, settings, rounds, labels or {}, progress)


def bootstrap_packed(
    scans: Sequence[Subject],
    reference: Subject | None,
    settings: Settings,
    labels: Labels,
    name: str,
    progress: Progress = silent,
) -> tuple[PackedModel, int, list[str]]:
    """The model as a file keeps it, how many scans are in it, and remarks."""
    found = bootstrap(scans, reference, settings, labels=labels, progress=progress)
    return PackedModel.of(found.model, name), len(found.members), found.remarks([s.mesh.name for s in scans])


def check_count(scans: int) -> None:
    if not FEWEST <= scans <= MOST_SCANS:
        raise InputError(f"Bootstrapping needs {FEWEST} to {MOST_SCANS:,} scans; there are {scans:,}")


def first_solver(reference: Subject, settings: Settings) -> Solver:
    """Nothing is pinned, since the model is to learn how every part varies."""
    return solver_for(None, replace(reference, pin=None), settings)


def _subject(given: Mesh | Subject) -> Subject:
    return Subject(given) if isinstance(given, Mesh) else given


def _first_fits(
    reference: Subject, scans: Sequence[Subject], settings: Settings, progress: Progress
) -> list[Specimen | InputError]:
    """For each scan its specimen, or why it has none. Each scan is asked for once, on this thread."""
    solver = first_solver(reference, settings)

    def read() -> Iterator[Subject | InputError]:
        for index in range(len(scans)):
            progress("Warping", index / len(scans))
            try:
                yield scans[index]
            except InputError as error:
                yield error

    def fitted(subject: Subject | InputError) -> Specimen | InputError:
        if isinstance(subject, InputError):
            return subject
        try:
            target = Target.of(reference, subject)
            return Specimen.of(target, target.fitted_by(solver))
        except InputError as error:
            return error

    return list(in_threads(fitted, read()))


def from_first_fits(
    base: Subject,
    firsts: Sequence[Specimen | InputError],
    settings: Settings,
    rounds: int,
    labels: Labels,
    progress: Progress,
) -> Bootstrap:
    """The rounds of learning and refitting, which take the progress on from 0.2."""
    specimens = [each for each in firsts if isinstance(each, Specimen)]
    surface, slid = weld(base.mesh), list[float]()
    settled = False

    def everyone() -> list[Specimen | InputError]:
        latest = iter(specimens)
        return [next(latest) if isinstance(each, Specimen) else each for each in firsts]

    for done in range(rounds):
        inner = within(progress, 0.2 + 0.75 * done / rounds, 0.2 + 0.75 * (done + 1) / rounds)

        def titled(step: str, share: float, inner: Progress = inner, done: int = done) -> None:
            inner(f"Round {done + 1}: {step}", share)

        titled("Learning", 0)
        # Doubtful fits may teach for a round, since the reference alone may suit none of the scans well.
        teachers = _graded(specimens, "good")
        if 2 * len(teachers) < len(specimens) or len(teachers) < FEWEST:
            teachers = _graded(specimens, "good", "check")
        before, teachers = specimens, _enough(teachers, everyone())
        specimens = _next_fits(base, Group(base.mesh, teachers), before, settings, titled)
        slid.append(_sliding(before, specimens, surface))
        if settled := slid[-1] < SETTLED and all(each.refits for each in _graded(specimens, "good")):
            break
    progress("Learning", 0.95)
    group = Group(base.mesh, _enough(_graded(specimens, "good"), everyone()))
    model, members = with_components(group.guide(TUNING), group.collection), group.at_home()
    notes: tuple[str, ...] = ()
    if base.mesh.keys:
        model = with_keys(model, base.mesh)
    if base.landmarks:
        model = with_landmarks(model, base.mesh, base.landmarks)
    if labels and label_table(labels, [member.name for member in members])[0]:
        model = with_attributes(model, members, labels)
    elif labels:  # they have left with the bad fits; the model has not
        notes = ("Too few of the good fits have labels, so the model has no attributes",)
    return Bootstrap(model, base.mesh.name, list(map(_judged, everyone())), members, slid, settled, notes)


def _next_fits(
    reference: Subject, group: Group, specimens: Sequence[Specimen], settings: Settings, progress: Progress
) -> list[Specimen]:
    """Each scan fitted under shape components that have not seen it, and so cannot hold its sliding.

    A good fit is refined. Any other is made and judged anew.
    """
    mesh = reference.mesh
    good = [specimen.verdict.grade == "good" for specimen in specimens]
    # The first fits are too rough to teach the mean's fine detail, or the features' weights.
    taught = any(specimen.refits for specimen in specimens)
    fine = group.guide(FINE, ZOOM) if taught else replace(Model.from_mesh(mesh), tuning=FINE)
    usual = None if all(good) else group.guide(TUNING)
    results = list(specimens)
    for fold in range(FOLDS):
        some = range(fold, len(specimens), FOLDS)
        shape = group.shape_without(specimens[fold::FOLDS])

        def solver(refining: bool, shape: Components = shape) -> Solver:
            model, under = usual or fine, replace(settings, method="features", expressions=False)
            if refining:  # its verdict stands, so no way back is wanted
                model, under = fine, replace(under, keep_placement=True, two_way=False)
            model, zoom = replace(model, shape=shape), ZOOM if refining else 1
            return Solver(model, mesh, under, exclude=reference.exclude, carried=True, zoom=zoom)

        kinds = sorted({good[index] for index in some})
        solvers = dict(zip(kinds, in_threads(solver, kinds), strict=True))

        def again(index: int, solvers: dict[bool, Solver] = solvers) -> Specimen:
            specimen = specimens[index]
            fit = solvers[good[index]].fit(specimen.scan, specimen.markers)
            return specimen.refitted(fit) if good[index] else specimen.judged_again(fit)

        for place, (index, specimen) in enumerate(zip(some, in_threads(again, some), strict=True)):
            progress("Warping", (fold + (place + 1) / len(some)) / FOLDS)
            results[index] = specimen
    return results


def _sliding(before: Sequence[Specimen], after: Sequence[Specimen], surface: Surface) -> float:
    """How far the refined fits moved along the surface: the median over its area, in diameters."""
    moves = []
    for old, new in zip(before, after, strict=True):
        if new.refits > old.refits:
            fitted = surface.moved_to(new.vertices[surface.source])
            move = fitted.vertices - old.vertices[surface.source]
            along = np.sqrt(np.maximum(dot(move, move) - dot(move, fitted.normals) ** 2, 0))
            moves.append(weighted_median(along, surface.vertex_areas * new.seen[surface.source]))
    return float(np.mean(moves)) / surface.diameter if moves else np.inf


def _graded(specimens: Sequence[Specimen], *grades: str) -> list[Specimen]:
    return [each for each in specimens if each.verdict.grade in grades]


def _enough(members: list[Specimen], everyone: Sequence[Specimen | InputError]) -> list[Specimen]:
    if len(members) < FEWEST:
        faults = [
            str(each) if isinstance(each, InputError) else f"{each.name}: {each.verdict.reason}"
            for each in everyone
            if each not in members
        ]
        raise InputError(
            f"Only {len(members)} of the {len(everyone)} scans fit well, and a model needs {FEWEST}. "
            f"Try another reference, or markers. {'. '.join(faults[:3])}"
        )
    return members


def _judged(each: Specimen | InputError) -> Judged:
    if isinstance(each, InputError):
        return Judged("failed", str(each))
    return Judged(each.verdict.grade, each.verdict.reason, each.notes, each.verdict.severity)
