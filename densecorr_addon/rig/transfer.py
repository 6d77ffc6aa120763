"""The reference's shape keys, UV maps, vertex groups, colours and markers, put on the target.

Layers go beside those that it has, and each notes in `undo` how to take itself away again.
"""

from collections.abc import Callable, Collection, Mapping, Sized
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import Object

from ...core import InputError, Landmarks, Layers, Mesh, transfer_layers
from ...core.arrays import Floats, batches, mean_by
from ...core.geometry.mesh import moved
from ..markers.objects import add_markers, object_landmarks
from ..markers.properties import has
from ..runtime.steps import Status, Steps, part, remote
from ..scene import bulk, write
from ..scene.read import bare_mesh, world_matrix
from ..scene.write import MOST_UV_MAPS, require_writable
from ..warp.results import Outcome, digest
from .family import driver_targets, drivers

_LEAST_WEIGHT = 1e-4
_WEIGHTS_AT_ONCE = 20_000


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
    _check_room(target, layers)

    scan, matrix, before = bare_mesh(target), world_matrix(target), digest(target)
    # The fit lies on the target as it is displayed.
    if np.array_equal((shown := bare_mesh(target, at_rest=False)).corners, scan.corners):
        scan = shown
    own = replace(own, vertices=moved(own.vertices, own_matrix), groups={})
    scan = replace(scan, vertices=moved(scan.vertices, matrix))
    job = remote(transfer_layers, own, outcome.on_target, scan, layers, expression=outcome.expression)
    carried = yield from part(job, "", 0.05, 0.85)

    if digest(target) != before:
        raise InputError(f"'{target.name}' has been edited since the warp; warp again")
    inward, marked = np.linalg.inv(matrix), []
    with ExitStack() as undo:
        yield Status("Writing", 0.9)
        groups = yield from _add_groups(target, carried.groups, undo)
        yield from _add_uvs(target, carried.uvs, undo)
        yield from _add_colours(target, carried.colours, undo)
        names = yield from _add_keys(target, carried.keys, inward[:3, :3], undo)
        _copy_key_settings(reference, target, names, groups)
        if marks := carried.landmarks:
            points = moved(marks.points, inward)
            points[[has(target, name) for name in marks.names or ()]] = np.nan
            marked = add_markers(target, Landmarks(points, marks.names))
        undo.pop_all()
    target.data.update()
    added: dict[str, Sized] = {"shape_keys": names, "uvs": carried.uvs, "groups": groups}
    added |= {"colours": carried.colours, "markers": marked}
    return {kind: len(each) for kind, each in added.items()}


def _layers(outcome: Outcome, own: Mesh, matrix: Floats, kinds: Collection[str]) -> Steps[Layers]:
    data: Any = outcome.reference.data
    keys = (yield from write.key_offsets(outcome.reference, matrix)) if "shape_keys" in kinds else {}
    for name in write.own_morphs(keys, outcome.offsets @ matrix[:3, :3].T):
        del keys[name]
    groups = dict(own.groups)
    masks = {data.shape_keys.key_blocks[name].vertex_group for name in keys} - {""}
    if masks and "groups" not in kinds:
        every = bare_mesh(outcome.reference, groups=True).groups
        groups = {name: weights for name, weights in every.items() if name in masks}
    colours = {layer.name: _per_vertex(layer, own) for layer in data.color_attributes if "colours" in kinds}
    uvs = {layer.name: bulk.get(layer.uv, "vector", 2) for layer in data.uv_layers if "uvs" in kinds}
    marks = object_landmarks(outcome.reference, own) if "markers" in kinds else None
    return Layers(keys, groups, colours, uvs, marks and Landmarks(moved(marks.points, matrix), marks.names))


def _per_vertex(layer: Any, mesh: Mesh) -> Floats:  # noqa: ANN401
    """(n, 4) linear RGBA."""
    colours = bulk.get(layer.data, "color", 4)
    return colours if layer.domain == "POINT" else mean_by(mesh.corners, colours, len(mesh.vertices))


def _check_room(target: Object, layers: Layers) -> None:
    data: Any = target.data
    if layers.keys:
        write.require_relative_keys(target)
    if len(data.uv_layers) + len(layers.uvs) > MOST_UV_MAPS:
        raise InputError(f"'{target.name}' would have more than Blender's {MOST_UV_MAPS} UV maps")


