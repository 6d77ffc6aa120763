"""What a worker of `warp` does with each target."""

from argparse import Namespace
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ....core import InputError, Mesh, Solver
from ....core.arrays import Progress, silent
from ....core.formats.landmarks import write_landmarks
from ....core.formats.obj import ObjWriter
from ....core.formats.report import write_table
from ....core.geometry.landmarks import Markers
from ....core.transfer.colour_bake import BakedColour, bake_colour_file
from ....core.transfer.landmarks import landmarks_on_target
from ....core.views.fit_pictures import Photographer
from ....core.warp.fit import Fit
from ....core.warp.pairing import pair_markers
from ....core.warp.scan import Scan
from ....core.worker.messages import digest
from ...controls import BESIDE
from ...inputs import group_weights, reference_landmarks, solver_settings
from ..crew.protocol import Outcome, Task
from ..marker_files import marker_file
from . import version
from .ledger import Ledger
from .morphs import Morph
from .subjects import read_subject
from .warp_files import Outputs, model_and_reference


@dataclass(frozen=True)
class Work:
    """A target on its way."""

    source: Path
    stem: str
    key: str  # of everything that the result depends on
    scan: Scan
    markers: Markers | None
    notes: tuple[str, ...]


class Job:
    def __init__(self, options: Namespace, progress: Progress = silent) -> None:
        self._progress = progress
        self._options, self._ledger = options, Ledger(options.output)
        self._model, self._reference = model, reference = model_and_reference(options)
        self._markers = self._landmarks = None
        if pattern := options.target_markers:
            beside = pattern == BESIDE and options.reference and marker_file(pattern, options.reference)
            self._markers = reference_landmarks(options.markers or beside, reference, model, "--markers")
        if options.landmarks or options.landmark_format:
            self._landmarks = reference_landmarks(options.landmarks, reference, model, "--landmarks")
        self._groups = {name: group_weights(reference, vars(options)[name]) for name in ("exclude", "pin")}
        self._settings = solver_settings(vars(options))

    def set_up(self) -> None:
        self._solver = Solver(self._model, self._reference, self._settings, **self._groups)

    def read(self, task: Task) -> Work | Outcome:
        """A target is compared as it is read, which takes in its textures and any other file it names."""
        options, source, stem = self._options, task["target"], task["stem"]
        target = read_subject(source, marker_file(options.target_markers, source), options.target_exclude)
        key = digest((self._key, target, [path and path.name for path in Outputs.of(options, stem)])).hex()
        if outcome := self._ledger.finished(stem, key):
            return {**outcome, "skipped": True}
        markers, notes = None, ("No landmark file lies beside it.",) if self._markers else tuple[str, ...]()
        if self._markers and target.landmarks:
            markers, notes = pair_markers(self._markers, target.landmarks, self._reference, target.mesh)
        scan = Scan(target.mesh, target.exclude)
        _ = scan.unit_cloud  # made here, off the fit's thread
        return Work(source, stem, key, scan, markers, notes)

    def fit(self, work: Work | Outcome) -> tuple[Work, Fit] | Outcome:
        if isinstance(work, dict):
            return work
        return work, self._solver.fit(work.scan, work.markers, progress=self._progress)

    def write(self, fitted: tuple[Work, Fit] | Outcome) -> Outcome:
        if isinstance(fitted, dict):
            return fitted
        work, fit = fitted
        files, usable = Outputs.of(self._options, work.stem), fit.verdict.grade != "failed"
        colour, png, notes = self._colour(fit, work.scan.mesh)
        pictures = self._photographer.pictures(work.scan, fit)
        self._ledger.claim(work.stem, work.source, filter(None, files))
        if colour and png is not None and colour.uvs is None:
            self._writer.write(fit.vertices, files.result, png=png.tobytes())
        else:
            self._writer.write(fit.vertices, files.result, colours=colour.colours if colour else None)
        if files.morph and usable:
            Morph(work.stem, fit.shape - self._reference.vertices, colour, png).save(files.morph)
        if files.landmarks and self._landmarks and usable:
            marks, remark = landmarks_on_target(self._landmarks, fit.warp, fit.measures)
            write_landmarks(files.landmarks, marks, work.source.stem)
            notes += remark
        elif files.landmarks:
            files.landmarks.unlink(missing_ok=True)  # an earlier fit's would pass for this one's
        if files.measures:
            measures = {"vertex": list(range(len(fit.vertices)))}
            measures |= {name: values.tolist() for name, values in fit.measures.items()}
            rows = (dict(zip(measures, row, strict=True)) for row in zip(*measures.values(), strict=True))
            write_table(files.measures, list(measures), rows)
        row = {"verdict": fit.verdict.grade, "reason": fit.verdict.reason, "result": files.result.name}
        row["notes"] = " ".join((*work.notes, *notes, *fit.notes))
        outcome = {"row": {**fit.verdict.measures, **row}, "severity": fit.verdict.severity}
        outcome["pictures"] = pictures
        self._ledger.enter(work.stem, work.key, filter(None, files), outcome)
        return outcome

    @cached_property
    def _key(self) -> bytes:
        given = self._model, self._reference, self._markers, self._landmarks, self._groups
        return digest((version(), *given, self._settings, self._options.texture))

    @cached_property
    def _writer(self) -> ObjWriter:
        return ObjWriter(self._reference)

    @cached_property
    def _photographer(self) -> Photographer:
        return Photographer(self._reference)

    def _colour(
        self, fit: Fit, target: Mesh
    ) -> tuple[BakedColour | None, NDArray[np.uint8] | None, tuple[str, ...]]:
        """The colour, its image's file, and remarks. A shape is worth having without them."""
        if self._options.texture is None:
            return None, None, ()
        size, repack = self._options.texture or None, bool(self._options.morph)
        try:
            colour, png = bake_colour_file(
                self._reference, fit.vertices, target, fit.unseen, size=size, repack=repack, alpha=False
            )
        except InputError as error:
            return None, None, (f"{error}.",)
        if self._reference.uvs is not None and (png is None or colour.uvs is not None):
            return colour, png, ("The reference's UVs overlap or span tiles, so the OBJ has vertex colours.",)
        return colour, png, ()
