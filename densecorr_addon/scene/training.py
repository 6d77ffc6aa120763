"""Training on objects, in world space."""

from dataclasses import replace

import bpy

from ...core import Mesh
from ...core.formats.packed import PackedModel
from ...core.geometry.colour import vertex_colours
from ...core.morphable.jobs import train_job
from ..steps import Status, Steps, part, remote
from .combine import transformed
from .jobs import members_of
from .read import reading, world_matrix


def train_on(collection: bpy.types.Collection) -> Steps[PackedModel]:
    """A model of a collection's meshes. The first by name lends its vertex groups."""
    name, objects, members = collection.name, members_of(collection), list[Mesh]()
    for obj in objects:
        yield Status(f"Reading {obj.name}", 0.05 * len(members) / len(objects))
        mesh = transformed((yield from reading(obj, groups=not members)), world_matrix(obj))
        members.append(_lightened(mesh) if members else mesh)
    return (yield from part(remote(train_job, members, name), "", 0.05, 1))


def _lightened(member: Mesh) -> Mesh:
    """Without the images and UVs that training has no use for, since all members are held at once."""
    return replace(member, colours=vertex_colours(member), uvs=None, textures=(), groups={})