def _on_failure(undo: ExitStack, obj: Object, removal: Callable[[str], object], name: str) -> None:
    def remove() -> None:
        with suppress(ReferenceError, KeyError):  # the user was quicker
            if obj.mode != "EDIT":
                removal(name)

    undo.callback(remove)


def _pause(obj: Object) -> Steps[None]:
    yield None
    require_writable(obj)


def _add_groups(obj: Object, groups: Mapping[str, Floats], undo: ExitStack) -> Steps[dict[str, str]]:
    """Returns the name that each group was given."""
    names = {}
    for name, weights in groups.items():
        yield from _pause(obj)
        names[name] = obj.vertex_groups.new(name=name).name
        _on_failure(undo, obj, lambda new: obj.vertex_groups.remove(obj.vertex_groups[new]), names[name])
        members = np.flatnonzero(weights > _LEAST_WEIGHT)
        for some in batches(len(members), _WEIGHTS_AT_ONCE):
            write.set_weights(obj.vertex_groups[names[name]], members[some], weights[members[some]])
            yield from _pause(obj)
    return names


def _add_uvs(obj: Object, maps: Mapping[str, Floats], undo: ExitStack) -> Steps[None]:
    data: Any = obj.data
    for name, uvs in maps.items():
        yield from _pause(obj)
        new = data.uv_layers.new(name=name, do_init=False).name
        _on_failure(undo, obj, lambda new: data.uv_layers.remove(data.uv_layers[new]), new)
        bulk.put(data.uv_layers[new].uv, "vector", uvs)


def _add_colours(obj: Object, layers: Mapping[str, Floats], undo: ExitStack) -> Steps[None]:
    data: Any = obj.data
    for name, colours in layers.items():
        yield from _pause(obj)
        new = data.color_attributes.new(name, "FLOAT_COLOR", "POINT").name
        _on_failure(undo, obj, lambda new: data.color_attributes.remove(data.color_attributes[new]), new)
        bulk.put(data.color_attributes[new].data, "color", colours)
        for role in ("default_color_name", "active_color_name"):
            setattr(data.color_attributes, role, getattr(data.color_attributes, role) or new)


def _add_keys(
    obj: Object, keys: Mapping[str, Floats], linear: Floats, undo: ExitStack
) -> Steps[dict[str, str]]:
    """Returns the name that each key was given. `linear` takes the offsets to the object's coordinates."""
    data: Any = obj.data
    if keys and not data.shape_keys:
        _on_failure(undo, obj, lambda _: obj.shape_key_clear(), "")
    names = {}
    for name, offsets in keys.items():
        yield from _pause(obj)
        names[name] = write.add_shape_key(obj, name, offsets @ linear.T).name
        _on_failure(undo, obj, lambda new: obj.shape_key_remove(data.shape_keys.key_blocks[new]), names[name])
    return names


def _copy_key_settings(
    source: Object, obj: Object, keys: Mapping[str, str], groups: Mapping[str, str]
) -> None:
    """Ranges, relative keys, masks and drivers. `keys` and `groups` give the new name for each old one."""
    old, new = source.data.shape_keys, obj.data.shape_keys
    paths = {}
    for name, new_name in keys.items():
        if (model := old.key_blocks.get(name)) is None:
            continue
        key = new.key_blocks[new_name]
        key.slider_min = -10  # each end of the range limits the other
        key.slider_max, key.slider_min = model.slider_max, model.slider_min
        key.value, key.mute = 0, model.mute
        key.vertex_group = groups.get(model.vertex_group, "")
        key.relative_key = new.key_blocks.get(keys.get(model.relative_key.name, ""), new.reference_key)
        paths[model.path_from_id()] = key.path_from_id()

    def renamed(path: str) -> str | None:
        block, _, setting = path.rpartition(".")
        return f"{paths[block]}.{setting}" if block in paths else None

    for curve in drivers(old):
        if path := renamed(curve.data_path):
            copy = (new.animation_data or new.animation_data_create()).drivers.from_existing(src_driver=curve)
            copy.data_path = path
            for target in driver_targets(copy):
                # A key that another key drives, as a corrective one is, listens to the target's own.
                start, block, rest = target.data_path.partition("key_blocks[")
                if target.id in (old, source, source.data) and (path := renamed(block + rest)):
                    target.id = {old: new, source: obj, source.data: obj.data}[target.id]
                    target.data_path = start + path
