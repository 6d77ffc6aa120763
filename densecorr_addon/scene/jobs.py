"""Training and warping, on objects. Both work in world space."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core import InputError, Model, Solver, pair_markers, read_landmarks, train
from ...core.arrays import Progress
from ..inputs import group_weights, reference_landmarks, solver_settings
from ..ui.settings import StoredResult
from .combine import moved, transformed
from .read import GEOMETRY_TYPES, local_mesh, world_matrix
from .result import store


def train_on(collection: bpy.types.Collection, progress: Progress) -> Model:
    """A model of the meshes in a collection and its children. The first by name lends its vertex groups."""
    objects = sorted((obj for obj in collection.all_objects if obj.type == "MESH"), key=lambda obj: obj.name)
    members = (transformed(local_mesh(obj, groups=obj == objects[0]), world_matrix(obj)) for obj in objects)
    return train(members, progress, count=len(objects))


def warp_objects(
    reference: bpy.types.Object,
    target: bpy.types.Object,
    model: Model | None,
    options: Mapping[str, Any],
    result: StoredResult,
    progress: Progress,
) -> None:
    """Fits `reference` to `target` under the values of `WarpOptions`, and fills in `result`."""
    _check(reference, target)
    own = local_mesh(reference, at_rest=True, groups=bool(options["exclude"] or options["pin"]))
    scan = local_mesh(target, groups=bool(options["target_exclude"]))
    own_matrix, scan_matrix = world_matrix(reference), world_matrix(target)
    exclude, pin = (group_weights(own, [options[name]]) for name in ("exclude", "pin"))
    ignored = group_weights(scan, [options["target_exclude"]])

    markers = None
    notes: tuple[str, ...] = ()
    own_file, scan_file = (_path(options[name]) for name in ("markers", "target_markers"))
    if scan_file:
        on_own, on_scan = reference_landmarks(own_file, own, model), read_landmarks(scan_file, scan)
        pairs, notes = pair_markers(on_own, on_scan, own, scan)
        in_world = moved(pairs.reference, own_matrix), moved(pairs.target, scan_matrix)
        markers = replace(pairs, reference=in_world[0], target=in_world[1])
    elif own_file:
        raise InputError(
            f"'{target.name}' has no markers to pair with the reference's; give a file for it too"
        )

    solver = Solver(model, transformed(own, own_matrix), solver_settings(options), exclude=exclude, pin=pin)
    fit = solver.fit(transformed(scan, scan_matrix), markers, exclude=ignored, progress=progress)
    offsets = np.linalg.solve(own_matrix[:3, :3], (fit.shape - solver.reference.vertices).T).T
    store(result, reference, target, fit, offsets, (*notes, *fit.notes))


def _path(setting: str) -> Path | None:
    return Path(bpy.path.abspath(setting)) if setting else None


def _check(reference: bpy.types.Object, target: bpy.types.Object) -> None:
    if reference == target:
        raise InputError(f"'{reference.name}' is both reference and target; choose two objects")
    for obj, types in ((reference, ("MESH",)), (target, GEOMETRY_TYPES)):
        if obj.type not in types:
            raise InputError(f"'{obj.name}' is not a mesh; convert it first")
        if np.linalg.matrix_rank(world_matrix(obj)[:3, :3], tol=1e-12) < 3:
            raise InputError(f"'{obj.name}' is scaled to zero along an axis")
    for modifier in reference.modifiers:
        if modifier.type == "MIRROR" and modifier.show_viewport:
            raise InputError(
                f"'{reference.name}' has a Mirror modifier, so a shape key would hold only one side; "
                "apply the modifier first"
            )
