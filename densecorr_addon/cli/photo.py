"""`densecorr photo`."""

from argparse import Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import bpy

from ...core import InputError
from ...core.formats.atomic import atomic
from ...core.formats.landmarks import read_landmarks
from ...core.formats.obj import ObjWriter, texture_files
from ...core.formats.packed import PackedModel
from ...core.formats.report import write_table
from ...core.photo.job import Portrait, photo_job, require_few, require_landmarks
from ...core.photo.shot import Shot
from ..files.photo import read_shot
from ..files.save import save_scene
from ..files.session import quiet
from ..inputs import model_path, reference_landmarks
from ..scene.photo import add_portrait, look_through
from ..steps import finish
from .batch import Row, failure_reason
from .console import Console
from .faces import face_columns
from .outputs import distinct_stems, prepare

_FIRST_COLUMNS = ("target", "verdict", "reason", "notes", "file", "result")


class Task(NamedTuple):
    image: Path
    landmarks: Path
    result: Path

    def beside(self, ending: str) -> Path:
        return self.result.with_name(f"{self.result.stem}.{ending}")

    def row(self, verdict: str, reason: str) -> Row:
        return {"target": self.result.stem, "verdict": verdict, "reason": reason, "file": str(self.image)}


def run(options: Namespace, console: Console) -> int:
    results = [options.output / f"{stem}.obj" for stem in distinct_stems(options.images)]
    tasks = list(map(Task, options.images, options.landmarks, results))
    people = [[task] for task in tasks] if options.separate else [tasks]
    require_few(len(people[0]))
    report = options.output / "report.csv"
    outputs = [path for t in tasks for path in (t.result, *texture_files(t.result), t.beside("fit.png"))]
    inputs = [*options.images, *options.landmarks, model_path(options.model), options.markers]
    prepare([report, *outputs, *(own[0].beside("blend") for own in people)], filter(None, inputs))
    model, rows = _model(options), list[Row]()
    try:
        for person in people:
            for row in _person(model, person, console):
                rows.append(row)
                console.say(f"[{len(rows)}/{len(tasks)}] {row['target']}: {row['verdict']}. {row['reason']}")
                if row.get("notes"):
                    console.say(f"  {row['notes']}")
    finally:  # an interrupted batch still reports what it finished
        if rows:
            write_table(report, list(dict.fromkeys([*_FIRST_COLUMNS, *(c for r in rows for c in r)])), rows)
    count = Counter(row["verdict"] for row in rows)
    console.say(f"{count['good']} good, {count['check']} to check, {count['failed']} failed: {report}")
    return 1 if count["failed"] else 0


def _model(options: Namespace) -> PackedModel:
    packed = PackedModel.from_file(model_path(options.model))
    if options.markers:
        marks = reference_landmarks(options.markers, packed.model.mesh, None, "--markers")
        packed = PackedModel.of(replace(packed.model, landmarks=marks), packed.name)
    require_landmarks(packed.model, "Train it with --landmarks, or give --markers")
    return packed


def _person(model: PackedModel, tasks: list[Task], console: Console) -> list[Row]:
    """A row for each task. An image that cannot be used is left out, and the others go on."""
    rows: dict[Task, Row] = {}
    shots: dict[Task, Shot] = {}
    for task in tasks:
        try:
            shots[task] = finish(read_shot(task.image, read_landmarks(task.landmarks)))
        except InputError as error:
            rows[task] = task.row("failed", str(error))
    try:
        portrait, refusals = photo_job(model, list(shots.values()), overlays=True, progress=console.progress)
        used = [task for task, refusal in zip(shots, refusals, strict=True) if not refusal]
        rows |= {task: task.row("failed", why) for task, why in zip(shots, refusals, strict=True) if why}
        shots.clear()
        if portrait:
            _write_scene(model, portrait, tasks[0].beside("blend"))
            rows |= _write(model, portrait, used)
    except Exception as error:  # whatever goes wrong with one person, the rest of the batch goes on
        rows = {task: task.row("failed", failure_reason(error)) for task in tasks} | rows
    return [rows[task] for task in tasks]


def _write(model: PackedModel, portrait: Portrait, tasks: list[Task]) -> dict[Task, Row]:
    rows, writer, skin = {}, ObjWriter(portrait.mesh), portrait.skin
    for task, view in zip(tasks, portrait.views, strict=True):
        colours = None if skin.png else skin.colours
        writer.write(portrait.mesh.vertices, task.result, colours=colours, png=skin.png)
        with atomic(task.beside("fit.png")) as scratch:
            scratch.write_bytes(view.overlay)
        rows[task] = {
            **task.row(view.verdict.grade, view.verdict.reason),
            "notes": " ".join(view.notes),
            "result": task.result.name,
            **view.verdict.measures,
            **face_columns(model.model, portrait.face),
        }
    return rows


def _write_scene(model: PackedModel, portrait: Portrait, path: Path) -> None:
    with quiet():
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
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
