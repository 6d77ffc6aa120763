"""Many targets through one solver. Files are read on the main thread while other threads fit."""

import threading
from argparse import Namespace
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...core import InputError, Mesh, Solver
from ...core.arrays import Floats, Progress
from ...core.formats.landmarks import read_landmarks, write_landmarks
from ...core.formats.obj import ObjWriter
from ...core.formats.report import write_table
from ...core.transfer.colour_bake import BakedColour, bake_colour_file
from ...core.transfer.landmarks import landmarks_on_target
from ...core.warp.fit import Fit
from ...core.warp.pairing import pair_markers
from ..controls import BESIDE, HEAD
from ..files.read import read_mesh
from ..inputs import group_weights, named_model, reference_landmarks, solver_settings
from .marker_files import marker_file

Row: TypeAlias = dict[str, str | float]


class Task(NamedTuple):
    target: Path
    markers: Path | None
    result: Path
    measures: Path | None
    landmarks: Path | None


class Morph(NamedTuple):
    name: str
    offsets: Floats
    colour: BakedColour | None
    png: NDArray[np.uint8] | None


class Batch:
    def __init__(self, options: Namespace, progress: Progress) -> None:
        self._options, self._progress = options, progress
        self._stopped = threading.Event()
        model_name = options.model or (None if options.reference else HEAD)
        model = named_model(model_name) if model_name else None
        own = None
        if options.reference:
            own = read_mesh(options.reference, groups=bool(options.exclude or options.pin), as_reference=True)
        reference = own or model.mesh  # type: ignore[union-attr]  # without a reference there is a model
        if pattern := options.target_markers:
            beside = pattern == BESIDE and options.reference and marker_file(pattern, options.reference)
            self._markers = reference_landmarks(options.markers or beside, reference, model, "--markers")
        if options.landmarks or options.landmark_format:
            self._landmarks = reference_landmarks(options.landmarks, reference, model, "--landmarks")
        exclude, pin = group_weights(reference, options.exclude), group_weights(reference, options.pin)
        self._solver = Solver(model, own, solver_settings(vars(options)), exclude=exclude, pin=pin)
        self.reference = self._solver.reference
        self.morphs: dict[Task, Morph] = {}  # under --morph, of the targets that did not fail
        self._writer = ObjWriter(self.reference)

    def fit_all(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Row]]:
        """Each task's row of the report, as it finishes. One more target than there are jobs is in memory."""
        running: dict[Future[Row], Task] = {}

        def finishing(until: int) -> Iterator[tuple[Task, Row]]:
            while len(running) > until:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    task, error = running.pop(future), future.exception()
                    yield task, _failure(task, error) if error else future.result()

        pool = ThreadPoolExecutor(self._options.jobs)
        try:
            for task in tasks:
                try:
                    target = read_mesh(task.target, groups=bool(self._options.target_exclude))
                except Exception as error:
                    yield task, _failure(task, error)
                    continue
                running[pool.submit(self._fit, task, target)] = task
                yield from finishing(until=self._options.jobs)
            yield from finishing(until=0)
        finally:
            self._stopped.set()
            pool.shutdown(cancel_futures=True)

    def _fit(self, task: Task, target: Mesh) -> Row:
        def progress(step: str, done: float) -> None:
            if self._stopped.is_set():
                raise CancelledError
            self._progress(f"{task.target.name}: {step}", done)

        markers = None
        notes: tuple[str, ...] = ()
        if task.markers:
            on_target = read_landmarks(task.markers, target)
            markers, notes = pair_markers(self._markers, on_target, self._solver.reference, target)
        elif self._options.target_markers:
            notes = ("No landmark file lies beside it.",)
        exclude = group_weights(target, self._options.target_exclude)
        fit = self._solver.fit(target, markers, exclude=exclude, progress=progress)
        colour = png = None
        if self._options.texture is not None:
            colour, png, remark = self._colour(fit, target, progress)
            notes += remark
        progress("Writing", 1.0)
        if colour and png is not None and colour.uvs is None:
            self._writer.write(fit.vertices, task.result, png=png.tobytes())
        else:
            self._writer.write(fit.vertices, task.result, colours=colour.colours if colour else None)
        if self._options.morph and fit.verdict.grade != "failed":
            self.morphs[task] = Morph(task.result.stem, fit.shape - self.reference.vertices, colour, png)
        if task.landmarks and fit.verdict.grade != "failed":
            marks, remark = landmarks_on_target(self._landmarks, fit.warp, fit.measures)
            write_landmarks(task.landmarks, marks, task.target.stem)
            notes += remark
        if task.measures:
            measures = {"vertex": list(range(len(fit.vertices)))}
            measures |= {name: values.tolist() for name, values in fit.measures.items()}
            rows = (dict(zip(measures, row, strict=True)) for row in zip(*measures.values(), strict=True))
            write_table(task.measures, list(measures), rows)
        row = _row(task, fit.verdict.grade, fit.verdict.reason)
        return {
            **fit.verdict.measures,
            **row,
            "notes": " ".join((*notes, *fit.notes)),
            "result": task.result.name,
        }

    def _colour(
        self, fit: Fit, target: Mesh, progress: Progress
    ) -> tuple[BakedColour | None, NDArray[np.uint8] | None, tuple[str, ...]]:
        """The colour, its image's file, and remarks. A shape is worth having without them."""
        size, repack = self._options.texture or None, bool(self._options.morph)
        try:
            colour, png = bake_colour_file(
                self.reference,
                fit.vertices,
                target,
                fit.unseen,
                size=size,
                repack=repack,
                alpha=False,
                progress=progress,
            )
        except InputError as error:
            return None, None, (f"{error}.",)
        if self.reference.uvs is not None and (png is None or colour.uvs is not None):
            return colour, png, ("The reference's UVs overlap or span tiles, so the OBJ has vertex colours.",)
        return colour, png, ()


def _row(task: Task, verdict: str, reason: str) -> Row:
    return {"target": task.target.stem, "verdict": verdict, "reason": reason, "file": str(task.target)}


def _failure(task: Task, error: BaseException) -> Row:
    """Whatever goes wrong with one target, the rest of the batch goes on."""
    return _row(task, "failed", failure_reason(error))


def failure_reason(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"unexpected {type(error).__name__}: {error}"
