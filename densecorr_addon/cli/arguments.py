"""The commands and their options. Each command is a typed class, from which its parser is made.

Nothing heavy is imported here, so that `--help` is quick.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar, dataclass_transform

from ...core import InputError, Settings
from ...core.warp.settings import DETAIL, METHODS, STIFFNESS, Range
from .. import controls
from ..controls import BESIDE, HEAD, LAYERS
from ..files.inputs import find_files, is_many, readable_files

_MODEL = f"A model file, or '{HEAD}' for the bundled one"
_SPREAD = Range(1.0, 0.0, 10.0, "How widely the faces vary; at 1, as the model's members do")
_CARICATURE = Range(1.0, -10.0, 10.0, "Put each face this many times as far from the mean")
_TEXTURE_SIZES = 16, 8192
_COMMANDS: dict[str, type["Command"]] = {}  # by name, in the order of this file


def option(purpose: str, metavar: str | None = None, *flags: str, group: str = "", **more: Any) -> Any:  # noqa: ANN401
    """A field that is filled from `--its-name`, or from `flags`; an empty flag makes it positional."""
    spec = {"help": purpose, **({"metavar": metavar} if metavar else {}), **more}
    return field(metadata={"flags": flags, "group": group, "spec": spec})


def positional(purpose: str, metavar: str, kind: type = Path, **more: Any) -> Any:  # noqa: ANN401
    return option(purpose, metavar, "", type=kind, **more)


path = partial(option, type=Path)
switch = partial(option, action="store_true")


def destination(purpose: str, metavar: str = "DIR", **more: Any) -> Any:  # noqa: ANN401
    return path(purpose, metavar, "-o", "--output", required="default" not in more, **more)


def repeated(purpose: str, metavar: str = "GROUP", **more: Any) -> Any:  # noqa: ANN401
    return option(f"{purpose}. May be repeated", metavar, action="append", default=[], **more)


def ranged(limits: Range, group: str = "") -> Any:  # noqa: ANN401
    def number(word: str) -> float:
        if not limits.least <= float(word) <= limits.most:
            raise argparse.ArgumentTypeError(f"{word} is not between {limits.least:g} and {limits.most:g}")
        return float(word)

    purpose = f"{limits.purpose} ({limits.least:g} to {limits.most:g}, default: {limits.default:g})"
    return option(purpose, "X", type=number, default=limits.default, group=group)


def _whole(word: str, least: int = 1) -> int:
    if not word.isdecimal() or int(word) < least:
        raise argparse.ArgumentTypeError(f"{word!r} is not a whole number of at least {least}")
    return int(word)


def _texture_size(word: str) -> int:
    least, most = _TEXTURE_SIZES
    if not word.isdecimal() or not least <= int(word) <= most:
        advice = "" if word.isdecimal() else "; name the targets before --texture"
        raise argparse.ArgumentTypeError(f"{word!r} is not a size from {least} to {most}{advice}")
    return int(word)


def _count_or_share(word: str) -> float:
    if not word.replace(".", "", 1).isdecimal() or word.isdecimal():
        return _whole(word)
    if not 0 < float(word) <= 1:
        raise argparse.ArgumentTypeError(f"{word} is neither a count nor a share above 0 and up to 1")
    return float(word)


def _assignment(word: str) -> tuple[str, str]:
    name, _, value = word.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{word!r} is not of the form NAME=VALUE")
    return name, value


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True)
class Command:
    """Each subclass is a frozen dataclass, whose docstring is its line of `--help`."""

    runs: ClassVar[str]  # the module and function that take it, with a console and, for a batch, a pool

    force: bool = switch(controls.REPLACE, group="outputs")

    def __init_subclass__(cls, runs: str = "") -> None:
        cls.runs = runs
        dataclass(frozen=True)(cls)
        if runs:
            _COMMANDS[cls.__name__.removesuffix("Command").lower()] = cls

    def fault(self) -> str | None:
        """What is wrong with its options together."""
        return None


class Fitting(Command):
    """A command that warps."""

    stiffness: float = ranged(STIFFNESS, "fit")
    detail: float = ranged(DETAIL, "fit")
    keep_placement: bool = switch(controls.KEEP_PLACEMENT, group="fit")
    method: str = option("flow: optical flow, for heads", choices=METHODS, default="features", group="fit")
    two_way: bool = switch(controls.TWO_WAY, group="fit")
    expressions: bool = option(
        "Do not solve for the reference's shape keys or the model's expressions",
        None,
        "--no-expressions",
        action="store_false",
        dest="expressions",
        group="fit",
    )

    @property
    def settings(self) -> Settings:
        return Settings.read(partial(getattr, self))


class Batch(Fitting):
    """A command that gives its scans to workers."""

    targets: list[Path] = positional(
        "A mesh file, a folder, or a pattern like 'a/**/*.ply'", "TARGET", nargs="+"
    )
    reference: Path | None = path("The mesh to fit (default: the model's own)", "MESH")
    jobs: int | None = option("Files to fit at once (default: one a core)", "N", type=_whole, group="workers")
    scheduler: str | None = option("Fit on the Dask cluster at this address", "ADDRESS", group="workers")
    target_markers: str | None = option(
        "Landmarks on each target, as in '{dir}/{stem}.json' (default: the file of its name beside it)",
        "PATTERN",
        nargs="?",
        const=BESIDE,
        group="markers",
    )
    exclude: list[str] = repeated(controls.EXCLUDE, group="vertex groups")
    target_exclude: list[str] = repeated(controls.TARGET_EXCLUDE, group="vertex groups")

    @property
    def workers(self) -> int | None:
        return self.jobs

    @property
    def several(self) -> bool:
        return len(self.targets) > 1 or is_many(self.targets[0])

    def fault(self) -> str | None:
        pattern = self.target_markers or BESIDE
        if self.several and pattern != BESIDE and "{stem}" not in pattern and "{dir}" not in pattern:
            return "with several targets, --target-markers needs {stem} or {dir} to name a file for each"
        return None


class DemoCommand(Command, runs="demo.run"):
    """Train on generated heads, warp onto an unseen one, and render the morph"""

    output: Path = destination("Folder for its files (default: %(default)s)", default=Path("densecorr-demo"))


class TrainCommand(Command, runs="models.train"):
    """Learn a model from meshes that are in correspondence"""

    collection: Path = positional("Three or more mesh files", "COLLECTION_DIR")
    output: Path = destination("The model file to write", "NAME.densecorr")
    labels: Path | None = path("A row for each mesh, whose columns become attributes", "CSV")
    landmarks: Path | None = path("Points on the first mesh by name, which the model keeps", "FILE")
    keys: Path | None = path(
        "A mesh like them whose shape keys become expressions (default: the first)", "MESH"
    )


class BootstrapCommand(Batch, runs="bootstrap.run"):
    """Learn a model from scans that are not in correspondence"""

    output: Path = destination("The model file to write", "NAME.densecorr")
    reference: Path | None = path("The model's topology (default: the best of the scans)", "MESH")
    fits: Path | None = path("Also write an OBJ of each good fit, and the reports", "DIR")
    labels: Path | None = path("A row for each scan, whose columns become attributes", "CSV")
    rounds: int | None = option("The most rounds of refitting (default: 3)", "N", type=_whole)
    markers: Path | None = path(
        "On the reference; the model keeps them", "FILE", "--markers", "--landmarks", group="markers"
    )

    @property
    def several(self) -> bool:
        return True

    def fault(self) -> str | None:
        if not self.reference and (self.markers or self.exclude):
            return "--markers and --exclude need --reference"
        return super().fault()


class WarpCommand(Batch, runs="warp.run"):
    """Fit the reference to each target"""

    output: Path = destination("Folder for one OBJ a target, report.csv and report.html")
    model: str | None = option(f"A model file, or '{HEAD}', which is the default without --reference")
    per_vertex: bool = switch("Also write each vertex's measures to STEM.vertices.csv")
    texture: int | None = option(
        "Bake each target's colour, into an image SIZE pixels wide (default: as sharp as the target)",
        "SIZE",
        nargs="?",
        const=0,
        type=_texture_size,
        group="morphs",
    )
    morph: Path | None = path(
        "Also write a .blend or .glb with a key for each target", "FILE", group="morphs"
    )
    keys: bool = switch("Also write each shape key as STEM.key.obj, in the reference's place", group="morphs")
    neutral: bool = switch(f"{controls.NEUTRAL}, in --keys and --morph", group="morphs")
    sequence: bool = switch(controls.SEQUENCE, group="takes")
    weights: bool = switch(
        "In --morph, animate the expressions' weights, and not a key a frame", group="takes"
    )
    markers: Path | None = path(
        "Landmarks on the reference (default: the model's own)", "FILE", group="markers"
    )
    landmarks: Path | None = path(
        "Landmarks on the reference, to find on each target", "FILE", group="landmarks"
    )
    landmark_format: str | None = option(
        "Of STEM.landmarks.* (default: csv). Without --landmarks, the model's own are found",
        choices=[key.lower() for key in controls.LANDMARK_FORMATS],
        group="landmarks",
    )
    pin: list[str] = repeated(controls.PIN, group="vertex groups")

    @property
    def workers(self) -> int | None:
        return 1 if self.sequence else self.jobs

    def fault(self) -> str | None:
        if self.morph and self.morph.suffix not in controls.SCENE_SUFFIXES:
            return "--morph needs a file name that ends in .blend or .glb"
        if self.sequence and (self.scheduler or (self.jobs or 1) > 1):
            return "a --sequence is fitted frame by frame, and so without --scheduler or more --jobs"
        if self.weights and not (self.sequence and self.morph and self.expressions):
            return "--weights needs --sequence and --morph, and does not go with --no-expressions"
        if self.neutral and not (self.keys or self.morph):
            return "--neutral needs --keys or --morph"
        if self.markers and not self.target_markers:
            return "--markers needs --target-markers"
        return super().fault()


class Rigging(Fitting):
    """A command that carries a rig across a warp."""

    rig: Path = positional("The file with the rigged mesh: .blend, glTF, FBX or USD", "RIG")
    target: Path = positional("OBJ, PLY, STL, glTF, FBX, USD or .blend", "TARGET")
    output: Path = destination("The .blend or .glb to write", "FILE")
    object: str | None = option(
        "The rig's mesh to fit (default: the largest of those with most keys)", "NAME"
    )
    model: str | None = option(f"A model file, or '{HEAD}' (default: none)")

    def fault(self) -> str | None:
        known = self.output.suffix in controls.SCENE_SUFFIXES
        return None if known else "the output must end in .blend or .glb"


class RefitCommand(Rigging, runs="rig.refit"):
    """Give a rig the shape of a target"""

    keep_expression: bool = switch(
        "Give the rig the target's expression too, and not the neutral face beneath"
    )
    key: list[Path] = repeated(
        "A scan of the same person, which becomes the key of its name", "SCAN", type=Path
    )


class TransferCommand(Rigging, runs="rig.transfer"):
    """Put a rig's shape keys, UV maps and weights on a target's own mesh"""

    skip: list[str] = repeated(f"Leave out one of {', '.join(LAYERS)}", "KIND", choices=LAYERS)


class OfFaces(Command):
    """A command that makes faces from a model."""

    model: str = positional(_MODEL, "MODEL", str)
    region: list[str] = repeated("A vertex group of the model that varies by itself")
    caricature: float = ranged(_CARICATURE)


class SampleCommand(OfFaces, runs="models.sample"):
    """Write random members of a model's class"""

    output: Path = destination("Folder for the OBJ files, and samples.csv")
    n: int = option("How many (default: %(default)s)", "N", "-n", type=_whole, default=10)
    seed: int = option("The same seed gives the same faces", type=partial(_whole, least=0), default=0)
    spread: float = ranged(_SPREAD)
    set: list[tuple[str, str]] = repeated(
        "An attribute, as in age=60 or sex=male", "NAME=VALUE", type=_assignment
    )
    expression: list[tuple[str, str]] = repeated(
        "A weight from 0 to 1, as in jawOpen=0.5", "NAME=WEIGHT", type=_assignment
    )
    teeth: bool = switch("Also write the model's teeth and tongue for each, as STEM.teeth.obj")


