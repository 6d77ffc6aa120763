"""`densecorr warp`: what the command does with its words, and what a worker does with each target."""

from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...core import Fit, InputError, Mesh, Model, Subject, Take, load_model, write_landmarks
from ...core.formats.atomic import sweep
from ...core.formats.messages import digest, store, stored
from ...core.formats.obj import ObjWriter, texture_files
from ...core.formats.table import write_vertex_table
from ...core.jobs import Target, solver_for
from ...core.progress import Progress, silent
from ...core.transfer.colour_bake import BakedColour, bake_colour_file
from ...core.transfer.landmarks import landmarks_on_target
from ...core.views.report import Entry, Photographer
from .. import morph, version
from ..controls import BESIDE, HEAD, LANDMARK_FORMATS, SCENE_SUFFIXES
from ..files.batch import find_scans, note_scene, result_stems
from ..files.inputs import marker_file, marker_files
from ..files.ledger import Ledger, kept_note
from ..files.outputs import Output, Outputs
from ..files.read import model_path, read_mesh, read_subject, reference_landmarks
from ..runtime.pool import FileTask, Job, Pool
from ..runtime.steps import Call, Steps
from .arguments import WarpCommand
from .console import Console
from .report import Report

_Baked: TypeAlias = tuple[BakedColour | None, NDArray[np.uint8] | None, tuple[str, ...]]


class Files(NamedTuple):
    """Of one target. What the options do not ask for is None."""

    result: Path
    measures: Path | None
    landmarks: Path | None
    morph: Path | None  # its part in `--morph`, which outlasts its worker and its run
    key: Path | None
    material: Path | None = None
    image: Path | None = None

    @classmethod
    def of(cls, command: WarpCommand, stem: str, verdict: str = "good") -> "Files":
        ledger, suffix = (
            Ledger(command.output),
            LANDMARK_FORMATS[(command.landmark_format or "csv").upper()][0],
        )
        folder, usable = ledger.folder_for(verdict), verdict != "failed"
        marked = usable and (command.landmarks or command.landmark_format)
        return cls(
            result := folder / f"{stem}.obj",
            folder / f"{stem}.vertices.csv" if command.per_vertex else None,
            folder / f"{stem}.landmarks{suffix}" if marked else None,
            ledger.file(stem, ".morph") if usable and command.morph else None,
            folder / f"{stem}.key.obj" if command.keys else None,
            *(() if command.texture is None else texture_files(result)),
        )

    @property
    def paths(self) -> list[Path]:
        return list(filter(None, self))


def run(command: WarpCommand, console: Console, pool: Pool) -> int:
    command = command if command.reference else replace(command, model=command.model or HEAD)
    targets = find_scans(command.targets, Ledger(command.output), console.warn, command.sequence)
    outputs = Outputs(_inputs(command, targets), command.force)
    ledger = Ledger(command.output, inputs=outputs.inputs)
    scene = command.morph and outputs.named(command.morph, *SCENE_SUFFIXES)
    stems = result_stems(ledger, targets, outputs.inputs)
    outputs.results(ledger, {stem: Files.of(command, stem).paths for stem in stems})
    report = Report(outputs, ledger, targets, stems, paged=True)
    job = Job(Call(Warper, (command,)), Call(Warper.set_up))
    tasks = [FileTask(pair[0], Call(Warper.warp, pair)) for pair in zip(targets, stems, strict=True)]
    try:
        with closing(pool):
            for index, outcome in pool.run(job, tasks):
                entry, skipped = (outcome, False) if isinstance(outcome, InputError) else outcome
                report.add(index, entry)
                report.announce(console, index, " (unchanged, skipped)" if skipped else "")
    finally:
        report.write("Warp report", command)
        ledger.sweep()
    if scene:
        usable = {
            stem: index + 1 for index, stem in enumerate(stems) if report.entries[index].verdict != "failed"
        }
        _write_morph(command, scene, usable, len(stems), console)
    return report.conclude(console)


def _inputs(command: WarpCommand, targets: list[Path]) -> list[Path | None]:
    meshes = [*targets, *filter(None, [command.reference])]
    model = model_path(command.model) if command.model else None
    return [*meshes, *marker_files(command.target_markers, meshes), model, command.markers, command.landmarks]


def _model_and_reference(command: WarpCommand) -> tuple[Model | None, Mesh]:
    model = load_model(model_path(command.model)) if command.model else None
    if command.reference:
        groups = bool(command.exclude or command.pin)
        return model, read_mesh(command.reference, groups=groups, as_reference=True)
    assert model
    return model, model.mesh


def _write_morph(
    command: WarpCommand, scene: Output, stems: dict[str, int], targets: int, console: Console
) -> None:
    """`stems` have their frames."""
    if not stems:
        console.warn(f"Every target failed, so {scene.path} was not written")
        scene.withdraw()
        return
    ledger = Ledger(command.output)
    morphs = [morph.export.Morph(stem, *stored(ledger.file(stem, ".morph"))) for stem in stems]
    if command.sequence:
        morphs = [each._replace(frame=stems[each.name]) for each in morphs]
    model, reference = _model_and_reference(command)
    keys = solver_for(model, Subject(reference), command.settings).keys if command.weights else {}
    with scene.writing() as path:
        for remark in morph.export.write(path, reference, command.reference, morphs, keys):
            console.say(remark)
    note_scene(ledger, path)
    sweep(path.parent)
    console.say(
        f"Wrote {path}, with {len(morphs)} of {targets} targets as {'weights' if keys else 'shape keys'}"
    )


