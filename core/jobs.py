"""Whole jobs with plain values in and out, as the worker runs them. Set-up is kept for the next call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from .arrays import Floats, Progress, silent, within
from .errors import InputError
from .formats.packed import PackedModel
from .geometry.landmarks import Landmarks
from .geometry.mesh import Mesh
from .warp.fit import Watch
from .warp.pairing import pair_markers
from .warp.scan import Scan
from .warp.settings import Settings
from .warp.solver import Solver
from .warp.verdict import Verdict
from .worker.messages import digest

Kept = TypeVar("Kept")


@dataclass(frozen=True, eq=False)
class Subject:
    """A mesh with what the user has marked on it."""

    mesh: Mesh
    landmarks: Landmarks | None = None
    exclude: Floats | None = None
    pin: Floats | None = None


@dataclass(frozen=True, eq=False)
class Fitted:
    """The plain values of a `Fit`."""

    vertices: Floats
    shape: Floats
    verdict: Verdict
    notes: tuple[str, ...]
    measures: dict[str, Floats]


class _Last(Generic[Kept]):
    """The last thing that was made, for as long as it is asked for with the same contents."""

    def __init__(self) -> None:
        self._kept: dict[bytes, Kept] = {}

    def made(self, contents: object, make: Callable[[], Kept]) -> Kept:
        if (key := digest(contents)) not in self._kept:
            self._kept.clear()
            self._kept[key] = make()
        return self._kept[key]


_solvers, _scans = _Last[Solver](), _Last[Scan]()


def solver_for(model: PackedModel | None, reference: Subject, settings: Settings) -> Solver:
    """Carrying a model onto the reference is the costly part, and outlasts a change of settings."""
    mesh, exclude, pin = reference.mesh, reference.exclude, reference.pin
    solver = _solvers.made(
        (model, mesh, exclude, pin),
        lambda: Solver(model.model if model else None, mesh, settings, exclude=exclude, pin=pin),
    )
    solver.settings = settings
    return solver


def fit_job(
    model: PackedModel | None,
    reference: Subject,
    target: Subject,
    settings: Settings,
    progress: Progress = silent,
    watch: Watch | None = None,
) -> Fitted:
    progress("Preparing", 0)
    markers, notes = None, tuple[str, ...]()
    if reference.landmarks and target.landmarks:
        try:
            markers, notes = pair_markers(reference.landmarks, target.landmarks, reference.mesh, target.mesh)
        except InputError as error:  # in a scene, markers may still be half placed
            notes = (f"No markers were used: {error}.",)
    solver = solver_for(model, reference, settings)
    scan = _scans.made((target.mesh, target.exclude), lambda: Scan(target.mesh, target.exclude))
    fit = solver.fit(scan, markers, progress=within(progress, 0.1, 1), watch=watch)
    return Fitted(fit.vertices, fit.shape, fit.verdict, notes + fit.notes, fit.measures)


def mean_job(model: PackedModel, progress: Progress = silent) -> Subject:
    """The model's own mesh and landmarks."""
    progress("Reading the model", 0)
    return Subject(model.model.mesh, model.model.landmarks)
