"""The grammar of `sample` and `fit`."""

import argparse

from ... import controls
from .common import NewCommand, count, output, within
from .patterns import Files

_SPREAD = controls.Slider(1.0, 0.0, 10.0, "How widely the faces vary; at 1, as the model's members do")
_CARICATURE = controls.Slider(1.0, -10.0, 10.0, "Put each face this many times as far from the mean")


def add_commands(command: NewCommand) -> None:
    sample = command("sample", "Write random members of a model's class")
    _shared(sample, "Folder for the OBJ files, and samples.csv")
    add = sample.add_argument
    add("-n", type=count, default=10, metavar="N", help="How many (default: %(default)s)")
    add("--seed", type=_seed, default=0, help="The same seed gives the same faces (default: %(default)s)")
    add("--spread", type=within(_SPREAD), default=_SPREAD.default, metavar="X", help=_SPREAD.purpose)
    purpose = "Give every face this value of an attribute, as in age=60 or sex=male. May be repeated"
    add("--set", type=_setting, action="append", default=[], metavar="NAME=VALUE", help=purpose)

    fit = command("fit", "Fit the model alone to each scan, and complete what the scan lacks")
    _shared(fit, "Folder for two OBJs and the uncertainty of each scan, and fits.csv")
    fit.add_argument("targets", nargs="+", action=Files, metavar="SCAN", help="In any pose and unit")


def _shared(parser: argparse.ArgumentParser, results: str) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help=f"A model file, or '{controls.HEAD}'")
    output(parser, "DIR", results)
    purpose = "A vertex group of the model that varies by itself. May be repeated"
    add("--region", action="append", default=[], metavar="GROUP", help=purpose)
    add("--caricature", type=within(_CARICATURE), default=1.0, metavar="X", help=_CARICATURE.purpose)


def _seed(word: str) -> int:
    if not word.isdecimal():
        raise argparse.ArgumentTypeError(f"{word!r} is not a whole number of at least 0")
    return int(word)


def _setting(word: str) -> tuple[str, str]:
    name, _, value = word.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{word!r} is not of the form NAME=VALUE")
    return name, value