class FitCommand(OfFaces, runs="models.fit"):
    """Fit the model alone to each scan, and complete what the scan lacks"""

    targets: list[Path] = positional("In any pose and unit", "SCAN", nargs="+")
    output: Path = destination("Folder for two OBJs and the uncertainty of each scan, and fits.csv")


class PhotoCommand(Command, runs="photo.run"):
    """Make a textured head, a camera and a light from photographs of one person"""

    images: list[Path] = positional("JPEG, PNG, TIFF or WebP", "IMAGE", nargs="+")
    landmarks: list[Path] = path(
        "A file for each image, in the same order: 68 points as .pts or .ljson, or a table with names",
        "FILE",
        nargs="+",
        action="extend",
        required=True,
    )
    output: Path = destination("Folder for each image's OBJ, texture and picture, a .blend, and report.csv")
    model: str = option("A model file (default: the bundled head)", "M", default=HEAD)
    markers: Path | None = path("Points on the model's mean shape, in place of its own landmarks", "FILE")
    separate: bool = switch("The images show different people, who each get a head")

    def fault(self) -> str | None:
        try:
            images, files = (
                len(find_files(self.images, "image")),
                len(readable_files(self.landmarks, lambda _: None, "landmark")),
            )
        except InputError:  # no wrong usage, and the command itself says so
            return None
        return None if images == files else f"--landmarks needs a file for each image: {images}, not {files}"


