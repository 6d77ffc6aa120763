"""`densecorr photo`."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import bpy

from ...core import InputError, read_landmarks
from ...core.errors import failure_reason
from ...core.formats.atomic import atomic
from ...core.formats.obj import ObjWriter, texture_files
from ...core.formats.packed import PackedModel
from ...core.photo.portrait import Portrait, portrait_of, require_few, require_landmarks
from ...core.photo.pose import Shot
from ...core.views.report import Entry
from ..files.batch import result_stems
from ..files.inputs import find_files, readable_files
from ..files.ledger import Ledger, kept_note
from ..files.outputs import Outputs
from ..files.photo import read_shot
from ..files.read import model_path, reference_landmarks
from ..files.session import save_scene, start_afresh
from ..photo.portrait import add_portrait, look_through
from ..runtime.steps import finish
from .arguments import PhotoCommand
from .console import Console
from .report import Report, face_columns


class Source(NamedTuple):
    """One image, and the stem of its files."""

    image: Path
    landmarks: Path
    stem: str

    def files(self, folder: Path) -> list[Path]:
        """The mesh, the picture of the fit, and the mesh's material and texture."""
        mesh = folder / f"{self.stem}.obj"
        return [mesh, folder / f"{self.stem}.fit.png", *texture_files(mesh)]

    def scene(self, folder: Path) -> Path:
        """Only one of a person's images gets it."""
        return folder / f"{self.stem}.blend"


def run(command: PhotoCommand, console: Console) -> int:
    images, marks = (
        find_files(command.images, "image"),
        readable_files(command.landmarks, console.warn, "landmark"),
    )
    outputs = Outputs([*images, *marks, model_path(command.model), command.markers], command.force)
    ledger = Ledger(command.output, "photo", outputs.inputs)
    stems = result_stems(ledger, images, outputs.inputs, (".obj", ".blend"))
    sources = list(map(Source, images, marks, stems))
    people = [[each] for each in sources] if command.separate else [sources]
    require_few(len(people[0]))
    outputs.results(ledger, {s.stem: [*s.files(command.output), s.scene(command.output)] for s in sources})
    report, model = Report(outputs, ledger, images, stems), _model(command)
    try:
        for person in people:
            for source, entry in zip(person, _person(model, person, ledger, console), strict=True):
                report.add(index := len(report.entries), entry, source.stem)
                report.announce(console, index)
    finally:  # an interrupted batch still reports what it finished
        report.write_tables()
    return report.conclude(console)


def _model(command: PhotoCommand) -> PackedModel:
    packed = PackedModel.from_file(model_path(command.model))
    if command.markers:
        marks = reference_landmarks(command.markers, packed.model.mesh, None, "--markers")
        packed = PackedModel.of(replace(packed.model, landmarks=marks), packed.name)
    require_landmarks(packed.model, "Train it with --landmarks, or give --markers")
    return packed


def _person(model: PackedModel, sources: list[Source], ledger: Ledger, console: Console) -> list[Entry]:
    """An entry for each source. An image that cannot be used is left out, and the others go on."""
    entries: dict[Source, Entry] = {}
    shots: dict[Source, Shot] = {}
    for source in sources:
        try:
            shots[source] = finish(read_shot(source.image, read_landmarks(source.landmarks)))
        except InputError as error:
            entries[source] = Entry("failed", str(error))
    try:
        portrait, refusals = portrait_of(
            model, list(shots.values()), overlays=True, progress=console.progress
        )
        entries |= {source: Entry("failed", why) for source, why in zip(shots, refusals, strict=True) if why}
        shots.clear()
        if portrait:
            entries |= _write(model, portrait, [each for each in sources if each not in entries], ledger)
    except Exception as error:  # whatever goes wrong with one person, the rest of the batch goes on
        entries = dict.fromkeys(sources, Entry("failed", failure_reason(error))) | entries
    return [entries[source] for source in sources]


def _write(
    model: PackedModel, portrait: Portrait, sources: list[Source], ledger: Ledger
) -> dict[Source, Entry]:
    """The scene goes with the first image whose fit has not failed, if there is one."""
    entries, writer, png = {}, ObjWriter(portrait.mesh), portrait.skin.png
    colours, views = None if png else portrait.skin.colours, dict(zip(sources, portrait.views, strict=True))
    leading = min(sources, key=lambda source: views[source].verdict.grade == "failed")
    for source, view in views.items():
        mesh, picture, *_ = files = source.files(folder := ledger.folder_for(view.verdict.grade))
        scenes = [source.scene(folder)] if source == leading else []
        with ledger.replacing(source.stem, source.image, files + scenes) as kept:
            writer.write(portrait.mesh.vertices, mesh, colours=colours, png=png, kept=kept)
            if picture not in kept:
                with atomic(picture) as scratch:
                    scratch.write_bytes(view.overlay)
            if scenes and scenes[0] not in kept:
                _write_scene(model, portrait, scenes[0])
        measures = {**view.verdict.measures, **face_columns(model.model, portrait.face)}
        entry = replace(Entry.of(view.verdict, view.notes, ledger.name_of(mesh)), measures=measures)
        ledger.enter(source.stem, "", vars(entry))
        entries[source] = entry.noting(kept_note(kept))
    return entries


def _write_scene(model: PackedModel, portrait: Portrait, path: Path) -> None:
    start_afresh()
    context: Any = bpy.context
    empty = context.scene
    _, scenes = finish(add_portrait(model, portrait, empty.collection))
    bpy.data.scenes.remove(empty)
    for screen in bpy.data.screens:
        for area in screen.areas:
            look_through(area)
    for window in context.window_manager.windows:
        window.scene = scenes[0]
    save_scene(path)
