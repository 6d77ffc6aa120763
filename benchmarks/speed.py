"""Times every feature through Python, its operator and its command, at three sizes.

Each cell is a fresh process, and gives wall seconds / processor seconds / peak GB. A command is timed whole,
with its start, its files and any warp that it needs. Of Python and operators only the call is timed, with
its input in memory. The peak is always that of the whole process and its children.
"""

import argparse
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from measuring import COMMAND, measure
from speed_features import FEATURES, SIZES

INTERFACES = ("python", "operator", "command")
ENABLE = "import bpy, densecorr, measuring; measuring.timed(densecorr.register)"
STARTS = 5
FAILED = "failed"
HERE = Path(__file__).resolve().parent


def script(name: str, feature: str, count: int, folder: Path) -> list[str | Path]:
    return [sys.executable, HERE / f"speed_{name}.py", feature, str(count), folder]


def inputs(feature: str, count: int, cache: Path) -> Path:
    folder = cache / f"{feature}-{count}"
    if not (finished := folder / "finished").exists():
        folder.mkdir(parents=True, exist_ok=True)
        measure(script("data", feature, count, folder))
        finished.touch()
    return folder


def cell(feature: str, interface: str, count: int, folder: Path) -> str:
    if interface in FEATURES[feature].lacks:
        return "-"
    with TemporaryDirectory() as out:
        words = script(interface, feature, count, folder)
        if interface == "command":
            given = FEATURES[feature].command.split()
            words = [*COMMAND, *(word.format(data=folder, out=out, count=count) for word in given)]
        try:
            cost = measure(words)
        except RuntimeError as error:  # the other cells are still worth having
            print(error, file=sys.stderr)
            return FAILED
    return f"{cost.wall:.2f} / {cost.processor:.2f} / {cost.gigabytes:.2f}"


def starts() -> None:
    enable = (sys.executable, "-c", f"import sys; sys.path.append({str(HERE)!r}); {ENABLE}")
    print(f"| Start | Seconds, the median of {STARTS} | Limit |\n|---|---|---|")
    for label, words, limit in (
        ("Enabling the add-on", enable, 0.1),
        ("`densecorr --help`", (*COMMAND, "--help"), 0.3),
    ):
        print(f"| {label} | {median(measure(words).wall for _ in range(STARTS)):.3f} | {limit} |")
    print(flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", nargs="?", type=Path, help="A folder that keeps the generated inputs")
    for name, choices in (("feature", ("start", *FEATURES)), ("interface", INTERFACES), ("size", SIZES)):
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=choices, help="Only these")
    options = parser.parse_args()
    if "start" in options.feature:
        starts()
    if not (features := [name for name in options.feature if name in FEATURES]):
        return 0
    print("Wall seconds / processor seconds / peak GB:\n")
    print("| Feature | Size |", " | ".join(map(str.capitalize, options.interface)), "|")
    print("|---" * (2 + len(options.interface)) + "|")
    status = 0
    with TemporaryDirectory() as scratch:
        for feature in features:
            for size in options.size:
                count = FEATURES[feature].counts[SIZES.index(size)]
                folder = inputs(feature, count, (options.cache or Path(scratch)).resolve())
                cells = [cell(feature, interface, count, folder) for interface in options.interface]
                label = FEATURES[feature].size.format(count)
                print(f"| {feature.capitalize()} | {label} |", " | ".join(cells), "|", flush=True)
                status |= FAILED in cells
    return status


if __name__ == "__main__":
    sys.exit(main())
