"""`densecorr procrustes`."""

from argparse import Namespace
from pathlib import Path

from ...core import InputError
from ...core.formats import landmarks
from ...core.statistics.jobs import Wishes, analyse_landmarks, analyse_meshes
from ...core.statistics.specimens import read_landmark_sets
from ..files.read import SUFFIXES, mesh_files
from .console import Console
from .findings import deliver, named_meshes, reserve
from .outputs import distinct_stems


def run(options: Namespace, console: Console) -> int:
    paths = [path for given in options.files for path in (_within(given) if given.is_dir() else [given])]
    reserve(options.output, (".csv",), paths)
    reserve(options.page, (".html", ".htm"), paths)
    title = options.page.stem if options.page else ""
    wishes = Wishes(options.components, options.normalised, not options.keep_size, options.common, title)
    if paths[0].suffix.lower() in SUFFIXES:
        found = analyse_meshes(named_meshes(paths), len(paths), wishes, console.progress)
    else:
        names = distinct_stems([path.with_stem(_specimen(path.stem)) for path in paths])
        sets = [
            each for path, name in zip(paths, names, strict=True) for each in read_landmark_sets(path, name)
        ]
        found = analyse_landmarks(sets, wishes, console.progress)
    deliver(found, options.output, options.page, console)
    return 0


def _specimen(stem: str) -> str:
    """Without what Slicer and `warp` add to a name."""
    return stem.removesuffix(".mrk").removesuffix(".landmarks") or stem


def _within(folder: Path) -> list[Path]:
    meshes = mesh_files(folder)
    marks = [path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() in landmarks.SUFFIXES]
    if bool(meshes) == bool(marks):
        held = "both meshes and" if meshes else "neither meshes nor"
        raise InputError(f"{folder}: holds {held} landmark files; name the files to analyse")
    return meshes or marks
