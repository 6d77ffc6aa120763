"""What speed.py times. speed_data, speed_python and speed_operator have a function for each feature."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

SIZES = ("small", "usual", "large")
SCANS, KEYS = 3, 20  # to bootstrap from, and in a rig

Work = Callable[[], object]


class Feature(NamedTuple):
    size: str
    counts: tuple[int, int, int]
    command: str
    lacks: tuple[str, ...] = ()


FEATURES = {
    "train": Feature("{} heads", (3, 10, 100), "train {data}/heads -o {out}/m.densecorr"),
    "warp": Feature("A scan of {:,} vertices", (5_000, 50_000, 500_000), "warp {data}/scan.ply -o {out}"),
    "bake": Feature(
        "A key on {:,} vertices",
        (1_200, 12_000, 120_000),
        "warp --reference {data}/reference.ply {data}/scan.ply -o {out} --morph {out}/morph.blend",
        lacks=("python",),  # a fit holds its shape already
    ),
    "refit": Feature(
        f"{KEYS} keys on {{:,}} vertices",
        (1_200, 12_000, 120_000),
        "refit {data}/rig.blend {data}/scan.ply -o {out}/rig.blend",
    ),
    "texture": Feature(
        "{} pixels square", (512, 2048, 8192), "warp {data}/scan.obj -o {out} --texture {count}"
    ),
    "bootstrap": Feature(
        f"{SCANS} scans of {{:,}} vertices",
        (5_000, 50_000, 500_000),
        "bootstrap {data}/scans --reference {data}/reference.ply -o {out}/m.densecorr",
    ),
    "sliders": Feature("{} random faces", (2, 20, 200), "sample head -n {count} -o {out}"),
    "photo": Feature(
        "{} pixels square", (640, 2000, 6400), "photo {data}/photo.jpg --landmarks {data}/photo.csv -o {out}"
    ),
}


def as_asked(functions: Mapping[str, Any]) -> Any:  # noqa: ANN401
    """Calls the function that the script's arguments name, with their folder and count."""
    feature, count, folder = sys.argv[1:]
    return functions[feature](Path(folder), int(count))
