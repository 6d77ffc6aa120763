"""The example scene."""

import bpy

from ...core import Mesh
from ...core.example import example
from ..runtime.steps import Status, Steps, remote
from ..scene.nodes import default_material
from ..scene.write import add_object

_MEMBERS = 12
_APART = 0.3  # metres between the heads


def example_scene() -> Steps[bpy.types.Scene]:
    """A new scene with a reference, a scan beside it, and hidden heads to train on."""
    heads = yield from remote(example, _MEMBERS)
    scene = bpy.data.scenes.new("DenseCorr Example")
    people = bpy.data.collections.new("People")
    scene.collection.children.link(people)
    try:
        for index, member in enumerate(heads.members):
            yield Status("Adding heads", index / _MEMBERS)
            person = _head(member, f"Person {index + 1:02}", people)
            person.location = _APART * (index % 4 - 1.5), _APART * (2 + index // 4), 0
        yield None
        scan = _head(heads.scan, "Scan", scene.collection)
        yield None
        head = _head(heads.mean, "Head", scene.collection)
    except BaseException:
        objects = scene.collection.all_objects[:]
        bpy.data.batch_remove([*objects, *(obj.data for obj in objects), people, scene])
        raise
    for obj in (head, scan):
        obj.data.materials.append(default_material(obj))
    head.location.x, scan.location.x, scan.rotation_euler.z = -_APART / 2, _APART / 2, -0.35
    scene.view_layers[0].update()  # Blender 5 builds a new scene's layers only then
    scene.view_layers[0].layer_collection.children[0].hide_viewport = people.hide_render = True
    settings = scene.densecorr  # type: ignore[attr-defined]
    settings.reference, settings.target, settings.collection = head, scan, people
    settings.model_source = "HEAD"
    return scene


def _head(mesh: Mesh, name: str, collection: bpy.types.Collection) -> bpy.types.Object:
    obj = add_object(mesh, name, collection)
    obj.data.shade_smooth()
    return obj