class Analysing(Command):
    """A command of the statistics."""

    components: float = option(
        "Active components: a count, as 20, or a share of the variance, as 0.95 (default: all)",
        "N",
        type=_count_or_share,
        default=1.0,
    )


class InfoCommand(Analysing, runs="statistics.info"):
    """Print a model's summary, and write a page of its statistics"""

    model: str = positional(_MODEL, "MODEL", str)
    output: Path | None = destination("The page to write", "PAGE.html", default=None)


class Scoring(Analysing):
    """A command that writes scores."""

    output: Path = destination("The table to write, with a row for each shape", "SCORES.csv")
    normalised: bool = switch(controls.NORMALISED)


class ProjectCommand(Scoring, runs="statistics.project"):
    """Write the scores of meshes that are in correspondence with a model"""

    model: str = positional(_MODEL, "MODEL", str)
    meshes: list[Path] = positional("Mesh files, or folders of them", "MESH", nargs="+")


class ProcrustesCommand(Scoring, runs="statistics.procrustes"):
    """Do Procrustes analysis and PCA on landmark files or on meshes"""

    files: list[Path] = positional("Landmark files or corresponded meshes, or a folder", "FILE", nargs="+")
    page: Path | None = path("Also write a page of the statistics", "PAGE.html")
    keep_size: bool = switch(controls.KEEP_SIZE)
    common: bool = switch(controls.COMMON)


