"""The grammar of `info`, `project`, `procrustes` and `import`."""

import argparse
from pathlib import Path

from ... import controls
from ...controls import HEAD
from .common import NewCommand, count, output
from .patterns import Files

_MODEL = f"A model file, or '{HEAD}' for the bundled one"


def add_commands(command: NewCommand) -> None:
    info = command("info", "Print a model's summary, and write a page of its statistics")
    info.add_argument("model", metavar="MODEL", help=_MODEL)
    info.add_argument("-o", "--output", type=Path, metavar="PAGE.html", help="The page to write")

    project = command("project", "Write the scores of meshes that are in correspondence with a model")
    project.add_argument("model", metavar="MODEL", help=_MODEL)
    project.add_argument(
        "meshes", action=Files, nargs="+", metavar="MESH", help="Mesh files, or folders of them"
    )

    procrustes = command("procrustes", "Do Procrustes analysis and PCA on landmark files or on meshes")
    add = procrustes.add_argument
    add(
        "files",
        action=Files,
        nargs="+",
        metavar="FILE",
        help="Landmark files or corresponded meshes, or a folder",
    )
    add("--page", type=Path, metavar="PAGE.html", help="Also write a page of the statistics")
    add("--keep-size", action="store_true", help=controls.KEEP_SIZE)
    add("--common", action="store_true", help=controls.COMMON)

    for parser in (project, procrustes):
        output(parser, "SCORES.csv", "The table to write, with a row for each shape")
        parser.add_argument("--normalised", action="store_true", help=controls.NORMALISED)
    for parser in (info, project, procrustes):
        purpose = "Active components: a count, as 20, or a share of the variance, as 0.95 (default: all)"
        parser.add_argument("--components", type=_amount, default=1.0, metavar="N", help=purpose)

    importing = command("import", "Convert a Statismo, Scalismo or Basel Face Model file")
    importing.add_argument("file", type=Path, metavar="FILE.h5", help="The HDF5 file")
    output(importing, "NAME.densecorr", "The model file to write")


def _amount(word: str) -> float:
    if not word.replace(".", "", 1).isdecimal() or word.isdecimal():
        return count(word)
    if not 0 < float(word) <= 1:
        raise argparse.ArgumentTypeError(f"{word} is neither a count nor a share above 0 and up to 1")
    return float(word)
