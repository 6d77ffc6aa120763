"""The model file: a zip of plain .npy arrays and one JSON header. See docs/formats.md."""

import json
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..errors import InputError
from ..features.fields import NAMES
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..model.components import Components, Summary
from ..model.model import Attribute, Model, Statistics, Tuning
from ..model.template import SAMPLINGS
from .atomic import atomic, naming

FORMAT, VERSION = "densecorr-model", 2
HDF5_SUFFIXES = (".h5", ".hdf5", ".h5.json")
HEAD = Path(__file__).parents[2] / "assets" / "head.densecorr"
MAX_BYTES = 8 << 30  # unpacked
STATISTICS = ("points", "normals", "matching", "random")
# Components are rounded to whole steps, which deflate well: of the mean's RMS radius, and of white.
SHAPE_STEP, COLOUR_STEP = 2.5e-5, 5e-4
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(ValueError, LookupError, TypeError, ArithmeticError, AttributeError, SyntaxError, TokenError),
)

Arrays = dict[str, NDArray[Any]]


def head_model() -> Model:
    """The bundled model of human heads: metres, Z up, facing -Y."""
    return load_model(HEAD)


def save_model(model: Model, path: str | Path) -> None:
    with atomic(Path(path)) as scratch, scratch.open("wb") as file:
        write_model(model, file)


def write_model(model: Model, file: BinaryIO) -> None:
    mesh, marks = model.mesh, model.landmarks
    shape_step = SHAPE_STEP * float(np.sqrt(mesh.vertices.var(axis=0).sum()))
    arrays: Arrays = {}
    of_mesh = _stored(mesh, "", arrays, shape_step)
    attachments = [
        {"name": part.name, **_stored(part, f"attachment{i}_", arrays, shape_step)}
        for i, part in enumerate(model.attachments)
    ]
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
        **of_mesh,
        "attachments": attachments,
        "attributes": [
            {name: np.asarray(value).tolist() for name, value in asdict(each).items()}
            for each in model.attributes
        ],
        "landmark_names": marks and marks.names,
    }
    for name, components, step in ("shape", model.shape, shape_step), ("colour", model.colour, COLOUR_STEP):
        arrays[name], step = _encoded(components.offsets, step)
        header[name] = {"step": step, "variance": components.variance}
    header["arrays"] = sorted(arrays)
    with zipfile.ZipFile(file, "w") as archive:
        # ZipInfo's fixed date makes equal models equal files.
        archive.writestr(zipfile.ZipInfo("header.json"), json.dumps(header, indent=1))
        for name, values in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=True) as stream:
                np.save(stream, values, allow_pickle=False)


def _stored(mesh: Mesh, prefix: str, arrays: Arrays, step: float) -> dict[str, Any]:
    """Adds the mesh to the arrays, and gives what the header must say of it."""
    own: Arrays = {"vertices": mesh.vertices, "face_sizes": mesh.face_sizes, "corners": mesh.corners}
    groups = {f"group{i}": weights for i, weights in enumerate(mesh.groups.values())}
    optional = {"uvs": mesh.uvs, "colours": mesh.colours, **groups}
    own |= {name: values.astype(np.float32) for name, values in optional.items() if values is not None}
    entry: dict[str, Any] = {"groups": list(mesh.groups)}
    if mesh.keys:
        own["expressions"], step = _encoded(np.array(list(mesh.keys.values())), step)
        entry["expressions"] = {"names": list(mesh.keys), "step": step}
    arrays |= {prefix + name: values for name, values in own.items()}
    return entry


def _mesh(entry: dict[str, Any], prefix: str, arrays: Arrays, name: str) -> Mesh:
    groups = {group: arrays[f"{prefix}group{i}"] for i, group in enumerate(entry["groups"])}
    keys: dict[str, Floats] = {}
    if stated := entry.get("expressions"):
        offsets = _decoded(arrays[f"{prefix}expressions"], _amount(stated["step"]))
        keys = dict(zip(stated["names"], offsets, strict=True))
    _require(all(isinstance(each, str) for each in (name, *groups, *keys)), "a name is not text")
    vertices, sizes, corners = (arrays[prefix + part] for part in ("vertices", "face_sizes", "corners"))
    uvs, colours = arrays.get(f"{prefix}uvs"), arrays.get(f"{prefix}colours")
    return Mesh(vertices, sizes, corners, uvs, colours, groups=groups, name=name, keys=keys)


def load_model(path: str | Path) -> Model:
    path = Path(path)
    if path.name.lower().endswith(HDF5_SUFFIXES):
        raise InputError(f"{path}: convert it first, with `densecorr import`")
    with naming(path), path.open("rb") as file:
        return read_model(file, path.stem)