class ImportCommand(Command, runs="models.convert"):
    """Convert a Statismo, Scalismo or Basel Face Model file"""

    file: Path = positional("The HDF5 file", "FILE.h5")
    output: Path = destination("The model file to write", "NAME.densecorr")


def parse(words: Sequence[str]) -> Command:
    """Ends by SystemExit after `--help` or wrong usage."""
    parser = argparse.ArgumentParser(
        prog="densecorr",
        description="Dense correspondence between a reference mesh and scans.",
        epilog="Exit status: 0 if no target failed, 1 if one did or an input was refused, 2 for wrong usage.",
    )
    parsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, kind in _COMMANDS.items():
        purpose = kind.__doc__
        _add_options(parsers.add_parser(name, help=purpose, description=purpose, allow_abbrev=False), kind)
    values = vars(parser.parse_args(words))
    command = _COMMANDS[name := values.pop("command")](**values)
    if fault := command.fault():
        parsers.choices[name].error(fault)
    return command


def _add_options(parser: argparse.ArgumentParser, kind: type[Command]) -> None:
    titled = cache(parser.add_argument_group)
    for each in fields(kind):
        flags, group, spec = each.metadata.values()
        flags = [flag or each.name for flag in flags] or [f"--{each.name.replace('_', '-')}"]
        (titled(group) if group else parser).add_argument(*flags, **spec)
