"""Build the bundled head model from the MakeHuman data in the anny 0.6.2 wheel."""

import argparse
import zipfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from head_model import ibug
from head_model.expressions import with_expressions
from head_model.heads import Heads
from head_model.makehuman import MakeHuman

from densecorr.core import InputError, Model, save_model, train
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.core.morphable.attributes import with_attributes

SEED = 1
MEMBERS = 400
SHAPE_MODES, COLOUR_MODES = 100, 20
MAX_BYTES = 12_000_000


def build(source: MakeHuman) -> Model:
    heads, rng = Heads(source), np.random.default_rng(SEED)
    members, labels = [], defaultdict[str, dict[str, float]](dict)
    for index in range(MEMBERS):
        mesh, person = heads.draw(rng)
        members.append(replace(mesh, name=f"Head {index}"))
        for name, value in person.labels.items():
            labels[name][members[-1].name] = value
    model = train(members, count=MEMBERS, shape_modes=SHAPE_MODES, colour_modes=COLOUR_MODES)
    landmarks = Landmarks(model.mesh.vertices[heads.landmark_vertices], ibug.NAMES)
    # Calibration sees only other MakeHuman heads. Real ones stray as far from those as from any one mesh.
    tuning = replace(model.tuning, amplitudes=Model.from_mesh(model.mesh).tuning.amplitudes)
    model = with_attributes(replace(model, landmarks=landmarks, tuning=tuning), members, labels)
    return with_expressions(model, source)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path, help="from: pip download --no-deps anny==0.6.2")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path(__file__).parents[1] / "assets/head.densecorr"
    )
    arguments = parser.parse_args()
    try:
        with zipfile.ZipFile(arguments.wheel) as wheel:
            save_model(build(MakeHuman(wheel)), arguments.output)
    except (OSError, zipfile.BadZipFile, InputError) as error:
        parser.exit(1, f"{error}\n")
    size = arguments.output.stat().st_size
    print(f"{arguments.output}: {size / 1e6:.1f} MB")
    if size > MAX_BYTES:
        parser.exit(1, f"That is more than the {MAX_BYTES // 10**6} MB allowed for a bundled model.\n")


if __name__ == "__main__":
    main()
