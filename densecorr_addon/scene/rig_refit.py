"""A copy of a whole rig, in the shape and place of a target."""

from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core import InputError
from ...core.arrays import Floats
from ...core.geometry.similarity import Similarity
from ...core.transfer.assembly import Rigged
from ...core.transfer.refit import Refit, refit
from ..steps import Status, Steps, part, remote
from .combine import moved
from .result import Outcome
from .rig_bones import bone_ends, set_rest_pose
from .rig_copies import duplicate, place
from .rig_family import family, rest_matrix, rides_on_vertices
from .rig_keys import bare_mesh, key_offsets, own_morphs, set_shapes
from .rig_links import redirect


def refit_objects(outcome: Outcome, *, whole: bool = True) -> Steps[dict[Object, Object]]:
    """Returns the copy of each original, and leaves the reference's active. `whole` adds its family."""
    reference, scene = outcome.reference, bpy.context.scene
    _require_object_mode()
    targets = {result.target for result in scene.densecorr.results}
    members = family(reference, targets) if whole else [reference]
    rests = {obj: rest_matrix(obj, members) for obj in members if not rides_on_vertices(obj, members)}
    rests = {obj: rest for obj, rest in rests.items() if np.linalg.matrix_rank(rest) == 4}
    if reference not in rests:
        raise InputError(f"'{reference.name}' is scaled to zero along an axis")
    meshes = [
        reference,
        *(obj for obj in rests if obj.type == "MESH" and obj != reference and obj.data.vertices),
    ]
    rigs = {obj: bone_ends(obj, rest) for obj, rest in rests.items() if obj.type == "ARMATURE"}

    rigged = []
    for obj in meshes:
        yield Status(f"Reading {obj.name}", 0)
        mesh, keys = bare_mesh(obj), (yield from key_offsets(obj, rests[obj]))
        rigged.append(Rigged(replace(mesh, vertices=moved(mesh.vertices, rests[obj])), keys))
    for name in own_morphs(rigged[0].keys, outcome.offsets @ rests[reference][:3, :3].T):
        rigged[0].keys[name] *= 0
    # An object's origin goes as a bone without length would, so that an eyeball still turns about its centre.
    origins = np.array([[rest[:3, 3]] * 2 for rest in rests.values()])
    bones = np.concatenate([origins, *rigs.values()])
    fit = yield from part(remote(refit, rigged[0], outcome.on_target, rigged[1:], bones), "", 0.05, 0.9)

    places = _places(rests, fit, reference)
    blocks: dict[Any, Any] = {}
    added: list[bpy.types.ID] = []
    try:
        for obj in members:
            yield Status(f"Copying {obj.name}", 0.9)
            duplicate(obj, f"{obj.name} {outcome.name}", blocks, added, own_data=obj in meshes or obj in rigs)
        for obj, new in zip(meshes, fit.meshes, strict=True):
            inward = np.linalg.inv(places[obj])
            yield from set_shapes(
                blocks[obj].data, moved(new.mesh.vertices, inward), new.keys, inward[:3, :3]
            )

        _require_object_mode()
        copies = {obj: blocks[obj] for obj in members}
        for obj in bpy.context.selected_objects:
            obj.select_set(False)
        for block in added:
            redirect(block, blocks)
        for copy in copies.values():
            bpy.context.scene.collection.objects.link(copy)
        start = len(origins)
        for obj, ends in rigs.items():
            inward, own = np.linalg.inv(places[obj]), slice(start, start := start + len(ends))
            turns = inward[:3, :3] @ fit.turns[own] @ rests[obj][:3, :3]
            set_rest_pose(copies[obj], moved(fit.bones[own], inward), turns)
        for obj in members:
            place(obj, copies, places, rests, added)
    except BaseException:
        bpy.data.batch_remove([block for block in added if not isinstance(block, bpy.types.Key)])
        raise
    for obj, copy in copies.items():
        copy.hide_set(obj != reference and obj.name in bpy.context.view_layer.objects and obj.hide_get())
    head = bpy.context.view_layer.objects.active = copies[reference]
    head.hide_viewport = False
    head.select_set(True)
    bpy.context.view_layer.update()
    return copies


def _require_object_mode() -> None:
    if bpy.context.mode != "OBJECT":
        raise InputError("Switch to Object Mode first")


def _matrix(pose: Similarity) -> Floats:
    return np.r_[np.c_[pose.scale * pose.rotation, pose.shift], [[0, 0, 0, 1]]]


def _places(rests: dict[Object, Floats], fit: Refit, reference: Object) -> dict[Object, Floats]:
    """New world matrices. Size goes into them, so that the lengths in animation and drivers stay right."""
    places = {obj: _matrix(fit.pose) @ rest for obj, rest in rests.items()}
    for (obj, matrix), ends in zip(places.items(), fit.bones, strict=False):
        if obj != reference and obj.type != "ARMATURE":
            matrix[:3, 3] = ends[0]
    return places
