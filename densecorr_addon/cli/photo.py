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
from ..files.inputs import find_files
from ..files.outputs import Outputs, distinct_stems
from ..files.photo import read_shot
from ..files.read import model_path, reference_landmarks
from ..files.session import save_scene, start_afresh
from ..photo.portrait import add_portrait, look_through
from ..runtime.steps import finish
from .arguments import PhotoCommand
from .console import Console
from .report import Report, face_columns


class Source(NamedTuple):
    """One image, and the OBJ that it gets."""

    image: Path
    landmarks: Path
    result: Path

    def beside(self, ending: str) -> Path:
        return self.result.with_name(f"{self.result.stem}.{ending}")


def run(command: PhotoCommand, console: Console) -> int:
    images, marks = find_files(command.images, "image"), find_files(command.landmarks, "landmark")
    sources = list(map(Source, images, marks, (command.output / f"{s}.obj" for s in distinct_stems(images))))
    people = [[each] for each in sources] if command.separate else [sources]
    report = Report(command.output, images)
    require_few(len(people[0]))
    files = [path for s in sources for path in (s.result, *texture_files(s.result), s.beside("fit.png"))]
    outputs = Outputs([*images, *marks, model_path(command.model), command.markers])
    outputs.derived([report.table, *files, *(own[0].beside("blend") for own in people)])
    model = _model(command)
    try:
        for person in people:
            for source, entry in zip(person, _person(model, person, console), strict=True):
                report.announce(console, report.add(len(report.entries), entry, source.result.stem))
    finally:  # an interrupted batch still reports what it finished
        report.write_table()
    return report.conclude(console, report.table)


def _model(command: PhotoCommand) -> PackedModel:
    packed = PackedModel.from_file(model_path(command.model))
    if command.markers:
        marks = reference_landmarks(command.markers, packed.model.mesh, None, "--markers")
        packed = PackedModel.of(replace(packed.model, landmarks=marks), packed.name)
    require_landmarks(packed.model, "Train it with --landmarks, or give --markers")
    return packed


def _person(model: PackedModel, sources: list[Source], console: Console) -> list[Entry]:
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
            _write_scene(model, portrait, sources[0].beside("blend"))
            entries |= _write(model, portrait, [source for source in sources if source not in entries])
    except Exception as error:  # whatever goes wrong with one person, the rest of the batch goes on
        entries = dict.fromkeys(sources, Entry("failed", failure_reason(error))) | entries
    return [entries[source] for source in sources]


def _write(model: PackedModel, portrait: Portrait, sources: list[Source]) -> dict[Source, Entry]:
    entries, writer, png = {}, ObjWriter(portrait.mesh), portrait.skin.png
    colours = None if png else portrait.skin.colours
    for source, view in zip(sources, portrait.views, strict=True):
        writer.write(portrait.mesh.vertices, source.result, colours=colours, png=png)
        with atomic(source.beside("fit.png")) as scratch:
            scratch.write_bytes(view.overlay)
        measures = {**view.verdict.measures, **face_columns(model.model, portrait.face)}
        entries[source] = replace(Entry.of(view.verdict, view.notes, source.result), measures=measures)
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
