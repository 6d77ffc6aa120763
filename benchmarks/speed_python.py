"""One cell of speed.py's Python column. Each function loads the input, and returns the work to time."""

from pathlib import Path
from typing import Any

import numpy as np
from measuring import timed
from speed_features import Work, as_asked

from densecorr import core
from densecorr.core import Solver, head_model
from densecorr.core.bootstrapping.bootstrap import bootstrap as bootstrapped
from densecorr.core.formats import messages
from densecorr.core.morphable.morphable import Morphable
from densecorr.core.photo.basis import basis_of
from densecorr.core.photo.fitting import fit_photos
from densecorr.core.photo.texture import lift_texture
from densecorr.core.transfer.colour_bake import bake_colour
from densecorr.core.transfer.refit import refit as refitted
from densecorr.densecorr_addon.files.inputs import find_files
from densecorr.densecorr_addon.files.read import read_mesh


def kept(folder: Path) -> Any:  # noqa: ANN401
    with (folder / "input").open("rb") as file:
        return messages.read(file)


def train(folder: Path, count: int) -> Work:
    members = list(map(read_mesh, find_files([folder / "heads"], "mesh")))
    return lambda: core.train(members)


def warp(folder: Path, count: int) -> Work:
    scan = read_mesh(folder / "scan.ply")
    return lambda: Solver(head_model()).fit(scan)


def refit(folder: Path, count: int) -> Work:
    rig = kept(folder)
    fitted = Solver(reference=rig.mesh).fit(read_mesh(folder / "scan.ply")).vertices
    return lambda: refitted(rig, fitted)


def texture(folder: Path, count: int) -> Work:
    model, scan = head_model(), kept(folder)
    fit = Solver(model).fit(scan)
    return lambda: bake_colour(model.mesh, fit.vertices, scan, fit.unseen, size=count)


def bootstrap(folder: Path, count: int) -> Work:
    scans, reference = (
        list(map(read_mesh, find_files([folder / "scans"], "mesh"))),
        read_mesh(folder / "reference.ply"),
    )
    return lambda: bootstrapped(scans, reference)


def sliders(folder: Path, count: int) -> Work:
    def work() -> None:
        heads, rng = Morphable(head_model()), np.random.default_rng(0)
        for _ in range(count):
            heads.mesh(heads.random(rng))

    return work


def photo(folder: Path, count: int) -> Work:
    photos = [kept(folder)]

    def work() -> None:
        model = head_model()
        lift_texture(basis_of(model), fit_photos(model, photos), photos)

    return work


if __name__ == "__main__":
    timed(as_asked(globals()))
