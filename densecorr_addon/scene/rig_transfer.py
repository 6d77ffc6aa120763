"""The reference's shape keys, UV maps, vertex groups, colours and markers, put on the target."""

from collections.abc import Collection, Sized
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from ...core import InputError, Mesh
from ...core.arrays import Floats, sum_by
from ...core.geometry.landmarks import Landmarks
from ...core.transfer.retarget import Layers, transfer_layers
from ..steps import Status, Steps, part, remote
from . import bulk, rig_layers
from .combine import moved
from .marker_names import has
from .markers import add_markers, object_landmarks
from .read import world_matrix
from .result import Outcome, digest
from .rig_keys import bare_mesh, key_offsets, own_morphs
from .write import require_writable


def transfer_to_target(outcome: Outcome, kinds: Collection[str]) -> Steps[dict[str, int]]:
    """Adds the `kinds` of `controls.LAYERS` beside what the target has. Returns how many of each."""
    reference, target = outcome.reference, outcome.target
    if target is None:
        raise InputError("The target has been deleted since the warp")
    if target.type != "MESH":
        raise InputError(f"'{target.name}' has no faces to transfer to")
    if reference.mode == "EDIT":
        raise InputError(f"'{reference.name}' is in Edit Mode; switch to Object Mode first")
    require_writable(target)
    yield Status("Reading", 0)
    own, own_matrix = bare_mesh(reference, groups="groups" in kinds), world_matrix(reference)
    layers = yield from _layers(outcome, own, own_matrix, kinds)
    if not any(vars(layers).values()):
        raise InputError(f"'{reference.name}' has none of the chosen data to transfer")
    rig_layers.check_room(target, layers)

    scan, matrix, before = bare_mesh(target), world_matrix(target), digest(target)
    # The fit lies on the target as it is displayed.
    if np.array_equal((shown := bare_mesh(target, at_rest=False)).corners, scan.corners):
        scan = shown
    own = replace(own, vertices=moved(own.vertices, own_matrix), groups={})
    scan = replace(scan, vertices=moved(scan.vertices, matrix))
    carried = yield from part(remote(transfer_layers, own, outcome.on_target, scan, layers), "", 0.05, 0.85)

    if digest(target) != before:
        raise InputError(f"'{target.name}' has been edited since the warp; warp again")
    inward, marked = np.linalg.inv(matrix), []
    with ExitStack() as undo:
        yield Status("Writing", 0.9)
        groups = yield from rig_layers.add_groups(target, carried.groups, undo)
        yield from rig_layers.add_uvs(target, carried.uvs, undo)
        yield from rig_layers.add_colours(target, carried.colours, undo)
        names = yield from rig_layers.add_keys(target, carried.keys, inward[:3, :3], undo)
        rig_layers.copy_key_settings(reference, target, names, groups)
        if marks := carried.landmarks:
            points = moved(marks.points, inward)
            points[[has(target, name) for name in marks.names or ()]] = np.nan
            marked = add_markers(target, Landmarks(points, marks.names))
        undo.pop_all()
    target.data.update()
    added: dict[str, Sized] = {
        "shape_keys": names,
        "uvs": carried.uvs,
        "groups": groups,
        "colours": carried.colours,
    }
    return {kind: len(each) for kind, each in added.items()} | {"markers": len(marked)}


def _layers(outcome: Outcome, own: Mesh, matrix: Floats, kinds: Collection[str]) -> Steps[Layers]:
    data: Any = outcome.reference.data
    keys = (yield from key_offsets(outcome.reference, matrix)) if "shape_keys" in kinds else {}
    for name in own_morphs(keys, outcome.offsets @ matrix[:3, :3].T):
        del keys[name]
    groups = dict(own.groups)
    if "groups" not in kinds and (
        masks := {data.shape_keys.key_blocks[name].vertex_group for name in keys} - {""}
    ):
        groups = {
            name: w for name, w in bare_mesh(outcome.reference, groups=True).groups.items() if name in masks
        }
    colours = {layer.name: _per_vertex(layer, own) for layer in data.color_attributes if "colours" in kinds}
    uvs = {layer.name: bulk.get(layer.uv, "vector", 2) for layer in data.uv_layers if "uvs" in kinds}
    marks = object_landmarks(outcome.reference, own) if "markers" in kinds else None
    return Layers(keys, groups, colours, uvs, marks and Landmarks(moved(marks.points, matrix), marks.names))


def _per_vertex(layer: Any, mesh: Mesh) -> Floats:  # noqa: ANN401
    """(n, 4) linear RGBA."""
    colours, count = bulk.get(layer.data, "color", 4), len(mesh.vertices)
    if layer.domain == "POINT":
        return colours
    return sum_by(mesh.corners, colours, count) / np.bincount(mesh.corners, minlength=count).clip(1)[:, None]