def read_model(file: BinaryIO, name: str) -> Model:
    try:
        return _read(zipfile.ZipFile(file), name)
    except _Unsupported as error:
        raise InputError(str(error)) from error
    except _DAMAGE as error:
        raise InputError(f"damaged, or not a DenseCorr model ({error})") from error


class _Unsupported(Exception):
    """A sound file that this release cannot use."""


def _read(archive: zipfile.ZipFile, name: str) -> Model:
    if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
        raise _Unsupported(f"it unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
    header = json.loads(archive.read("header.json"))
    _require(header["format"] == FORMAT, "another format")
    if header["version"] > VERSION:
        formats = f"format {header['version']}, not {VERSION}"
        raise _Unsupported(f"written by a newer DenseCorr ({formats}); please update")
    arrays: Arrays = {}
    for entry in archive.namelist():
        if entry != "header.json":
            with archive.open(entry) as stream:
                values = np.lib.format.read_array(stream, allow_pickle=False)  # type: ignore[no-untyped-call]
                _require(entry.endswith(".npy") and not stream.read(), f"{entry} is out of place")
            _require(entry == "landmarks.npy" or np.isfinite(values).all(), f"{entry} is not finite")
            arrays[entry.removesuffix(".npy")] = values
    _require(sorted(arrays) == header["arrays"], "arrays are missing")
    mesh, parts = _mesh(header, "", arrays, name), enumerate(header.get("attachments", ()))
    attachments = tuple(_mesh(part, f"attachment{i}_", arrays, part["name"]) for i, part in parts)
    shape, colour = (
        Components(_decoded(arrays[part], _amount(header[part]["step"])), _amount(header[part]["variance"]))
        for part in ("shape", "colour")
    )
    sizes = {shape.offsets.shape[1:], colour.offsets.shape[1:]}
    _require(sizes == {mesh.vertices.shape}, "components do not fit")
    stages = [Statistics(*(arrays[f"stage{i}_{key}"] for key in STATISTICS)) for i in range(header["stages"])]
    _require(tuple(header["features"]) == NAMES and len(stages) in (0, len(SAMPLINGS)), "other features")
    for found in stages:
        count, size = len(found.points), len(NAMES)
        expected = [(count, 3)] * 2 + [(count, size, size)] * 2
        shapes = [getattr(found, part).shape for part in STATISTICS]
        _require(count > 0 and shapes == expected, "statistics do not fit")
    lists = {key: tuple(map(_amount, header["tuning"][key])) for key in ("amplitudes", "evidence", "trust")}
    tuning = Tuning(**lists, eigenvectors=int(_amount(header["tuning"]["eigenvectors"])))
    names = header["landmark_names"]
    marks = Landmarks(arrays["landmarks"], names and tuple(names)) if "landmarks" in arrays else None
    if marks:
        count = len(marks.points if marks.names is None else marks.names)
        _require(marks.points.shape == (count, 3), "landmarks do not fit")
    _require(all(isinstance(each, str) for each in names or ()), "a name is not text")
    attributes = tuple(_attribute(stored, len(shape), len(colour)) for stored in header.get("attributes", ()))
    curves = {key.removeprefix("summary_"): arrays[key] for key in arrays if key.startswith("summary_")}
    members = int(_amount(header["members"]))
    summary = Summary(**curves) if curves else None
    return Model(mesh, shape, colour, tuple(stages), tuning, members, marks, attributes, summary, attachments)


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


def _encoded(offsets: Floats, step: float) -> tuple[NDArray[np.uint8], float]:
    """(2, k, 3, n): low and high bytes of the zigzag-coded change in steps from each vertex to the next.

    The step comes with them, as it grows where the changes would not fit.
    """
    step = max(step, float(np.abs(offsets).max(initial=0)) / 16_000)
    changes = np.diff(np.rint(offsets / step).astype(np.int16).transpose(0, 2, 1), prepend=np.int16(0))
    zigzag = ((changes << 1) ^ (changes >> 15)).view(np.uint16)
    return np.stack([zigzag & 255, zigzag >> 8]).astype(np.uint8), step


def _decoded(packed: NDArray[np.uint8], step: float) -> Floats:
    low, high = packed.astype(np.uint16)
    zigzag = low | high << 8
    changes = (zigzag >> 1).view(np.int16) ^ -(zigzag & 1).view(np.int16)
    steps = np.cumsum(changes, axis=2, dtype=np.int16)
    return np.ascontiguousarray(steps.transpose(0, 2, 1)) * np.float32(step)
