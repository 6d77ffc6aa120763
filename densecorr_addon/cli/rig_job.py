"""What `densecorr refit` and `densecorr transfer` share: the warp before, and the file after."""

from argparse import Namespace
from collections.abc import Callable, Collection
from typing import Any

import bpy

from ...core import InputError
from ...core.formats.packed import PackedModel
from .. import registration
from ..files.save import save_scene
from ..inputs import model_path
from ..scene.jobs import warp_objects
from ..scene.result import Outcome, outcome
from ..scene.rig_keys import key_names
from ..steps import finish
from ..ui.settings import settings_of
from .console import Console
from .outputs import prepare
from .rig_files import as_one, keep_only, meshes_in

_NO_GROUPS = dict.fromkeys(("exclude", "pin", "target_exclude"), "")


def run_on_rig(options: Namespace, console: Console, carry: Callable[[Outcome], Collection[Any]]) -> int:
    """`carry` does the command's own work, and returns the objects to write."""
    model_file = options.model and model_path(options.model)
    prepare([options.output], filter(None, [options.rig, options.target, model_file]))
    model = PackedModel.from_file(model_file) if model_file else None
    if not hasattr(bpy.types.Scene, "densecorr"):  # results and markers are the add-on's properties
        registration.register()
    reference = _reference(meshes_in(options.rig, afresh=True), options)
    target = as_one(meshes_in(options.target))

    finish(warp_objects(reference, [target], model, vars(options) | _NO_GROUPS), console.progress)
    settings = settings_of(bpy.context)
    result = settings.results[0]
    console.say(f"{reference.name} onto {options.target.stem}: {result.verdict}. {result.reason}")
    for note in result.notes.splitlines():
        console.say(f"  {note}")
    failed, objects = result.verdict == "failed", carry(outcome(result))
    settings.results.clear()
    keep_only(objects)
    save_scene(options.output)
    console.say(f"Wrote {options.output}")
    return int(failed)


def _reference(meshes: list[bpy.types.Object], options: Namespace) -> bpy.types.Object:
    if options.object is None:
        return max(meshes, key=lambda obj: (len(key_names(obj)), obj.dimensions.length))
    if not (named := [obj for obj in meshes if obj.name == options.object]):
        known = ", ".join(repr(obj.name) for obj in meshes)
        raise InputError(f"{options.rig}: no mesh is named {options.object!r}; it has {known}")
    return named[0]
