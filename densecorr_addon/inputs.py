"""Between the names that users see, in the panel and on the command line alike, and the solver."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..core import InputError, Mesh, Model, Settings, load_model
from ..core.arrays import Floats
from ..core.formats import model_file
from ..core.formats.landmarks import read_landmarks
from ..core.geometry.landmarks import Landmarks
from ..core.warp.pairing import pair_markers
from .controls import HEAD


def model_path(name: str) -> Path:
    return model_file.HEAD if name == HEAD else Path(name)


def named_model(name: str) -> Model:
    """The bundled model, or the one in a file."""
    return load_model(model_path(name))


def solver_settings(options: Mapping[str, Any]) -> Settings:
    return Settings(
        **{name: options[name] for name in ("stiffness", "detail", "keep_placement", "two_way", "method")}
    )


def group_weights(mesh: Mesh, names: Sequence[str]) -> Floats | None:
    """(n,) the union of the named vertex groups. Empty names are passed over."""
    names = [name for name in names if name]
    for name in names:
        if name not in mesh.groups:
            known = ", ".join(map(repr, mesh.groups)) or "none"
            raise InputError(f"{mesh.name}: no vertex group is named {name!r}; it has {known}")
    return np.max([mesh.groups[name] for name in names], axis=0) if names else None


def reference_landmarks(path: Path | None, reference: Mesh, model: Model | None, flag: str) -> Landmarks:
    """From a file or else, if the reference is a model's own mesh, from that model."""
    if path:
        landmarks = read_landmarks(path, reference)
        pair_markers(landmarks, landmarks, reference, reference)  # refuses points that lie off it
        return landmarks
    if model and model.landmarks and _same_vertices(model.mesh, reference):
        return model.landmarks
    raise InputError(f"{reference.name} has no markers of its own; give a file with {flag}")


def _same_vertices(one: Mesh, other: Mesh) -> bool:
    tolerance = 1e-5 * np.ptp(one.vertices, axis=0).max()
    return one.vertices.shape == other.vertices.shape and np.allclose(
        one.vertices, other.vertices, atol=tolerance
    )
