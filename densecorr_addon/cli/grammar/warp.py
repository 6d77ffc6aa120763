"""The grammar of `warp`."""

import argparse
from pathlib import Path

from ... import controls
from .common import (
    NewCommand,
    batch_options,
    fit_options,
    may_be_several,
    output,
    pattern_fault,
    target_markers,
)


def add_commands(command: NewCommand) -> None:
    warp = command("warp", "Fit the reference to each target")
    warp.set_defaults(fault=_fault)
    add = warp.add_argument
    batch_options(warp, "TARGET")
    output(warp, "DIR", "Folder for one OBJ a target, report.csv and report.html")
    add("--model", help=f"A model file, or '{controls.HEAD}', which is the default without --reference")
    add("--reference", type=Path, metavar="MESH", help="The mesh to fit (default: the model's own)")
    add("--per-vertex", action="store_true", help="Also write each vertex's measures to STEM.vertices.csv")

    add = warp.add_argument_group("morphs").add_argument
    purpose = "Bake each target's colour, into an image SIZE pixels wide (default: as sharp as the target)"
    add("--texture", nargs="?", const=0, type=_texture_size, metavar="SIZE", help=purpose)
    purpose = "Also write one .blend or .glb with an animated shape key for each target"
    add("--morph", type=Path, metavar="FILE", help=purpose)

    fit_options(warp)

    add = warp.add_argument_group("markers").add_argument
    add("--markers", type=Path, metavar="FILE", help="Landmarks on the reference (default: the model's own)")
    target_markers(add)

    add = warp.add_argument_group("landmarks on every target").add_argument
    add("--landmarks", type=Path, metavar="FILE", help="Landmarks on the reference, to find on each target")
    purpose = "Of STEM.landmarks.* (default: csv). Without --landmarks, the model's own are found"
    add("--landmark-format", choices=[key.lower() for key in controls.LANDMARK_FORMATS], help=purpose)

    add = warp.add_argument_group("vertex groups", "Each option may be repeated.").add_argument
    purposes = {
        "--exclude": controls.EXCLUDE,
        "--pin": controls.PIN,
        "--target-exclude": controls.TARGET_EXCLUDE,
    }
    for flag, purpose in purposes.items():
        add(flag, action="append", default=[], metavar="GROUP", help=purpose)


def _texture_size(word: str) -> int:
    if not word.isdecimal() or not 16 <= int(word) <= 8192:
        advice = "" if word.isdecimal() else "; name the targets before --texture"
        raise argparse.ArgumentTypeError(f"{word!r} is not a size from 16 to 8192{advice}")
    return int(word)


def _fault(options: argparse.Namespace) -> str | None:
    if options.morph and options.morph.suffix not in (".blend", ".glb"):
        return "--morph needs a file name that ends in .blend or .glb"
    pattern = options.target_markers
    if options.markers and not pattern:
        return "--markers needs --target-markers"
    return pattern_fault(pattern, may_be_several(options.targets))
