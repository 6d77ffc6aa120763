"""The results of the last warp: kept in the scene, checked against its meshes, and written as landmarks."""

import hashlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core import InputError, Landmarks, Verdict, write_landmarks
from ...core.arrays import Floats
from ...core.geometry.mesh import moved
from ...core.transfer.landmarks import landmarks_on_fit
from ...core.warp.fit import MEASURES
from ..files.outputs import Outputs, distinct_stems
from ..markers.objects import subject
from ..runtime.steps import Steps, part, remote
from ..scene.read import GEOMETRY_TYPES, in_scene, rest_geometry, world_matrix
from .properties import StoredResult, WarpSettings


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


class NewResult(NamedTuple):
    """A fit on its way into the scene. One that was refused has no arrays."""

    name: str
    target: bpy.types.Object
    verdict: Verdict
    notes: Sequence[str] = ()
    arrays: bytes = b""
    target_digest: str = ""


def packed(offsets: Floats, placed: Floats, matrix: Floats, measures: Mapping[str, Floats]) -> bytes:
    """`offsets` as in Outcome, the vertices `placed` in the target's coordinates, and its `matrix`."""
    arrays: dict[str, Any] = {"offsets": offsets, "placed": placed, **measures}
    np.savez(content := io.BytesIO(), matrix=matrix, **{k: v.astype(np.float32) for k, v in arrays.items()})
    return content.getvalue()


def store(
    settings: WarpSettings, reference: bpy.types.Object, its_digest: str, found: Sequence[NewResult]
) -> None:
    """The worst comes first. One target warped again replaces only its own result."""
    results = settings.results
    pairs = [(result.reference, result.target) for result in results]
    if len(found) == 1 and (pair := (reference, found[0].target)) in pairs:
        results.remove(pairs.index(pair))
    else:
        results.clear()
    for new in found:
        result = results.add()
        result.name, result.notes, result.arrays = new.name, "\n".join(new.notes), new.arrays
        result.reference, result.reference_digest = reference, its_digest
        result.target, result.target_digest = new.target, new.target_digest
        result.verdict, result.reason = new.verdict.grade, new.verdict.reason
        result.severity = new.verdict.severity
        place = sum(other.severity >= result.severity for other in results) - 1
        results.move(len(results) - 1, place)
    settings.active_result = place if len(found) == 1 else 0


def outcome(result: StoredResult) -> Outcome:
    if not result.arrays:
        raise InputError(f"'{result.name}' could not be fitted. {result.reason}")
    if not in_scene(result.reference):
        raise InputError("The reference has been deleted since the warp")
    target = result.target if in_scene(result.target) else None
    for obj, then in ((result.reference, result.reference_digest), (target, result.target_digest)):
        if obj and digest(obj) != then:
            raise InputError(f"'{obj.name}' has been edited since the warp; warp again")
    arrays = np.load(io.BytesIO(result.arrays))
    on_target = moved(arrays["placed"], world_matrix(target) if target else arrays["matrix"])
    measures = {name: arrays[name] for name in MEASURES}
    offsets = arrays["offsets"]
    return Outcome(result.reference, target, result.name, result.verdict, offsets, on_target, measures)


def digest(obj: bpy.types.Object) -> str:
    return hashlib.sha256(rest_geometry(obj)).hexdigest() if obj.type in GEOMETRY_TYPES else ""


def export_landmarks(targets: Sequence[str], folder: Path, suffix: str, overwrite: bool) -> Steps[list[str]]:
    """Each file is in its target's own coordinates. Nothing is written until all are found."""
    scene: Any = bpy.context.scene
    if not targets:
        raise InputError("Every fit has failed, so there are no landmarks to write")
    stems = distinct_stems([Path(f"{bpy.path.clean_name(name)}.csv") for name in targets])
    paths = [folder / f"{stem}.landmarks{suffix}" for stem in stems]
    refusal = "" if overwrite else "exists; choose another folder, or turn on Overwrite"
    Outputs().derived(paths, lambda _: refusal)
    own = yield from subject(scene.densecorr.results[targets[0]].reference, at_rest=True)
    found, notes = [], list[str]()
    for index, name in enumerate(targets):
        fit = outcome(scene.densecorr.results[name])
        to_own = np.linalg.inv(world_matrix(fit.target)) if fit.target else np.eye(4)
        job = remote(landmarks_on_fit, own.landmarks, own.mesh, fit.on_target, fit.measures)
        marks, remarks = yield from part(job, "", index / len(targets), (index + 1) / len(targets))
        found.append(Landmarks(moved(marks.points, to_own), marks.names))
        notes += [f"{name}: {remark}" for remark in remarks]
    for path, marks, name in zip(paths, found, targets, strict=True):
        write_landmarks(path, marks, name)
    return notes
