"""A collection's objects as specimens for the statistics, in world space."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import bpy

from ...core import InputError, Mesh
from ...core.geometry.landmarks import Landmarks
from ...core.jobs import Subject
from ..steps import Status, Steps
from .jobs import members_of, subject

Kept = TypeVar("Kept")


def specimens(collection: bpy.types.Collection, keep: Callable[[str, Subject], Kept]) -> Steps[list[Kept]]:
    """What `keep` takes from each mesh as it is displayed, since all are held at once."""
    objects, kept = members_of(collection), list[Kept]()
    if not objects:
        raise InputError(f"The collection '{collection.name}' holds no meshes")
    for obj in objects:
        yield Status(f"Reading {obj.name}", len(kept) / len(objects))
        kept.append(keep(obj.name, (yield from subject(obj))))
    return kept


def geometry(name: str, specimen: Subject) -> Mesh:
    return replace(specimen.mesh, uvs=None, colours=None, textures=(), name=name)


def markers(name: str, specimen: Subject) -> tuple[str, Landmarks]:
    if specimen.landmarks is None:
        raise InputError(f"'{name}' has no markers")
    return name, specimen.landmarks