class Warper:
    """A worker's part. Each `yield` passes the work on from reading to fitting, and from there to writing."""

    def __init__(self, command: WarpCommand) -> None:
        self._command = command
        model, mesh = _model_and_reference(command)
        self._model, self._take = model, Take() if command.sequence else None
        if command.weights and not (mesh.keys or (model and model.mesh.keys)):
            raise InputError(f"--weights needs shape keys on {mesh.name}, or a --model with expressions")
        markers = self._wanted = None
        if pattern := command.target_markers:
            beside = (
                marker_file(BESIDE, command.reference) if pattern == BESIDE and command.reference else None
            )
            markers = reference_landmarks(command.markers or beside, mesh, model, "--markers")
        if command.landmarks or command.landmark_format:
            self._wanted = reference_landmarks(command.landmarks, mesh, model, "--landmarks")
        self._reference = Subject(mesh, markers, mesh.union(command.exclude), mesh.union(command.pin))

    def set_up(self, progress: Progress = silent) -> Steps[None]:
        yield None
        self._solver = solver_for(self._model, self._reference, self._command.settings)

    def warp(self, source: Path, stem: str, progress: Progress = silent) -> Steps[tuple[Entry, bool]]:
        """With whether it was skipped. A target is compared as read, so with any file that it names."""
        command = self._command
        ledger = Ledger(command.output, inputs=_inputs(command, [source]))
        subject = read_subject(source, marker_file(command.target_markers, source), command.target_exclude)
        basis = digest((self._basis, subject)).hex()
        names = [path.name for path in Files.of(command, stem).paths]
        key = digest((basis, self._wanted, command.texture, names, command.neutral, command.sequence)).hex()
        # A frame starts from the one before, so a take is always fitted whole.
        if not command.sequence and (remembered := ledger.finished(stem, key)):
            return Entry(**remembered).noting(kept_note(ledger.edited(stem))), True
        target = Target.of(self._reference, subject)
        if self._reference.landmarks and not subject.landmarks:
            target = replace(target, notes=("No landmark file lies beside it.",))
        _ = target.scan.unit_cloud  # made here, off the fit's thread
        yield None
        fit = target.fitted_by(self._solver, progress, take=self._take)
        yield None
        baked, pictures = self._colour(fit, subject.mesh), self._photographer.pictures(target.scan, fit)
        files = Files.of(command, stem, fit.verdict.grade)
        with ledger.replacing(stem, source, files.paths, basis) as kept:
            notes = (*fit.notes, *self._write(files, kept, source.stem, subject.mesh.space, fit, baked))
        entry = replace(Entry.of(fit.verdict, notes, ledger.name_of(files.result)), pictures=pictures)
        if command.keys or command.sequence:
            weights = {f"weight {name}": weight for name, weight in fit.expression.items()}
            entry = replace(entry, measures={**entry.measures, **weights})
        ledger.enter(stem, key, vars(entry))
        return entry.noting(kept_note(kept)), False

    def _write(
        self, files: Files, kept: list[Path], name: str, space: str, fit: Fit, baked: _Baked
    ) -> tuple[str, ...]:
        """Returns the notes on the colour and on the landmarks."""
        colour, png, notes = baked
        if colour and png is not None and colour.uvs is None:
            self._writer.write(fit.vertices, files.result, png=png.tobytes(), space=space, kept=kept)
        else:
            colours = colour.colours if colour else None
            self._writer.write(fit.vertices, files.result, colours=colours, space=space, kept=kept)
        shape = fit.neutral if self._command.neutral else fit.shape
        if files.key:
            self._writer.write(shape, files.key, space=self._reference.mesh.space, kept=kept)
        if files.morph:
            store(files.morph, (shape - self._reference.mesh.vertices, colour, png, dict(fit.expression)))
        if files.landmarks and self._wanted and files.landmarks not in kept:
            marks, remarks = landmarks_on_target(self._wanted, fit.warp, fit.measures)
            write_landmarks(files.landmarks, marks, name, space)
            notes += remarks
        if files.measures and files.measures not in kept:
            write_vertex_table(files.measures, fit.measures)
        return notes

    def _colour(self, fit: Fit, target: Mesh) -> _Baked:
        """The colour, its image's file, and remarks. A shape is worth having without them."""
        if self._command.texture is None:
            return None, None, ()
        mesh, size, repack = self._reference.mesh, self._command.texture or None, bool(self._command.morph)
        try:
            colour, png = bake_colour_file(
                mesh, fit.vertices, target, fit.unseen, size=size, repack=repack, alpha=False
            )
        except InputError as error:
            return None, None, (f"{error}.",)
        if mesh.uvs is not None and (png is None or colour.uvs is not None):
            return colour, png, ("The reference's UVs overlap or span tiles, so the OBJ has vertex colours.",)
        return colour, png, ()

    @cached_property
    def _basis(self) -> bytes:
        """All that bears on a fit, but for its target."""
        return digest((version(), self._model, self._reference, self._command.settings))

    @cached_property
    def _writer(self) -> ObjWriter:
        return ObjWriter(self._reference.mesh)

    @cached_property
    def _photographer(self) -> Photographer:
        return Photographer(self._reference.mesh)
