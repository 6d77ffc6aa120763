"""The commands that make a model, or faces from one: `train`, `import`, `sample` and `fit`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ...core import InputError, Model, Morphable, Subject, import_model, load_model, read_labels, save_model
from ...core.formats.landmarks.coordinates import is_number, number_in
from ...core.formats.mesh_file import stated_space
from ...core.formats.messages import digest
from ...core.formats.obj import ObjWriter
from ...core.formats.table import write_rows, write_vertex_table
from ...core.jobs import train_model
from ...core.lazy import Lazy
from ...core.model.expressions import Attached, with_keys
from ...core.morphable.attributes import Labels, categories, checked_table
from ...core.morphable.morphable import ModelFit
from ...core.views.report import Entry
from ..controls import MODEL_SUFFIX
from ..files.batch import result_stems
from ..files.inputs import find_files, is_many, readable_files
from ..files.ledger import Ledger, kept_note
from ..files.outputs import Outputs
from ..files.read import model_path, read_mesh, reference_landmarks
from .arguments import FitCommand, ImportCommand, SampleCommand, TrainCommand
from .console import Console
from .report import Report, face_columns

MOST_SAMPLES = 100_000
_FIT_ENDINGS = (".model.obj", ".completed.obj", ".uncertainty.csv")


def train(command: TrainCommand, console: Console) -> int:
    if not is_many(command.collection):
        raise InputError(f"{command.collection}: cannot be read as a folder")
    paths = readable_files([command.collection], console.warn, "mesh")
    outputs = Outputs([*paths, command.labels, command.landmarks, command.keys], command.force)
    output = outputs.named(command.output, MODEL_SUFFIX)
    labels, marked = labels_in(command.labels, paths, console), None
    if command.landmarks:
        first = read_mesh(paths[0])
        marked = Subject(first, reference_landmarks(command.landmarks, first, None, "--landmarks"))
    members = Lazy(len(paths), lambda index: read_mesh(paths[index], groups=index == 0))
    keyed = read_mesh(command.keys or paths[0], as_reference=True)
    if command.keys and not (keyed.keys and keyed.has_polygons_of(members[0])):
        raise InputError(f"{command.keys}: it needs shape keys, and the polygons of {paths[0].name}")
    model = train_model(members, labels, marked, console.progress)
    if keyed.keys and keyed.has_polygons_of(model.mesh):
        model = with_keys(model, keyed)
        console.say(f"Expressions: {len(keyed.keys)}")
    if labels:
        console.say(f"Attributes: {', '.join(each.name for each in model.attributes)}")
    with output.writing() as path:
        save_model(model, path)
    console.say(f"Trained on {len(paths)} meshes of {len(model.mesh.vertices):,} vertices: {command.output}")
    return 0


def labels_in(table: Path | None, meshes: Sequence[Path], console: Console) -> Labels:
    """A table that is of no use for these meshes is refused before any work is done."""
    if table is None:
        return {}
    labels = read_labels(table)
    for note in checked_table(labels, [path.name for path in meshes])[1]:
        console.warn(note)
    return labels


def convert(command: ImportCommand, console: Console) -> int:
    output = Outputs([command.file], command.force).named(command.output, MODEL_SUFFIX)
    model = import_model(command.file)
    with output.writing() as path:
        save_model(model, path)
    parts = f"{len(model.shape)} shape and {len(model.colour)} colour components"
    parts += f", and {len(model.mesh.keys)} expressions," if model.mesh.keys else ""
    console.say(f"Imported {parts} on {len(model.mesh.vertices):,} vertices: {command.output}")
    return 0


def sample(command: SampleCommand, console: Console) -> int:
    if command.n > MOST_SAMPLES:
        raise InputError(f"{command.n:,} samples are more than the limit of {MOST_SAMPLES:,}")
    model, rng = load_model(model_path(command.model)), np.random.default_rng(command.seed)
    morphable, labels = Morphable(model, command.region), dict(_label(model, *each) for each in command.set)
    faces = [morphable.random(rng, command.spread, labels) for _ in range(command.n)]
    digits, table = max(3, len(str(command.n))), command.output / "samples.csv"
    paths = [command.output / f"sample{number:0{digits}}.obj" for number in range(1, command.n + 1)]
    expression = dict(_weight(model, *each) for each in command.expression)
    if command.teeth and not model.attachments:
        raise InputError(f"{command.model}: the model has no teeth")
    inside = Attached(model) if command.teeth else None
    teeth = {path: path.with_suffix(".teeth.obj") for path in paths if inside}
    origin = digest(
        (model, command.region, command.seed, command.spread, labels, command.caricature, expression)
    ).hex()
    output = Outputs([model_path(command.model)], command.force).derived(
        [table, *paths, *teeth.values()], origin
    )
    writer, rows = ObjWriter(model.mesh), list[dict[str, str | float]]()
    with output.writing():
        for path, drawn in zip(paths, faces, strict=True):
            console.progress(path.name, len(rows) / command.n)
            mesh = morphable.mesh(face := drawn.caricature(command.caricature))
            writer.write(mesh.vertices + model.mesh.expression(expression), path, colours=mesh.colours)
            if inside:
                vertices = inside.vertices(mesh.vertices - model.mesh.vertices, expression)
                ObjWriter(inside.mesh).write(vertices, teeth[path], colours=inside.mesh.colours)
            rows.append({"name": path.stem, **face_columns(model, face)})
        write_rows(table, rows)
    console.say(f"Samples: {command.n}. Their weights: {table}")
    return 0


def _weight(model: Model, name: str, word: str) -> tuple[str, float]:
    name = {each.casefold(): each for each in model.mesh.keys}.get(name.casefold(), name)
    model.mesh.expression({name: 0})  # refuses one that it lacks
    if not (is_number(word) and 0 <= (weight := number_in(f"--expression {name}", word, ".")) <= 1):
        raise InputError(f"--expression {name}: {word!r} is not a number from 0 to 1")
    return name, weight


def _label(model: Model, name: str, word: str) -> tuple[str, float]:
    """An attribute of two categories goes by its short name too, and takes either of them."""
    short = {categories(each.name)[0].casefold(): each.name for each in model.attributes}
    name = short.get(name.casefold(), name)
    words = categories(name)[1]
    if word.casefold() in words:
        return name, words[word.casefold()]
    if not is_number(word):
        raise InputError(f"--set {name}: {word!r} is not {' or '.join(['a number', *map(repr, words)])}")
    return name, number_in(f"--set {name}", word, ".")


def fit(command: FitCommand, console: Console) -> int:
    morphable = Morphable(load_model(model_path(command.model)), command.region)
    targets = find_files(command.targets, "mesh")
    outputs = Outputs([*targets, model_path(command.model)], command.force)
    ledger = Ledger(command.output, "fit", outputs.inputs)
    stems = result_stems(ledger, targets, outputs.inputs, _FIT_ENDINGS)
    outputs.results(ledger, {stem: _fit_files(command.output, stem) for stem in stems})
    report = Report(outputs, ledger, targets, stems, "fits")
    try:
        for index, (target, stem) in enumerate(zip(targets, stems, strict=True)):
            try:
                found = morphable.fit(read_mesh(target), console.progress)
                report.add(index, _written(morphable, found, command.caricature, ledger, stem, target), stem)
            except InputError as error:  # one bad scan must not cost the rest
                report.add(index, error, stem)
            report.announce(console, index)
    finally:
        report.write_tables()
    return report.conclude(console)


def _fit_files(folder: Path, stem: str) -> list[Path]:
    return [folder / f"{stem}{ending}" for ending in _FIT_ENDINGS]


def _written(
    morphable: Morphable, found: ModelFit, factor: float, ledger: Ledger, stem: str, source: Path
) -> Entry:
    writer, mesh, warped = ObjWriter(found.mesh), morphable.mesh(found.face.caricature(factor)), found.warped
    alone, completed, table = files = _fit_files(ledger.folder_for(warped.verdict.grade), stem)
    with ledger.replacing(stem, source, files) as kept:
        write = partial(writer.write, space=stated_space(source), kept=kept)
        write(found.pose(mesh.vertices), alone, colours=mesh.colours)
        write(found.completed.vertices, completed, colours=found.completed.colours)
        if table not in kept:
            write_vertex_table(table, {"uncertainty": found.uncertainty, "unseen": warped.unseen.astype(int)})
    measures = {
        "coverage": warped.verdict.measures["coverage"],
        "residual": found.residual,
        "uncertainty": float(np.median(found.uncertainty)),
        **face_columns(morphable.model, found.face),
    }
    entry = replace(Entry.of(warped.verdict, warped.notes, ledger.name_of(alone)), measures=measures)
    ledger.enter(stem, "", vars(entry))
    return entry.noting(kept_note(kept))
