"""Training on objects, in world space."""

from collections.abc import Sequence
from dataclasses import replace

import bpy

from ...core import Mesh
from ...core.formats.labels import read_labels
from ...core.formats.packed import PackedModel
from ...core.geometry.colour import vertex_colours
from ...core.morphable.jobs import train_job
from ...core.morphable.labels import Labels, checked_table, label_table
from ...core.morphable.landmarks import in_correspondence
from ..steps import Status, Steps, part, remote
from .combine import transformed
from .jobs import members_of, subject
from .marker_names import markers_of
from .read import reading, world_matrix


def train_on(
    collection: bpy.types.Collection, labels: Labels, reference: bpy.types.Object | None = None
) -> Steps[PackedModel]:
    """A model of a collection's meshes. The first by name lends its vertex groups.

    Its landmarks are the markers of the reference, if that has the same polygons, or else of a member.
    """
    name, objects, members = collection.name, members_of(collection), list[Mesh]()
    for obj in objects:
        yield Status(f"Reading {obj.name}", 0.05 * len(members) / len(objects))
        mesh = transformed((yield from reading(obj, groups=not members)), world_matrix(obj))
        members.append(_lightened(mesh) if members else mesh)
    marked = None
    for obj in [each for each in (reference, *objects) if each and markers_of(each)]:
        own = yield from subject(obj, at_rest=obj == reference)
        if in_correspondence(own.mesh, members[0]):
            marked = own
            break
    return (yield from part(remote(train_job, members, name, labels, marked), "", 0.05, 1))


def labels_for(objects: Sequence[bpy.types.Object], file: str) -> tuple[Labels, list[str]]:
    """The objects' custom properties and a file's columns, or nothing if none is usable, and remarks.

    A file that is of no use is refused. Properties never are, since they may serve some other end.
    """
    names = [obj.name for obj in objects]
    labels: dict[str, dict[str, float | str]] = {}
    for obj in objects:
        for name, value in obj.items():
            if isinstance(value, float | int | str) and value != "" and not _is_private(obj, name):
                labels.setdefault(name, {})[obj.name] = value
    if file:
        listed = read_labels(bpy.path.abspath(file))
        checked_table(listed, names)
        labels = listed | {name: values for name, values in labels.items() if name not in listed}
    columns, notes = label_table(labels, names)
    return (labels if columns else {}), notes


def _is_private(obj: bpy.types.Object, name: str) -> bool:
    """Before Blender 5, add-ons' settings lie among the custom properties."""
    return name.startswith(("_", "densecorr")) or (
        name in obj.bl_rna.properties and obj.bl_rna.properties[name].is_runtime
    )


def _lightened(member: Mesh) -> Mesh:
    """Without the images and UVs that training has no use for, since all members are held at once."""
    return replace(member, colours=vertex_colours(member), uvs=None, textures=(), groups={})
