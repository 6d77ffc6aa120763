"""The command line's grammar. Nothing heavy is imported here, so that `--help` is quick."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

from .. import controls


def parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="densecorr",
        description="Dense correspondence between a reference mesh and scans.",
        epilog="Exit status: 0 if no target failed, 1 if one did or an input was refused, 2 for wrong usage.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    demo = command("demo", "Train on generated heads, warp onto an unseen one, and render the morph")
    _output(demo, "DIR", "Folder for demo.blend and demo.png (default: %(default)s)", Path("densecorr-demo"))

    train = command("train", "Learn a model from meshes that are in correspondence")
    train.add_argument("collection", type=Path, metavar="COLLECTION_DIR", help="Three or more mesh files")
    _output(train, "NAME.densecorr", "The model file to write")

    warp = command("warp", "Fit the reference to each target")
    _warp_arguments(warp)

    options = parser.parse_args(words)
    if options.command == "warp" and (fault := _warp_fault(options)):
        warp.error(fault)
    return options


def _output(parser: argparse.ArgumentParser, kind: str, purpose: str, default: Path | None = None) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar=kind, help=purpose, default=default, required=not default
    )


def _warp_arguments(warp: argparse.ArgumentParser) -> None:
    add = warp.add_argument
    add("targets", nargs="+", type=Path, metavar="TARGET", help="OBJ, PLY, STL, glTF, FBX, USD or .blend")
    _output(warp, "DIR", "Folder for one OBJ a target, and report.csv")
    add("--model", help=f"A model file, or '{controls.HEAD}', which is the default without --reference")
    add("--reference", type=Path, metavar="MESH", help="The mesh to fit (default: the model's own)")
    add("--jobs", type=_count, default=1, metavar="N", help="Targets to fit at once (default: %(default)s)")
    add("--per-vertex", action="store_true", help="Also write each vertex's measures to STEM.vertices.csv")

    add = warp.add_argument_group("fit").add_argument
    for flag, slider in (("--stiffness", controls.STIFFNESS), ("--detail", controls.DETAIL)):
        purpose = f"{slider.purpose} ({slider.least:g} to {slider.most:g}, default: {slider.default:g})"
        add(flag, type=_within(slider), default=slider.default, metavar="X", help=purpose)
    add("--keep-placement", action="store_true", help=controls.KEEP_PLACEMENT)
    add("--two-way", action="store_true", help=controls.TWO_WAY)

    add = warp.add_argument_group("markers").add_argument
    add("--markers", type=Path, metavar="FILE", help="Landmarks on the reference (default: the model's own)")
    add("--target-markers", metavar="PATTERN", help="Landmarks on each target, as in '{dir}/{stem}.json'")

    add = warp.add_argument_group("vertex groups", "Each option may be repeated.").add_argument
    purposes = {
        "--exclude": controls.EXCLUDE,
        "--pin": controls.PIN,
        "--target-exclude": controls.TARGET_EXCLUDE,
    }
    for flag, purpose in purposes.items():
        add(flag, action="append", default=[], metavar="GROUP", help=purpose)


def _warp_fault(options: argparse.Namespace) -> str | None:
    pattern = options.target_markers
    if options.markers and not pattern:
        return "--markers needs --target-markers"
    if pattern and len(options.targets) > 1 and "{stem}" not in pattern and "{dir}" not in pattern:
        return "with several targets, --target-markers needs {stem} or {dir} to name a file for each"
    return None


def _count(word: str) -> int:
    if not word.isdecimal() or int(word) < 1:
        raise argparse.ArgumentTypeError(f"{word!r} is not a whole number of at least 1")
    return int(word)


def _within(slider: controls.Slider) -> Callable[[str], float]:
    def number(word: str) -> float:
        if not slider.least <= float(word) <= slider.most:
            raise argparse.ArgumentTypeError(f"{word} is not between {slider.least:g} and {slider.most:g}")
        return float(word)

    return number
