"""The results of the last warp, kept in the scene so that they are saved with it."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass

import bpy
import numpy as np

from ...core import InputError
from ...core.arrays import Floats
from ...core.warp.fit import MEASURES
from ..ui.settings import SceneSettings, StoredResult
from .combine import moved
from .read import GEOMETRY_TYPES, in_scene, rest_geometry, world_matrix


@dataclass(frozen=True, eq=False)
class Outcome:
    """A result, checked against the meshes as they are now."""

    reference: bpy.types.Object
    target: bpy.types.Object | None  # None once it is deleted
    name: str
    verdict: str
    offsets: Floats  # (n, 3) from the reference's basis to the fitted shape, in its own coordinates
    on_target: Floats  # (n, 3) in world space, on the target where it stands now
    measures: dict[str, Floats]  # (n,) each


def packed(arrays: dict[str, Floats]) -> bytes:
    """`offsets` as in Outcome, `placed` in the target's own coordinates, its `matrix`, and the measures."""
    np.savez(content := io.BytesIO(), **arrays)  # type: ignore[arg-type, unused-ignore]
    return content.getvalue()


def store(settings: SceneSettings, rows: Sequence[dict[str, object]]) -> None:
    """Each row holds a StoredResult's properties. One target warped again replaces only its own result."""
    results, first = settings.results, rows[0]
    pairs = [(result.reference, result.target) for result in results]
    if len(rows) == 1 and (pair := (first["reference"], first["target"])) in pairs:
        results.remove(pairs.index(pair))
    else:
        results.clear()
    for row in rows:
        result = results.add()
        for name, value in row.items():
            setattr(result, name, value)
        place = sum(other.severity >= result.severity for other in results) - 1
        results.move(len(results) - 1, place)
    settings.active_result = place if len(rows) == 1 else 0


def outcome(result: StoredResult) -> Outcome:
    if not result.arrays:
        raise InputError(f"'{result.target_name}' could not be fitted. {result.reason}")
    if not in_scene(result.reference):
        raise InputError("The reference has been deleted since the warp")
    target = result.target if in_scene(result.target) else None
    for obj, then in ((result.reference, result.reference_digest), (target, result.target_digest)):
        if obj and digest(obj) != then:
            raise InputError(f"'{obj.name}' has been edited since the warp; warp again")
    arrays = np.load(io.BytesIO(result.arrays))
    on_target = moved(arrays["placed"], world_matrix(target) if target else arrays["matrix"])
    measures = {name: arrays[name] for name in MEASURES}
    return Outcome(
        result.reference, target, result.target_name, result.verdict, arrays["offsets"], on_target, measures
    )


def digest(obj: bpy.types.Object) -> str:
    return hashlib.sha256(rest_geometry(obj)).hexdigest() if obj.type in GEOMETRY_TYPES else ""
