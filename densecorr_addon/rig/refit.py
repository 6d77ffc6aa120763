"""A copy of a whole rig, in the shape and place of a target."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core import InputError, Mesh, Rigged, refit
from ...core.arrays import Floats
from ...core.geometry.mesh import moved
from ...core.geometry.similarity import stabilising
from ...core.transfer.refit import Refit
from ..runtime.steps import Status, Steps, part, remote
from ..scene.curves import control_points, set_control_points
from ..scene.deleted import remove_data
from ..scene.read import bare_mesh
from ..scene.write import add_keys, key_names, key_offsets, own_morphs, set_shapes
from ..warp.results import Outcome
from .bindings import bind_again, renew_inverses
from .family import family, places_itself, redirect, rest_matrix, rides_on_vertices, socket


def refit_objects(
    outcome: Outcome, scans: Sequence[Outcome] = (), *, whole: bool = True, neutral: bool = True
) -> Steps[dict[Object, Object]]:
    """Returns the copy of each original, and leaves the reference's active. `whole` adds its family.

    `scans` are fits to the same person. Each becomes a key, in place of one of its name.
    """
    fitted = outcome.neutral_on_target if neutral else outcome.on_target
    reference, scene = outcome.reference, bpy.context.scene
    _require_object_mode()
    targets = {result.target for result in scene.densecorr.results}
    members = family(reference, targets) if whole else [reference]
    rests = {obj: rest_matrix(obj, members) for obj in members if not rides_on_vertices(obj, members)}
    rests = {obj: rest for obj, rest in rests.items() if np.linalg.matrix_rank(rest) == 4}
    if reference not in rests:
        raise InputError(f"'{reference.name}' is scaled to zero along an axis")
    meshes = [reference]
    meshes += [obj for obj in rests if obj.type == "MESH" and obj != reference and obj.data.vertices]
    curves = {obj: points for obj in rests if len(points := control_points(obj))}
    rigs = {obj: _bone_ends(obj, rest) for obj, rest in rests.items() if obj.type == "ARMATURE"}

    rigged = []
    for obj in meshes:
        yield Status(f"Reading {obj.name}", 0)
        mesh, keys = bare_mesh(obj), (yield from key_offsets(obj, rests[obj]))
        rigged.append(Rigged(replace(mesh, vertices=moved(mesh.vertices, rests[obj])), keys))
    rigged += [Rigged(Mesh(moved(points, rests[obj]), name=obj.name)) for obj, points in curves.items()]
    for name in own_morphs(rigged[0].keys, outcome.offsets @ rests[reference][:3, :3].T):
        rigged[0].keys[name] *= 0
    # An object's origin goes as a bone without length would, so that an eyeball still turns about its centre.
    origins = np.array([[rest[:3, 3]] * 2 for rest in rests.values()])
    bones = np.concatenate([origins, *rigs.values()])
    fit = yield from part(remote(refit, rigged[0], fitted, rigged[1:], bones), "", 0.05, 0.9)
    known = {name.casefold(): name for name in rigged[0].keys}
    for scan in sorted(scans, key=lambda each: each.name):
        moves = stabilising(fitted, scan.on_target).inverse()(scan.on_target) - fitted
        fit.meshes[0].keys[known.get(scan.name.casefold(), scan.name)] = moves

    places = _places(rests, fit, reference)
    blocks: dict[Any, Any] = {}
    added: list[bpy.types.ID] = []
    try:
        for obj in members:
            yield Status(f"Copying {obj.name}", 0.9)
            own_data = obj in meshes or obj in curves or obj in rigs
            _duplicate(obj, f"{obj.name} {outcome.name}", blocks, added, own_data=own_data)
        for obj, new in zip([*meshes, *curves], fit.meshes, strict=True):
            inward = np.linalg.inv(places[obj])
            basis = moved(new.mesh.vertices, inward)
            if obj in curves:
                set_control_points(blocks[obj], basis)
            else:
                add_keys(
                    blocks[obj], dict.fromkeys([n for n in new.keys if n not in key_names(obj)], np.zeros(3))
                )
                yield from set_shapes(blocks[obj].data, basis, new.keys, inward[:3, :3])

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
            inward, own = np.linalg.inv(places[obj]), slice(start, start + len(ends))
            start = own.stop
            turns = inward[:3, :3] @ fit.turns[own] @ rests[obj][:3, :3]
            _set_rest_pose(copies[obj], moved(fit.bones[own], inward), turns)
        for obj in members:
            _place(obj, copies, places, rests, added)
        renew_inverses(copies, rests, places)
        bind_again(list(copies.values()))
    except BaseException:
        remove_data(added)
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


def _places(rests: dict[Object, Floats], fit: Refit, reference: Object) -> dict[Object, Floats]:
    """New world matrices. Size goes into them, so that the lengths in animation and drivers stay right."""
    places = {obj: fit.pose.matrix @ rest for obj, rest in rests.items()}
    for (obj, matrix), ends in zip(places.items(), fit.bones, strict=False):
        if obj != reference and obj.type != "ARMATURE":
            matrix[:3, 3] = ends[0]
    return places


def _duplicate(
    obj: Object, name: str, blocks: dict[Any, Any], added: list[bpy.types.ID], *, own_data: bool
) -> None:
    """Notes in `blocks` what stands for each original, and in `added` all that is new."""
    actions = set(bpy.data.actions)
    copy = blocks[obj] = obj.copy()
    added.append(copy)
    copy.name = name
    if own_data:
        copy.data = blocks[obj.data] = obj.data.copy()
        added.append(copy.data)
        copy.data.name = name
        if keys := getattr(obj.data, "shape_keys", None):
            blocks[keys] = copy.data.shape_keys
            added.append(blocks[keys])
    added += set(bpy.data.actions) - actions  # the preferences say whether actions are copied along


def _place(
    obj: Object,
    copies: dict[Object, Object],
    places: dict[Object, Floats],
    rests: dict[Object, Floats],
    added: list[bpy.types.ID],
) -> None:
    """A child keeps its own location, rotation and scale, which may be animated."""
    copy, unbasis = copies[obj], np.linalg.pinv(np.array(obj.matrix_basis))
    if obj.parent and obj.parent in copies:
        copy.parent = copies[obj.parent]
        copy.parent_type, copy.parent_bone = obj.parent_type, obj.parent_bone
        copy.matrix_parent_inverse = obj.matrix_parent_inverse
        if obj in places:
            frame = np.linalg.solve(places[obj.parent] @ socket(copy), places[obj])
            copy.matrix_parent_inverse = Matrix((frame @ unbasis).tolist())
    elif obj in places:
        copy.parent, wanted = None, Matrix(places[obj].tolist())
        shear = np.array(Matrix.LocRotScale(*wanted.decompose())) - places[obj]
        if not places_itself(obj) and np.abs(shear[:3, :3]).max() < 1e-4 * np.abs(places[obj][:3, :3]).max():
            copy.matrix_world = wanted
            return
        added.append(stand := bpy.data.objects.new(f"{copy.name} Place", None))
        bpy.context.scene.collection.objects.link(stand)
        stand.matrix_world = Matrix((places[obj] @ np.linalg.inv(rests[obj])).tolist())
        copy.parent, copy.parent_type = stand, "OBJECT"
        copy.matrix_parent_inverse = Matrix((rests[obj] @ unbasis).tolist())


def _bone_ends(rig: bpy.types.Object, matrix: Floats) -> Floats:
    """(b, 2, 3) heads and tails at rest, under the matrix."""
    ends = [(bone.head_local, bone.tail_local) for bone in rig.data.bones]
    return moved(np.array(ends).reshape(-1, 2, 3), matrix)


def _set_rest_pose(rig: bpy.types.Object, ends: Floats, turns: Floats) -> None:
    """Moves the bones to (b, 2, 3) `ends`, and rolls them by (b, 3, 3) `turns`, in the rig's coordinates.

    Bones can only be moved in Edit Mode, so the rig must be in the view layer, and nothing else selected.
    """
    data: Any = rig.data
    before = {bone.name: (bone.length, np.array(bone.matrix_local)[:3, 2]) for bone in data.bones}
    hidden, mirrored = rig.hide_viewport, data.use_mirror_x
    rig.hide_viewport = data.use_mirror_x = False
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    try:
        bones = [data.edit_bones[name] for name in before]
        for bone, (head, tail) in zip(bones, ends, strict=True):
            bone.head, bone.tail = head, tail
        for bone, turn in zip(bones, turns, strict=True):
            bone.align_roll(turn @ before[bone.name][1])
    finally:
        bpy.ops.object.mode_set(mode="OBJECT")
        rig.select_set(False)
        rig.hide_viewport, data.use_mirror_x = hidden, mirrored
    for bone in rig.pose.bones:
        for constraint in bone.constraints:
            if isinstance(constraint, bpy.types.StretchToConstraint):
                constraint.rest_length *= bone.bone.length / before[bone.name][0]
