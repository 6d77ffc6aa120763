"""Objects whose shape keys are a model's sliders."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import cast

import bpy
import numpy as np
from mathutils import Matrix

from ...core import InputError, Mesh
from ...core.arrays import Floats
from ...core.formats.packed import PackedModel
from ...core.geometry.similarity import Similarity
from ...core.morphable.face import Face
from ...core.morphable.jobs import FittedFace, fit_face_job, region_job, sliders_job
from ...core.morphable.sliders import Slider
from ..inputs import group_weights
from ..steps import Status, Steps, part, remote
from .combine import transformed
from .keys import add_shape_key, require_relative_keys
from .morph_material import default_material
from .read import GEOMETRY_TYPES, in_scene, local_mesh, reading, world_matrix
from .slider_colour import add_colour_sum
from .slider_list import Entry, Record, keep_record, record_of
from .slider_values import RANGE, face_values, set_values, sliders_of
from .write import add_object, set_attributes


def add_sliders(
    model: PackedModel, name: str, collection: bpy.types.Collection, face: Face | None = None
) -> Steps[bpy.types.Object]:
    """A new object with a slider for each attribute and component, set to `face` or else to the mean."""
    mean, attributes, sliders = yield from part(remote(sliders_job, model), "", 0, 0.5)
    labels = {
        each.name: (each.name, each.mean, each.deviation, each.evidence.tolist()) for each in attributes
    }
    with _new_object(mean, name, collection) as obj:
        entries, tints = [], {}
        for index, slider in enumerate(sliders):
            yield Status("Adding sliders", 0.5 + 0.5 * index / len(sliders))
            entry = _add_key(obj, slider)
            entries.append(entry._replace(label=labels[slider.name]) if slider.kind == "attribute" else entry)
            if slider.tint is not None:
                tints[entry.key] = slider.tint
        keep_record(obj, record := Record(_digest(model), tuple(entries)))
        yield None
        if tints and mean.colours is not None:
            add_colour_sum(obj, mean.colours, tints)
        set_values(obj, face_values(record, face) if face else {})
    return obj


def made_from(obj: bpy.types.Object | None, model: PackedModel) -> bool:
    return (record := record_of(obj)) is not None and record.model == _digest(model)


def add_region(obj: bpy.types.Object, model: PackedModel, group: str) -> Steps[None]:
    """More sliders, which move only one of the object's vertex groups."""
    if not made_from(obj, model):
        raise InputError(f"'{obj.name}' was made from another model; choose that one in the Model panel")
    if any(entry.region == group for entry in sliders_of(obj).entries):
        raise InputError(f"'{obj.name}' has sliders for '{group}' already")
    require_relative_keys(obj)
    weights = _groups(obj, [group])[group]
    sliders = yield from remote(region_job, model, group, weights)
    require_relative_keys(obj)
    record = sliders_of(obj)
    keep_record(obj, record._replace(entries=(*record.entries, *(_add_key(obj, each) for each in sliders))))


def fitted_face(
    model: PackedModel, scan: bpy.types.Object, obj: bpy.types.Object | None = None
) -> Steps[FittedFace]:
    """The model's fit to the scan in world space, under the regions that `obj` has sliders for."""
    if scan.type not in GEOMETRY_TYPES or not in_scene(scan):
        raise InputError(f"'{scan.name}' is not a mesh in a scene")
    regions = {}
    if obj:
        require_relative_keys(obj)
        named = dict.fromkeys(entry.region for entry in sliders_of(obj).of_kind("region"))
        regions = _groups(obj, [name for name in named if name in obj.vertex_groups])
    mesh = transformed((yield from reading(scan)), world_matrix(scan))
    return (yield from remote(fit_face_job, model, mesh, regions))


def place(obj: bpy.types.Object, pose: Similarity) -> None:
    matrix = np.eye(4)
    matrix[:3] = np.c_[pose.scale * pose.rotation, pose.shift]
    obj.matrix_world = Matrix(matrix.tolist())


def add_completed(fit: FittedFace, name: str, collection: bpy.types.Collection) -> bpy.types.Object:
    """The completed scan, with its uncertainty in world units."""
    local = replace(fit.completed, vertices=fit.pose.inverse()(fit.completed.vertices))
    with _new_object(local, name, collection) as obj:
        place(obj, fit.pose)
        set_attributes(obj, {"densecorr_uncertainty": fit.uncertainty, "densecorr_unseen": fit.unseen})
    return obj


@contextmanager
def _new_object(mesh: Mesh, name: str, collection: bpy.types.Collection) -> Iterator[bpy.types.Object]:
    """It is removed again unless the block runs to its end."""
    obj = add_object(mesh, name, collection)
    data = cast(bpy.types.Mesh, obj.data)
    try:
        data.shade_smooth()
        yield obj
        if mesh.colours is not None:
            data.materials.append(default_material(obj))
    except BaseException:
        bpy.data.meshes.remove(data)
        raise


def _add_key(obj: bpy.types.Object, slider: Slider) -> Entry:
    key = add_shape_key(
        obj, slider.name, np.zeros(3, np.float32) if slider.offsets is None else slider.offsets
    )
    key.slider_min, key.slider_max = -RANGE, RANGE
    direction = [] if slider.kind in ("shape", "colour") else slider.direction.weights.tolist()
    return Entry(key.name, slider.kind, direction, slider.region)


def _groups(obj: bpy.types.Object, names: Sequence[str]) -> dict[str, Floats]:
    if not names:
        return {}
    mesh = local_mesh(obj, at_rest=True, groups=True)
    return {name: weights for name in names if (weights := group_weights(mesh, [name])) is not None}


def _digest(model: PackedModel) -> str:
    return hashlib.sha256(model.content).hexdigest()
