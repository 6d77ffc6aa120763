"""Warping, on objects and in world space."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import uuid4

import bpy
import numpy as np

from ...core import InputError, Mesh, Settings, Subject, Verdict
from ...core.arrays import Floats
from ...core.formats.packed import PackedModel
from ...core.geometry.mesh import moved
from ...core.jobs import warp_target
from ...core.warp.pairing import have_pairs
from ...core.warp.verdict import WORST
from ..controls import Groups, frame_order
from ..markers.objects import subject
from ..runtime.steps import Steps, part, remote
from ..scene.read import GEOMETRY_TYPES, check_object, check_reference, in_scene, members_of, world_matrix
from .results import NewResult, digest, outline, packed, store


def targets_in(collection: bpy.types.Collection, reference: bpy.types.Object) -> list[bpy.types.Object]:
    if not (targets := [obj for obj in members_of(collection, GEOMETRY_TYPES) if obj != reference]):
        raise InputError(f"The collection '{collection.name}' holds no mesh to warp onto")
    return targets


def warp_objects(
    reference: bpy.types.Object,
    targets: Sequence[bpy.types.Object],
    model: PackedModel | None,
    settings: Settings,
    groups: Groups,
    preview: Callable[[Mesh, Floats], None] | None = None,
    model_name: str = "",
    sequence: bool = False,
) -> Steps[None]:
    """Fits `reference` to each target, and stores the results.

    `preview` is given the reference and its vertices in world space, as they converge. `model_name`
    is how the model was asked for. A `sequence` is taken in the order of the targets' names.
    """
    scene: Any = bpy.context.scene
    check_reference(reference)
    own_matrix, own_digest = world_matrix(reference), digest(reference)
    own = yield from subject(reference, groups.exclude, groups.pin, at_rest=True, keys=settings.expressions)
    take = uuid4().hex if sequence else ""
    if sequence:
        targets = sorted(targets, key=lambda target: frame_order(target.name))
    watcher = partial(preview, own.mesh) if preview else None

    def fitted(target: bpy.types.Object, name: str) -> Steps[NewResult]:
        _check_target(target, reference)
        matrix, then, shown = world_matrix(target), digest(target), outline(target)
        scan, notes = _with_placed_pairs(own, (yield from subject(target, groups.target_exclude)))
        fit = yield from remote(warp_target, model, own, scan, settings, take)
        offsets, neutral = (
            np.linalg.solve(own_matrix[:3, :3], (each - own.mesh.vertices).T).T
            for each in (fit.shape, fit.neutral)
        )
        placed, at_rest = (
            moved(each, np.linalg.inv(matrix)) for each in (fit.vertices, fit.neutral_vertices)
        )
        more = {"neutral": neutral, "neutral_placed": at_rest} if any(fit.expression.values()) else {}
        arrays = packed(offsets, placed, matrix, shown, fit.measures | more)
        return NewResult(name, target, fit.verdict, (*notes, *fit.notes), arrays, then, fit.expression)

    found, count = list[NewResult](), len(targets)
    for index, (target, name) in enumerate([(target, target.name) for target in targets]):
        prefix, span = f"{index + 1}/{count} " if count > 1 else "", (index / count, (index + 1) / count)
        try:
            found.append((yield from part(fitted(target, name), prefix, *span, watcher)))
        except ReferenceError:
            continue
        except InputError as error:  # one bad scan must not cost the rest of a collection
            found.append(NewResult(name, target, Verdict("failed", str(error), {}, WORST)))
    if found and not any(each.arrays for each in found):
        raise InputError(found[0].verdict.reason)
    found = [each for each in found if in_scene(each.target)]
    if not found or not in_scene(reference):
        raise InputError(f"The {'reference' if found else 'target'} was deleted during the warp")
    made_by = {
        "reference_digest": own_digest,
        "model": model_name,
        "model_digest": model.digest if model else "",
    }
    store(scene.densecorr, reference, found, made_by)


def _with_placed_pairs(own: Subject, scan: Subject) -> tuple[Subject, tuple[str, ...]]:
    """Markers of which none has a partner yet are still being placed, and are no input."""
    ours, theirs = own.landmarks, scan.landmarks
    if ours and theirs and not have_pairs(ours.names or (), theirs.names or ()):
        return replace(scan, landmarks=None), ("No markers were used, as none has a partner of its name.",)
    return scan, ()


def _check_target(target: bpy.types.Object, reference: bpy.types.Object) -> None:
    if reference == target:
        raise InputError(f"'{reference.name}' is both reference and target; choose two objects")
    check_object(target, GEOMETRY_TYPES)
