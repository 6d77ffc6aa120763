"""The commands of the statistics: `info`, `project` and `procrustes`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...core import InputError, Mesh
from ...core.formats.packed import PackedModel
from ...core.formats.page import write_page
from ...core.statistics import analysis
from ...core.statistics.analysis import Analysis, AnalysisOptions
from ...core.statistics.distribution import printed
from ..files.inputs import MESH_SUFFIXES, readable_files
from ..files.outputs import Output, Outputs, distinct_stems
from ..files.read import model_path, read_mesh
from .arguments import InfoCommand, ProcrustesCommand, ProjectCommand
from .console import Console

_PAGES = (".html", ".htm")


def info(command: InfoCommand, console: Console) -> int:
    path = model_path(command.model)
    page = Outputs([path], command.force).named(command.output, *_PAGES) if command.output else None
    options = AnalysisOptions(command.components, title=path.stem if page else "")
    found = analysis.describe(PackedModel.from_file(path), options, console.progress)
    return _deliver(found, None, page, console)


def project(command: ProjectCommand, console: Console) -> int:
    model, paths = model_path(command.model), readable_files(command.meshes, console.warn, "mesh")
    table = Outputs([model, *paths], command.force).named(command.output, ".csv")
    options = AnalysisOptions(command.components, command.normalised)
    packed, meshes = PackedModel.from_file(model), _named_meshes(paths)
    found = analysis.project(packed, meshes, len(paths), options, console.progress)
    return _deliver(found, table, None, console)


def procrustes(command: ProcrustesCommand, console: Console) -> int:
    paths = readable_files(command.files, console.warn, "mesh", "landmark")
    if len(kinds := {path.suffix.lower() in MESH_SUFFIXES for path in paths}) > 1:
        raise InputError("There are both meshes and landmark files; name the files to analyse")
    outputs = Outputs(paths, command.force)
    table = outputs.named(command.output, ".csv")
    page = outputs.named(command.page, *_PAGES) if command.page else None
    scaling, title = not command.keep_size, page.path.stem if page else ""
    options = AnalysisOptions(command.components, command.normalised, scaling, command.common, title)
    if kinds == {True}:
        found = analysis.analyse_meshes(_named_meshes(paths), len(paths), options, console.progress)
    else:
        names = distinct_stems([path.with_stem(_specimen(path.stem)) for path in paths])
        sets = analysis.read_landmark_sets(paths, names)
        found = analysis.analyse_landmarks(sets, options, console.progress)
    return _deliver(found, table, page, console)


def _specimen(stem: str) -> str:
    """Without what Slicer and `warp` add to a name."""
    return stem.removesuffix(".mrk").removesuffix(".landmarks") or stem


def _named_meshes(paths: Sequence[Path]) -> Iterator[Mesh]:
    for path, stem in zip(paths, distinct_stems(paths), strict=True):
        yield replace(read_mesh(path), name=stem)


def _deliver(found: Analysis, table: Output | None, page: Output | None, console: Console) -> int:
    if found.facts:
        console.say(printed(found.facts))
    for note in found.notes:
        console.warn(note)
    if table and found.scores:
        with table.writing() as path:
            found.scores.write(path)
        console.say(f"Scores of {len(found.scores.names)} shapes: {path}")
    if page:
        with page.writing() as path:
            write_page(path, found.page)
        console.say(f"Page: {path}")
    return 0
