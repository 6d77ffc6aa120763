"""A model from its file, of which nothing is taken on trust."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..errors import InputError
from ..features.fields import NAMES
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..model.attributes import Attribute
from ..model.components import Components
from ..model.model import Model, Tuning
from ..model.summary import Summary
from ..model.template import STAGES
from ..model.weights import Statistics
from .model_layout import FORMAT, STATISTICS, VERSION, Arrays, decoded

MAX_BYTES = 8 << 30  # unpacked


def read_model(file: BinaryIO, path: Path) -> Model:
    """`path` only names the model and its faults."""
    try:
        return _read(zipfile.ZipFile(file), path.stem)
    except _Unsupported as error:
        raise InputError(f"{path}: {error}") from error
    except _DAMAGE as error:
        raise InputError(f"{path}: damaged, or not a DenseCorr model ({error})") from error


class _Unsupported(Exception):
    """A sound file that this release cannot use."""


_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(ValueError, LookupError, TypeError, ArithmeticError, AttributeError),
)


def _read(archive: zipfile.ZipFile, name: str) -> Model:
    if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
        raise _Unsupported(f"it unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
    header = json.loads(archive.read("header.json"))
    _require(header["format"] == FORMAT, "another format")
    if header["version"] > VERSION:
        raise _Unsupported(
            f"written by a newer DenseCorr (format {header['version']}, not {VERSION}); please update"
        )
    arrays: Arrays = {}
    for entry in archive.namelist():
        if entry != "header.json":
            with archive.open(entry) as stream:
                values = np.lib.format.read_array(stream, allow_pickle=False)  # type: ignore[no-untyped-call]
                _require(entry.endswith(".npy") and not stream.read(), f"{entry} is out of place")
            _require(entry == "landmarks.npy" or np.isfinite(values).all(), f"{entry} is not finite")
            arrays[entry.removesuffix(".npy")] = values
    _require(sorted(arrays) == header["arrays"], "arrays are missing")
    groups = {group: arrays[f"group{i}"] for i, group in enumerate(header["groups"])}
    geometry = arrays["vertices"], arrays["face_sizes"], arrays["corners"]
    mesh = Mesh(*geometry, arrays.get("uvs"), arrays.get("colours"), groups=groups, name=name)
    shape, colour = (
        Components(decoded(arrays[part], _amount(header[part]["step"])), _amount(header[part]["variance"]))
        for part in ("shape", "colour")
    )
    _require(
        shape.offsets.shape[1:] == colour.offsets.shape[1:] == mesh.vertices.shape, "components do not fit"
    )
    stages = tuple(
        Statistics(*(arrays[f"stage{i}_{part}"] for part in STATISTICS)) for i in range(header["stages"])
    )
    _require(tuple(header["features"]) == NAMES and len(stages) in (0, len(STAGES)), "other features")
    for found in stages:
        count, size = len(found.points), len(NAMES)
        shapes = [getattr(found, part).shape for part in STATISTICS]
        _require(
            count > 0 and shapes == [(count, 3)] * 2 + [(count, size, size)] * 2, "statistics do not fit"
        )
    stored = header["tuning"]
    amplitudes, evidence, trust = (
        tuple(map(_amount, stored[key])) for key in ("amplitudes", "evidence", "trust")
    )
    tuning = Tuning(amplitudes, evidence, trust, int(_amount(stored["eigenvectors"])))
    names = header["landmark_names"]
    marks = Landmarks(arrays["landmarks"], names and tuple(names)) if "landmarks" in arrays else None
    if marks:
        count = len(marks.points if marks.names is None else marks.names)
        _require(marks.points.shape == (count, 3), "landmarks do not fit")
    _require(all(isinstance(each, str) for each in (*groups, *(names or ()))), "a name is not text")
    attributes = tuple(_attribute(stored, len(shape), len(colour)) for stored in header.get("attributes", ()))
    summary = {key.removeprefix("summary_"): arrays[key] for key in arrays if key.startswith("summary_")}
    members = int(_amount(header["members"]))
    return Model(
        mesh,
        shape,
        colour,
        stages,
        tuning,
        members,
        marks,
        attributes,
        Summary(**summary) if summary else None,
    )


def _attribute(stored: dict[str, Any], shapes: int, colours: int) -> Attribute:
    shape, colour, evidence = (np.array(stored[key], float) for key in ("shape", "colour", "evidence"))
    mean, deviation = float(stored["mean"]), float(stored["deviation"])
    sizes = shape.shape, colour.shape, evidence.shape
    _require(sizes == ((shapes,), (colours,), (shapes + colours,)), "an attribute does not fit")
    _require(np.isfinite([*shape, *colour, *evidence, mean, deviation]).all(), "an attribute is not finite")
    return Attribute(str(stored["name"]), shape, colour, mean, deviation, evidence)


def _amount(stored: float) -> float:
    _require(0 <= stored < 1e24, f"the header has {stored} for an amount")
    return float(stored)


def _require(holds: bool | np.bool_, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
