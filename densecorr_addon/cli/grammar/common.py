"""Arguments that several commands share."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from ... import controls

# Adds a command, given its name and purpose. Its parser's default `fault` may name a function that
# takes the parsed options and says what is wrong with them together.
NewCommand: TypeAlias = Callable[[str, str], argparse.ArgumentParser]


def output(parser: argparse.ArgumentParser, kind: str, purpose: str, default: Path | None = None) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar=kind, help=purpose, default=default, required=not default
    )


def fit_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("fit").add_argument
    for flag, slider in (("--stiffness", controls.STIFFNESS), ("--detail", controls.DETAIL)):
        purpose = f"{slider.purpose} ({slider.least:g} to {slider.most:g}, default: {slider.default:g})"
        add(flag, type=within(slider), default=slider.default, metavar="X", help=purpose)
    add("--keep-placement", action="store_true", help=controls.KEEP_PLACEMENT)
    add(
        "--method",
        choices=controls.METHODS,
        default="features",
        help="flow: optical flow on a cylinder, for heads",
    )
    add("--two-way", action="store_true", help=controls.TWO_WAY)


def batch_options(parser: argparse.ArgumentParser, kind: str) -> None:
    purpose = (
        "A mesh file (OBJ, PLY, STL, glTF, FBX, USD or .blend), a folder, or a pattern like 'a/**/*.ply'"
    )
    parser.add_argument("targets", nargs="+", type=Path, metavar=kind, help=purpose)
    add = parser.add_argument_group("workers").add_argument
    add("--jobs", type=count, metavar="N", help="Files to fit at once (default: one a core, within memory)")
    add("--scheduler", metavar="ADDRESS", help="Fit on the Dask cluster at this address")


def may_be_several(targets: list[Path]) -> bool:
    return len(targets) > 1 or os.path.isdir(targets[0]) or is_pattern(targets[0])  # noqa: PTH112


def is_pattern(word: Path) -> bool:
    return not os.path.lexists(word) and not set("*?[").isdisjoint(str(word))


def target_markers(add: Callable[..., object]) -> None:
    purpose = "Landmarks on each target, as in '{dir}/{stem}.json' (default: the file of its name beside it)"
    add("--target-markers", nargs="?", const=controls.BESIDE, metavar="PATTERN", help=purpose)


def pattern_fault(pattern: str | None, several: bool) -> str | None:
    if (
        pattern
        and several
        and pattern != controls.BESIDE
        and "{stem}" not in pattern
        and "{dir}" not in pattern
    ):
        return "with several targets, --target-markers needs {stem} or {dir} to name a file for each"
    return None


def count(word: str) -> int:
    if not word.isdecimal() or int(word) < 1:
        raise argparse.ArgumentTypeError(f"{word!r} is not a whole number of at least 1")
    return int(word)


def within(slider: controls.Slider) -> Callable[[str], float]:
    def number(word: str) -> float:
        if not slider.least <= float(word) <= slider.most:
            raise argparse.ArgumentTypeError(f"{word} is not between {slider.least:g} and {slider.most:g}")
        return float(word)

    return number
