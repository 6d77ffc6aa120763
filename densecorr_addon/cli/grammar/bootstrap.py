"""The grammar of `bootstrap`."""

import argparse
from pathlib import Path

from ... import controls
from .common import NewCommand, batch_options, count, fit_options, output, pattern_fault, target_markers


def add_commands(command: NewCommand) -> None:
    parser = command("bootstrap", "Learn a model from scans that are not in correspondence")
    parser.set_defaults(fault=_fault)
    add = parser.add_argument
    batch_options(parser, "SCAN")
    output(parser, "NAME.densecorr", "The model file to write")
    add(
        "--reference", type=Path, metavar="MESH", help="The model's topology (default: the best of the scans)"
    )
    add("--fits", type=Path, metavar="DIR", help="Also write an OBJ of each good fit, and the reports")
    add("--labels", type=Path, metavar="CSV", help="A row for each scan, whose columns become attributes")
    add("--rounds", type=count, metavar="N", help="The most rounds of refitting (default: 3)")
    add("--exclude", action="append", default=[], metavar="GROUP", help=controls.EXCLUDE)
    add("--target-exclude", action="append", default=[], metavar="GROUP", help=controls.TARGET_EXCLUDE)
    fit_options(parser)
    add = parser.add_argument_group("markers").add_argument
    add("--markers", "--landmarks", type=Path, metavar="FILE", help="On the reference; the model keeps them")
    target_markers(add)


def _fault(options: argparse.Namespace) -> str | None:
    if not options.reference and (options.markers or options.exclude):
        return "--markers and --exclude need --reference"
    return pattern_fault(options.target_markers, several=True)
