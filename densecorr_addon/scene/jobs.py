"""Warping, on objects and in world space."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import bpy
import numpy as np

from ...core import InputError, Mesh
from ...core.arrays import Floats
from ...core.formats.packed import PackedModel
from ...core.geometry.landmarks import Landmarks
from ...core.jobs import Subject, fit_job
from ...core.warp.verdict import WORST
from ..inputs import group_weights, solver_settings
from ..steps import Steps, part, remote
from . import result
from .combine import moved, transformed
from .markers import object_landmarks
from .read import GEOMETRY_TYPES, in_scene, reading, world_matrix


def members_of(collection: bpy.types.Collection, types: Sequence[str] = ("MESH",)) -> list[bpy.types.Object]:
    """The objects in a collection and its children, by name."""
    return sorted((obj for obj in collection.all_objects if obj.type in types), key=lambda obj: obj.name)


def warp_objects(
    reference: bpy.types.Object,
    targets: Sequence[bpy.types.Object],
    model: PackedModel | None,
    options: Mapping[str, Any],
    preview: Callable[[Mesh, Floats], None] | None = None,
) -> Steps[None]:
    """Fits `reference` to each target under the values of `WarpOptions`, and stores the results.

    `preview` is given the reference and its vertices in world space, as they converge.
    """
    scene: Any = bpy.context.scene
    check_reference(reference)
    own_matrix, own_digest = world_matrix(reference), result.digest(reference)
    own = yield from subject(reference, [options["exclude"]], [options["pin"]], at_rest=True)
    watcher = partial(preview, own.mesh) if preview else None

    def fitted(target: bpy.types.Object) -> Steps[dict[str, object]]:
        _check_target(target, reference)
        matrix, digest = world_matrix(target), result.digest(target)
        scan = yield from subject(target, [options["target_exclude"]])
        fit = yield from remote(fit_job, model, own, scan, solver_settings(options))
        offsets = np.linalg.solve(own_matrix[:3, :3], (fit.shape - own.mesh.vertices).T).T
        arrays = {"offsets": offsets, "placed": moved(fit.vertices, np.linalg.inv(matrix)), **fit.measures}
        content = result.packed({k: v.astype(np.float32) for k, v in arrays.items()} | {"matrix": matrix})
        verdict = fit.verdict
        return _judged(verdict.grade, verdict.reason, verdict.severity) | {
            "target_digest": digest,
            "notes": "\n".join(fit.notes),
            "arrays": content,
        }

    rows, count = [], len(targets)
    for index, (target, name) in enumerate([(target, target.name) for target in targets]):
        prefix = f"{index + 1}/{count} " * (count > 1)
        try:
            row = yield from part(fitted(target), prefix, index / count, (index + 1) / count, watcher)
        except ReferenceError:
            continue
        except InputError as error:  # one bad scan must not cost the rest of a collection
            if count == 1:
                raise
            row = _judged("failed", str(error), WORST)
        rows.append(row | {"target": target, "name": name, "target_name": name})
    if not any("arrays" in row for row in rows) and rows:
        raise InputError(str(rows[0]["reason"]))
    rows = [row for row in rows if in_scene(row["target"])]  # type: ignore[arg-type]
    if not rows or not in_scene(reference):
        raise InputError(f"The {'reference' if rows else 'target'} was deleted during the warp")
    shared = {"reference": reference, "reference_digest": own_digest}
    result.store(scene.densecorr, [row | shared for row in rows])


def subject(
    obj: bpy.types.Object,
    exclude: Sequence[str] = (),
    pin: Sequence[str] = (),
    *,
    at_rest: bool = False,
    keep_groups: bool = False,
) -> Steps[Subject]:
    """The object in world space, with its markers and the named vertex groups."""
    mesh = yield from reading(obj, at_rest=at_rest, groups=any([keep_groups, *exclude, *pin]))
    matrix, marks = world_matrix(obj), object_landmarks(obj, mesh)
    return Subject(
        transformed(mesh if keep_groups else replace(mesh, groups={}), matrix),
        marks and Landmarks(moved(marks.points, matrix), marks.names),
        group_weights(mesh, exclude),
        group_weights(mesh, pin),
    )


def _judged(verdict: str, reason: str, severity: float) -> dict[str, object]:
    return {"verdict": verdict, "reason": reason, "severity": severity}


def _check_target(target: bpy.types.Object, reference: bpy.types.Object) -> None:
    if reference == target:
        raise InputError(f"'{reference.name}' is both reference and target; choose two objects")
    _check_object(target, GEOMETRY_TYPES)


def check_reference(reference: bpy.types.Object) -> None:
    _check_object(reference, ("MESH",))
    if any(modifier.type == "MIRROR" and modifier.show_viewport for modifier in reference.modifiers):
        raise InputError(
            f"'{reference.name}' has a Mirror modifier, so a shape key would hold only one side; "
            "apply the modifier first"
        )


def _check_object(obj: bpy.types.Object, types: Sequence[str]) -> None:
    if obj.type not in types:
        raise InputError(f"'{obj.name}' is not a mesh; convert it first")
    if not in_scene(obj):
        raise InputError(f"'{obj.name}' has been deleted from the scene")
    if np.linalg.matrix_rank(world_matrix(obj)[:3, :3], tol=1e-12) < 3:
        raise InputError(f"'{obj.name}' is scaled to zero along an axis")
