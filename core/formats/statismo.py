"""Statismo and Scalismo models in HDF5, among them the Basel Face Model's layout. See docs/formats.md."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..errors import InputError
from ..geometry.mesh import Mesh
from ..model.components import Components
from ..model.model import TRAINED, Model
from ..model.template import check_reference
from .model_file import MAX_BYTES

EXPRESSIONS, REACH = 25, 3  # the components that become keys, and the deviations at a weight of 1
LARGEST = 1e18  # only damage makes larger values, which would overflow single precision
_NO_LIBRARY = (
    "reading HDF5 needs h5py. Install the densecorr command with its extra, densecorr[hdf5], "
    "run `densecorr import FILE.h5 -o NAME.densecorr`, and load that file"
)

_JSON = (
    "is HDF5 written as JSON, as by Scalismo from 0.92 on. Turn it into an .h5 file with `jsontoh5`, "
    "which comes with `pip install h5json`, and import that"
)
_EMBEDDED = (
    "is of Statismo's old layout, which embeds its mesh as a VTK file. "
    "Load it in Statismo 0.10 or later, and save it again"
)


def import_model(path: str | Path) -> Model:
    """A model with the file's shape, colour and expressions. Its number of members is unknown, and 0."""
    path = Path(path)
    if path.name.lower().endswith(".json"):
        raise InputError(f"{path}: {_JSON}")
    try:
        import h5py
    except ImportError as error:
        raise InputError(f"{path}: {_NO_LIBRARY}") from error
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with h5py.File(path, "r") as file:
            return _model(file, path.stem)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (OSError, RuntimeError, MemoryError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path}: damaged, or not an HDF5 file ({error})") from error


def _model(file: Any, name: str) -> Model:  # noqa: ANN401
    root = "shape/" if "shape/model" in file else ""
    if f"{root}model" not in file:
        raise InputError("not a Statismo model: it has neither /model nor /shape/model")
    kind = file[f"{root}representer"].attrs.get("datasetType") if f"{root}representer" in file else None
    kind = None if kind is None else np.ravel(kind).astype(str)[0]
    if kind and not kind.startswith("POLYGON_MESH"):
        raise InputError(f"holds a model of the type {kind}; only POLYGON_MESH can be imported")
    if f"{root}representer/reference" in file and f"{root}representer/cells" not in file:
        raise InputError(_EMBEDDED)
    mean, shape = _distribution(file, root)
    cells = _numbers(file, f"{root}representer/cells")
    if cells.ndim != 2 or (cells % 1).any():
        raise InputError(f"/{root}representer/cells is not a table of vertex indices")
    if len(cells) == 4 and _are_tetrahedra(cells.T):
        raise InputError("holds a volume of tetrahedra; only models of a surface can be imported")
    mesh = Mesh.from_faces(mean, cells.T, name=name)
    check_reference(mesh)
    if not np.ptp(mean, axis=0).any():
        raise InputError("the mean's vertices all lie in one place")
    colour = Components.none(len(mean))
    if "color/model" in file:
        tones, colour = _distribution(file, "color/")
        if tones.shape != mean.shape:
            raise InputError(f"has colour for {len(tones):,} vertices, and shape for {len(mean):,}")
        white = 255 if tones.max() > 2 else 1
        mesh = replace(mesh, colours=np.clip(tones / white, 0, 1))
        colour = Components(colour.offsets / np.float32(white), colour.variance / white**2)
    if "expression/model" in file:
        mesh = replace(mesh, keys=_expressions(file, mean))
    return Model(mesh, shape, colour, tuning=TRAINED, members=0)


def _expressions(file: Any, neutral: Floats) -> dict[str, Floats]:  # noqa: ANN401
    """A weight runs from 0 to 1, so each component gives a key for either way."""
    mean, components = _distribution(file, "expression/")
    if mean.shape != neutral.shape:
        raise InputError(f"has expressions for {len(mean):,} vertices, and shape for {len(neutral):,}")
    mean = min(mean, mean - neutral, key=lambda offsets: float(np.linalg.norm(offsets)))  # or a whole shape
    keys = {"Expression mean": mean.astype(np.float32)} if mean.any() else {}
    for number, offsets in enumerate(components.offsets[:EXPRESSIONS], 1):
        keys |= {f"Expression {number}+": REACH * offsets, f"Expression {number}-": -REACH * offsets}
    return keys


def _are_tetrahedra(cells: NDArray[Any]) -> bool:
    """Scalismo calls them POLYGON_MESH too. Neighbours share three corners, which quads hardly ever do."""
    triples = np.sort(cells, axis=1)[:, list(combinations(range(4), 3))].reshape(-1, 3)
    _, which, uses = np.unique(triples, axis=0, return_inverse=True, return_counts=True)
    return len(cells) == 1 or bool((uses[which].reshape(-1, 4) > 1).any(axis=1).mean() > 0.5)


def _distribution(file: Any, root: str) -> tuple[Floats, Components]:  # noqa: ANN401
    mean, basis = _numbers(file, f"{root}model/mean"), _numbers(file, f"{root}model/pcaBasis")
    variances = _numbers(file, f"{root}model/pcaVariance").ravel().astype(float)
    if not mean.size or mean.size % 3 or basis.shape != (mean.size, len(variances)):
        sizes = f"{mean.shape}, {basis.shape} and {variances.shape}"
        raise InputError(f"the mean, basis and variances in /{root}model do not fit together: {sizes}")
    if (variances < 0).any():
        raise InputError(f"/{root}model/pcaVariance holds negative values")
    offsets = np.ascontiguousarray(basis.T, np.float32)
    if _is_unscaled(file, root, offsets):
        offsets *= np.sqrt(variances)[:, None]
    offsets = offsets[offsets.any(axis=1)]
    key = f"{root}model/noiseVariance"
    noise = max(float(_numbers(file, key).sum()), 0) if key in file else 0  # in each other direction
    total = float(np.square(offsets, dtype=float).sum()) + noise * max(mean.size - len(offsets), 0)
    return mean.reshape(-1, 3), Components(offsets.reshape(len(offsets), mean.size // 3, 3), total)


def _is_unscaled(file: Any, root: str, basis: Floats) -> bool:  # noqa: ANN401
    """Version 0.9 stores unit vectors, and 0.8 deviations. Old and converted files state no version."""
    group = next((key for key in (f"{root}version", "version") if key in file), None)
    if group is None:
        return bool(np.allclose(np.linalg.norm(basis, axis=1), 1, atol=1e-3))
    major, minor = (int(_numbers(file, f"{group}/{part}Version").item()) for part in ("major", "minor"))
    if (major, minor) not in ((0, 8), (0, 9)):
        raise InputError(f"is of Statismo's version {major}.{minor}; only 0.8 and 0.9 can be imported")
    return minor == 9


def _numbers(file: Any, key: str) -> NDArray[Any]:  # noqa: ANN401
    if not hasattr(dataset := file.get(key), "nbytes"):
        raise InputError(f"not a complete Statismo model: /{key} is missing")
    if dataset.nbytes > MAX_BYTES:
        raise InputError(f"/{key} is larger than the limit of {MAX_BYTES >> 30} GiB")
    values = np.asarray(dataset[()])
    if values.dtype.kind not in "iuf" or not (np.abs(values) < LARGEST).all():
        raise InputError(f"/{key} holds something other than finite numbers of a sensible size")
    return values
