"""Warping and training as whole jobs, with arrays in and out, for the panel and the command line alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from .arrays import Floats
from .formats.messages import digest
from .formats.packed import PackedModel
from .geometry.landmarks import Landmarks, Markers
from .geometry.mesh import Mesh
from .model.expressions import Attached
from .model.model import Model
from .morphable.attributes import Labels, with_attributes
from .progress import Progress, silent, within
from .training.train import train
from .transfer.landmarks import with_landmarks
from .warp.fit import Fit, Watch
from .warp.motion.take import Take
from .warp.pairing import pair_markers
from .warp.scan import Scan
from .warp.settings import Settings
from .warp.solver import Solver
from .warp.verdict import Verdict

Kept = TypeVar("Kept")


@dataclass(frozen=True, eq=False)
class Subject:
    """A mesh with what the user has marked on it."""

    mesh: Mesh
    landmarks: Landmarks | None = None
    exclude: Floats | None = None
    pin: Floats | None = None


def solver_for(model: Model | None, reference: Subject, settings: Settings) -> Solver:
    return Solver(model, reference.mesh, settings, exclude=reference.exclude, pin=reference.pin)


@dataclass(frozen=True, eq=False)
class Target:
    """A subject that is ready to be fitted. Every interface comes this way, and so treats its input alike."""

    scan: Scan
    markers: Markers | None
    notes: tuple[str, ...]

    @classmethod
    def of(cls, reference: Subject, target: Subject, scan: Scan | None = None) -> "Target":
        """Markers that cannot be paired, or that lie far off their mesh, are refused."""
        markers, notes = None, tuple[str, ...]()
        if reference.landmarks and target.landmarks:
            markers, notes = pair_markers(reference.landmarks, target.landmarks, reference.mesh, target.mesh)
        return cls(scan or Scan(target.mesh, target.exclude), markers, notes)

    def fitted_by(
        self,
        solver: Solver,
        progress: Progress = silent,
        watch: Watch | None = None,
        take: Take | None = None,
    ) -> Fit:
        fit = solver.fit(self.scan, self.markers, progress=progress, watch=watch, take=take)
        return replace(fit, notes=self.notes + fit.notes)


@dataclass(frozen=True, eq=False)
class Fitted:
    """The plain values of a `Fit`."""

    vertices: Floats
    shape: Floats
    verdict: Verdict
    notes: tuple[str, ...]
    measures: dict[str, Floats]
    expression: dict[str, float]
    neutral: Floats
    neutral_vertices: Floats


class _Last(Generic[Kept]):
    """The last thing that was made, for as long as it is asked for with the same contents."""

    def __init__(self) -> None:
        self._kept: dict[bytes, Kept] = {}

    def made(self, contents: object, make: Callable[[], Kept]) -> Kept:
        if (key := digest(contents)) not in self._kept:
            self._kept.clear()
            self._kept[key] = make()
        return self._kept[key]


_solvers, _scans, _takes = _Last[Solver](), _Last[Scan](), _Last[Take]()


def kept_solver(model: PackedModel | None, reference: Subject, settings: Settings) -> Solver:
    """Carrying a model onto the reference is the costly part, and outlasts a change of settings."""
    contents = model, replace(reference, landmarks=None)
    solver = _solvers.made(contents, lambda: solver_for(model.model if model else None, reference, settings))
    solver.settings = settings
    return solver


def warp_target(
    model: PackedModel | None,
    reference: Subject,
    target: Subject,
    settings: Settings,
    take: str = "",
    progress: Progress = silent,
    watch: Watch | None = None,
) -> Fitted:
    """One target. The same again with one more marker finds the solver and the scan ready.

    Targets that come in turn with one name for their `take` are its frames.
    """
    progress("Preparing", 0)
    scan = _scans.made((target.mesh, target.exclude), lambda: Scan(target.mesh, target.exclude))
    prepared = Target.of(reference, target, scan)
    solver, frames = kept_solver(model, reference, settings), _takes.made(take, Take) if take else None
    fit = prepared.fitted_by(solver, within(progress, 0.1, 1), watch, frames)
    moving = dict(fit.expression), fit.neutral, fit.neutral_vertices
    return Fitted(fit.vertices, fit.shape, fit.verdict, fit.notes, fit.measures, *moving)


def expression_keys(
    model: PackedModel | None, reference: Subject, settings: Settings, progress: Progress = silent
) -> dict[str, Floats]:
    """The keys that a warp has the weights of, in the reference's coordinates."""
    progress("Carrying the expressions", 0)
    return kept_solver(model, reference, settings).keys


def train_model(
    members: Sequence[Mesh], labels: Labels, marked: Subject | None, progress: Progress = silent
) -> Model:
    """With attributes for the labels, and with the landmarks of a mesh that corresponds to the members."""
    model = train(members, within(progress, 0, 0.95), count=len(members))
    if marked and marked.landmarks:
        model = with_landmarks(model, marked.mesh, marked.landmarks)
    return with_attributes(model, members, labels) if labels else model


def train_packed(
    members: Sequence[Mesh], labels: Labels, marked: Subject | None, name: str, progress: Progress = silent
) -> PackedModel:
    return PackedModel.of(train_model(members, labels, marked, progress), name)


def model_mean(model: PackedModel, progress: Progress = silent) -> Subject:
    """The model's own mesh and landmarks."""
    progress("Reading the model", 0)
    return Subject(model.model.mesh, model.model.landmarks)


def model_attachments(model: PackedModel, progress: Progress = silent) -> Mesh | None:
    progress("Reading the model", 0)
    return Attached(model.model).mesh if model.model.attachments else None
