"""The last warp, kept in the scene until it is baked."""

import hashlib
import io
from collections.abc import Sequence

import bpy
import numpy as np

from ...core import Fit, InputError
from ...core.arrays import Floats
from ..inputs import vertex_measures
from ..ui.settings import StoredResult
from .keys import add_shape_key
from .read import GEOMETRY_TYPES, rest_geometry
from .write import set_attributes


def store(
    result: StoredResult,
    reference: bpy.types.Object,
    target: bpy.types.Object,
    fit: Fit,
    offsets: Floats,
    notes: Sequence[str],
) -> None:
    """`offsets` (n, 3) lead from the reference's basis to the fitted shape, in its own coordinates."""
    arrays = {"offsets": offsets} | vertex_measures(fit)
    np.savez(packed := io.BytesIO(), **{name: values.astype(np.float32) for name, values in arrays.items()})
    result.arrays = packed.getvalue()
    result.reference, result.reference_digest = reference, _digest(reference)
    result.target, result.target_digest, result.target_name = target, _digest(target), target.name
    result.verdict, result.reason, result.notes = fit.verdict.grade, fit.verdict.reason, "\n".join(notes)
    result.key = ""


def bake(result: StoredResult, name: str = "") -> bpy.types.ShapeKey:
    offsets = _fresh_arrays(result)["offsets"]
    key = add_shape_key(result.reference, name or result.target_name, offsets)
    result.key = key.name
    return key


def store_measures(result: StoredResult) -> list[str]:
    """Writes the values per vertex as attributes of the reference, and returns their names."""
    measures = {f"densecorr_{name}": v for name, v in _fresh_arrays(result).items() if name != "offsets"}
    set_attributes(result.reference, measures)
    return list(measures)


def _fresh_arrays(result: StoredResult) -> dict[str, Floats]:
    # The result's own pointer keeps a deleted object alive, outside every scene.
    if result.reference is None or not result.reference.users_scene:
        raise InputError("The reference has been deleted since the warp")
    for obj, digest in ((result.reference, result.reference_digest), (result.target, result.target_digest)):
        if obj and _digest(obj) != digest:
            raise InputError(f"'{obj.name}' has been edited since the warp; warp again")
    return dict(np.load(io.BytesIO(result.arrays)))


def _digest(obj: bpy.types.Object) -> str:
    return hashlib.sha256(rest_geometry(obj)).hexdigest() if obj.type in GEOMETRY_TYPES else ""
