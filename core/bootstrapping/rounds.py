"""Fitting the whole group: first with the reference alone, and then with what the others have taught."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..arrays import dot, weighted_median
from ..errors import InputError
from ..geometry.surface import Surface
from ..jobs import Subject, Target, solver_for
from ..model.components import Components
from ..model.model import Model, Tuning
from ..progress import Progress
from ..threads import in_threads
from ..warp.settings import Settings
from ..warp.solver import Solver
from .group import Group
from .specimen import Specimen

FOLDS = 3
# Members are fitted with every length of the solver this many times smaller, which lets them slide less.
ZOOM = 1.8
FINE = Tuning(amplitudes=(0.008, 0.005, 0.003, 0.002), evidence=(230.0, 230.0, 1500.0))
# Calibrating on the model's own fits would reward their sliding, so its tuning is fixed.
TUNING = Tuning(evidence=(230.0, 500.0, 4000.0))


def first_fits(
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


def first_solver(reference: Subject, settings: Settings) -> Solver:
    """Nothing is pinned, since the model is to learn how every part varies."""
    return solver_for(None, replace(reference, pin=None), settings)


def next_fits(
    reference: Subject, group: Group, specimens: Sequence[Specimen], settings: Settings, progress: Progress
) -> list[Specimen]:
    """Each scan fitted under shape components that have not seen it, and so cannot hold its sliding.

    A good fit is refined. Any other is made and judged anew.
    """
    mesh = reference.mesh
    good = [specimen.verdict.grade == "good" for specimen in specimens]
    # The first fits are too rough to teach the mean's fine relief, or the features' weights.
    taught = any(specimen.refits for specimen in specimens)
    fine = group.guide(FINE, ZOOM) if taught else replace(Model.from_mesh(mesh), tuning=FINE)
    usual = None if all(good) else group.guide(TUNING)
    results = list(specimens)
    for fold in range(FOLDS):
        some = range(fold, len(specimens), FOLDS)
        shape = group.shape_without(specimens[fold::FOLDS])

        def solver(refining: bool, shape: Components = shape) -> Solver:
            model, under = usual or fine, replace(settings, method="features")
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


def sliding(before: Sequence[Specimen], after: Sequence[Specimen], surface: Surface) -> float:
    """How far the refined fits moved along the surface: the median over its area, in diameters."""
    moves = []
    for old, new in zip(before, after, strict=True):
        if new.refits > old.refits:
            fitted = surface.moved_to(new.vertices[surface.source])
            move = fitted.vertices - old.vertices[surface.source]
            along = np.sqrt(np.maximum(dot(move, move) - dot(move, fitted.normals) ** 2, 0))
            moves.append(weighted_median(along, surface.vertex_areas * new.seen[surface.source]))
    return float(np.mean(moves)) / surface.diameter if moves else np.inf
