"""Fitting the whole group: first with the reference alone, and then with what the others have taught."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Progress, dot, weighted_median
from ..errors import InputError
from ..geometry.surface import Surface
from ..jobs import Subject
from ..model.components import Components
from ..model.model import Model, Tuning
from ..threads import in_threads
from ..warp.fit import Fit
from ..warp.fitter import Fitter
from ..warp.pairing import pair_markers
from ..warp.scan import Scan
from ..warp.settings import Settings
from .group import Group
from .specimen import Specimen

FOLDS = 3
# Members are fitted with every length of the solver this many times smaller, which lets them slide less.
ZOOM = 1.8
FINE = Tuning(amplitudes=(0.008, 0.005, 0.003, 0.002), evidence=(230.0, 230.0, 1500.0))
# Calibrating on the model's own fits would reward their sliding, so its tuning is fixed.
TUNING = Tuning(evidence=(230.0, 500.0, 4000.0))


class FirstFitter:
    """Fits the reference alone."""

    def __init__(self, reference: Subject, settings: Settings) -> None:
        self._reference = reference
        self._fitter = Fitter(Model.from_mesh(reference.mesh), reference.mesh, settings, reference.exclude)

    def fit(self, subject: Subject) -> tuple[Specimen, Scan, Fit]:
        reference, markers, notes = self._reference, None, tuple[str, ...]()
        if reference.landmarks and subject.landmarks:
            markers, notes = pair_markers(
                reference.landmarks, subject.landmarks, reference.mesh, subject.mesh
            )
        scan = Scan(subject.mesh, subject.exclude)
        fit = self._fitter.fit(scan, markers)
        return Specimen.of(scan, markers, fit, notes), scan, fit


def first_fits(
    reference: Subject, scans: Sequence[Subject], settings: Settings, progress: Progress
) -> list[Specimen | InputError]:
    """For each scan its specimen, or why it has none. Each scan is asked for once, on this thread."""
    first = FirstFitter(reference, settings)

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
            return first.fit(subject)[0]
        except InputError as error:
            return error

    return list(in_threads(fitted, read()))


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
    fine = group.model(FINE, ZOOM) if taught else replace(Model.from_mesh(mesh), tuning=FINE)
    usual = None if all(good) else group.model(TUNING)
    results = list(specimens)
    for fold in range(FOLDS):
        some = range(fold, len(specimens), FOLDS)
        shape = group.shape_without(specimens[fold::FOLDS])

        def fitter(refining: bool, shape: Components = shape) -> Fitter:
            model = fine if refining else usual or fine
            under = replace(settings, keep_placement=refining or settings.keep_placement, method="features")
            return Fitter(
                replace(model, shape=shape), mesh, under, reference.exclude, zoom=ZOOM if refining else 1
            )

        kinds = sorted({good[index] for index in some})
        fitters = dict(zip(kinds, in_threads(fitter, kinds), strict=True))

        def again(index: int, fitters: dict[bool, Fitter] = fitters) -> Specimen:
            specimen = specimens[index]
            fit = fitters[good[index]].fit(specimen.scan, specimen.markers)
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
