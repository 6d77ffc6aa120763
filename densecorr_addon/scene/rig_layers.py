"""Adds layers to a mesh beside those that it has. Each notes in `undo` how to take itself away again."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
from bpy.types import Object

from ...core import InputError
from ...core.arrays import Floats, batches
from ...core.transfer.retarget import Layers
from ..steps import Steps
from . import bulk
from .keys import add_shape_key, require_relative_keys
from .rig_links import driver_targets, drivers
from .write import require_writable, set_weights

_MAX_UV_MAPS = 8  # Blender's
_LEAST_WEIGHT = 1e-4
_WEIGHTS_AT_ONCE = 20_000


def check_room(target: Object, layers: Layers) -> None:
    data: Any = target.data
    if layers.keys:
        require_relative_keys(target)
    if len(data.uv_layers) + len(layers.uvs) > _MAX_UV_MAPS:
        raise InputError(f"'{target.name}' would have more than Blender's {_MAX_UV_MAPS} UV maps")


def _on_failure(undo: ExitStack, obj: Object, removal: Callable[[str], object], name: str) -> None:
    def remove() -> None:
        with suppress(ReferenceError, KeyError):  # the user was quicker
            if obj.mode != "EDIT":
                removal(name)

    undo.callback(remove)


def _pause(obj: Object) -> Steps[None]:
    yield None
    require_writable(obj)


def add_groups(obj: Object, groups: Mapping[str, Floats], undo: ExitStack) -> Steps[dict[str, str]]:
    """Returns the name that each group was given."""
    names = {}
    for name, weights in groups.items():
        yield from _pause(obj)
        names[name] = obj.vertex_groups.new(name=name).name
        _on_failure(undo, obj, lambda new: obj.vertex_groups.remove(obj.vertex_groups[new]), names[name])
        members = np.flatnonzero(weights > _LEAST_WEIGHT)
        for some in batches(len(members), _WEIGHTS_AT_ONCE):
            set_weights(obj.vertex_groups[names[name]], members[some], weights[members[some]])
            yield from _pause(obj)
    return names


def add_uvs(obj: Object, maps: Mapping[str, Floats], undo: ExitStack) -> Steps[None]:
    data: Any = obj.data
    for name, uvs in maps.items():
        yield from _pause(obj)
        new = data.uv_layers.new(name=name, do_init=False).name
        _on_failure(undo, obj, lambda new: data.uv_layers.remove(data.uv_layers[new]), new)
        bulk.put(data.uv_layers[new].uv, "vector", uvs)


def add_colours(obj: Object, layers: Mapping[str, Floats], undo: ExitStack) -> Steps[None]:
    data: Any = obj.data
    for name, colours in layers.items():
        yield from _pause(obj)
        new = data.color_attributes.new(name, "FLOAT_COLOR", "POINT").name
        _on_failure(undo, obj, lambda new: data.color_attributes.remove(data.color_attributes[new]), new)
        bulk.put(data.color_attributes[new].data, "color", colours)
        for role in ("default_color_name", "active_color_name"):
            setattr(data.color_attributes, role, getattr(data.color_attributes, role) or new)


def add_keys(
    obj: Object, keys: Mapping[str, Floats], linear: Floats, undo: ExitStack
) -> Steps[dict[str, str]]:
    """Returns the name that each key was given. `linear` takes the offsets to the object's coordinates."""
    data: Any = obj.data
    if keys and not data.shape_keys:
        _on_failure(undo, obj, lambda _: obj.shape_key_clear(), "")
    names = {}
    for name, offsets in keys.items():
        yield from _pause(obj)
        names[name] = add_shape_key(obj, name, offsets @ linear.T).name
        _on_failure(undo, obj, lambda new: obj.shape_key_remove(data.shape_keys.key_blocks[new]), names[name])
    return names


def copy_key_settings(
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
