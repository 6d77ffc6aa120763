"""The model file: a zip of plain .npy arrays and one JSON header. See docs/formats.md."""

import json
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..errors import InputError
from ..features.fields import NAMES
from ..model.model import Model
from .atomic import atomic
from .model_layout import FORMAT, STATISTICS, VERSION, Arrays, encoded
from .model_reading import read_model

# Components are rounded to whole steps, which deflate well: of the mean's RMS radius, and of white.
SHAPE_STEP, COLOUR_STEP = 2.5e-5, 5e-4
HDF5_SUFFIXES = (".h5", ".hdf5")
HEAD = Path(__file__).parents[2] / "assets" / "head.densecorr"


def head_model() -> Model:
    """The bundled model of human heads: metres, Z up, facing -Y."""
    return load_model(HEAD)


def save_model(model: Model, path: str | Path) -> None:
    with atomic(Path(path)) as scratch, scratch.open("wb") as file:
        write_model(model, file)


def write_model(model: Model, file: BinaryIO) -> None:
    mesh, marks = model.mesh, model.landmarks
    arrays: Arrays = {"vertices": mesh.vertices, "face_sizes": mesh.face_sizes, "corners": mesh.corners}
    optional = {"uvs": mesh.uvs, "colours": mesh.colours} | {
        f"group{i}": w for i, w in enumerate(mesh.groups.values())
    }
    arrays |= {name: values.astype(np.float32) for name, values in optional.items() if values is not None}
    if marks is not None:
        arrays["landmarks"] = marks.points
    for stage, found in enumerate(model.statistics):
        arrays |= {f"stage{stage}_{name}": getattr(found, name) for name in STATISTICS}
    if model.summary:
        arrays |= {f"summary_{name}": np.asarray(values) for name, values in asdict(model.summary).items()}
    header: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "members": model.members,
        "features": NAMES,
        "stages": len(model.statistics),
        "tuning": asdict(model.tuning),
        "groups": list(mesh.groups),
        "attributes": [
            {name: np.asarray(value).tolist() for name, value in asdict(each).items()}
            for each in model.attributes
        ],
        "landmark_names": marks and marks.names,
    }
    radius = float(np.sqrt(mesh.vertices.var(axis=0).sum()))
    for name, components, step in (
        ("shape", model.shape, SHAPE_STEP * radius),
        ("colour", model.colour, COLOUR_STEP),
    ):
        step = max(step, float(np.abs(components.offsets).max(initial=0)) / 16_000)
        arrays[name], header[name] = (
            encoded(components.offsets, step),
            {"step": step, "variance": components.variance},
        )
    header["arrays"] = sorted(arrays)
    with zipfile.ZipFile(file, "w") as archive:
        # ZipInfo's fixed date makes equal models equal files.
        archive.writestr(zipfile.ZipInfo("header.json"), json.dumps(header, indent=1))
        for name, values in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=True) as stream:
                np.save(stream, values, allow_pickle=False)


def load_model(path: str | Path) -> Model:
    path = Path(path)
    if path.suffix.lower() in HDF5_SUFFIXES:
        raise InputError(f"{path}: convert it first, with `densecorr import`")
    try:
        with path.open("rb") as file:
            return read_model(file, path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
