"""`densecorr refit` and `densecorr transfer`: whole files in, with rigs and materials, and a new one out."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core import InputError
from ...core.formats.packed import PackedModel
from .. import registration
from ..controls import LAYERS, SCENE_SUFFIXES, Groups, layer_summary
from ..files.outputs import Output, Outputs
from ..files.read import model_path, read_mesh
from ..files.session import all_data, append_displayed, displayed_since, quiet, save_scene, start_afresh
from ..rig.refit import refit_objects
from ..rig.transfer import transfer_to_target
from ..runtime.interface import settings_of
from ..runtime.steps import finish
from ..scene.deleted import remove_data
from ..scene.read import bare_mesh, displayed_positions
from ..scene.write import add_object, key_names
from ..warp.fitting import warp_objects
from ..warp.results import Outcome, outcome
from .arguments import RefitCommand, Rigging, TransferCommand
from .console import Console

_SUFFIX = "Refit"  # in the names of new objects, where the panel puts the target's, which may be a person's
_IMPORTERS: dict[str, Any] = {
    ".obj": bpy.ops.wm.obj_import,
    ".ply": lambda filepath: _add_ply(Path(filepath)),
    ".stl": bpy.ops.wm.stl_import,
    ".fbx": bpy.ops.import_scene.fbx,
    **dict.fromkeys(
        (".glb", ".gltf"),
        lambda filepath: bpy.ops.import_scene.gltf(filepath=filepath, disable_bone_shape=True),
    ),
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), bpy.ops.wm.usd_import),
}


def refit(command: RefitCommand, console: Console) -> int:
    output, (result, scans, of_target) = _output(command, command.key), _warped(command, console, command.key)
    copies = finish(
        refit_objects(replace(result, name=_SUFFIX), scans, neutral=not command.keep_expression),
        console.progress,
    )
    remove_data(of_target)
    # The originals are not written, and engines and scripts know the parts of a rig by their names.
    for original, copy in copies.items():
        for old, new in ((original, copy), (original.data, copy.data)):
            if old != new and not old.library:
                name, old.name = old.name, "Original"
                new.name = name
    return _save(list(copies.values()), output, result, console)


def transfer(command: TransferCommand, console: Console) -> int:
    output, (result, *_) = _output(command), _warped(command, console)
    counts = finish(transfer_to_target(result, LAYERS.keys() - command.skip), console.progress)
    console.say(f"Transferred {layer_summary(counts)}")
    assert result.target
    return _save([result.target], output, result, console)


def _output(command: Rigging, more: Sequence[Path] = ()) -> Output:
    inputs = command.rig, command.target, *more, model_path(command.model) if command.model else None
    return Outputs(inputs, command.force).named(command.output, *SCENE_SUFFIXES)


def _warped(
    command: Rigging, console: Console, more: Sequence[Path] = ()
) -> tuple[Outcome, list[Outcome], set[bpy.types.ID]]:
    """The fit to the target and those to `more` scans, with all data that their files have brought."""
    model = PackedModel.from_file(model_path(command.model)) if command.model else None
    registration.register()  # results and markers are the add-on's properties
    reference = _reference(meshes_in(command.rig, afresh=True), command)
    settings_of(bpy.context).results.clear()  # a .blend may bring its own
    of_rig, outcomes = all_data(), list[Outcome]()
    for path in (command.target, *more):
        target = as_one(meshes_in(path))
        finish(warp_objects(reference, [target], model, command.settings, Groups()), console.progress)
        result = settings_of(bpy.context).result
        console.say(f"{reference.name} onto {path.stem}: {result.verdict}. {result.reason}")
        for note in result.notes.splitlines():
            console.say(f"  {note}")
        if outcomes and result.verdict == "failed":
            raise InputError(f"{path}: its fit has failed, so it cannot be a key")
        outcomes.append(replace(outcome(result), name=path.stem) if outcomes else outcome(result))
    return outcomes[0], outcomes[1:], all_data() - of_rig


def _reference(meshes: list[Object], command: Rigging) -> Object:
    if command.object is None:
        return max(meshes, key=lambda obj: (len(key_names(obj)), obj.dimensions.length))
    if not (named := [obj for obj in meshes if obj.name == command.object]):
        known = ", ".join(repr(obj.name) for obj in meshes)
        raise InputError(f"{command.rig}: no mesh is named {command.object!r}; it has {known}")
    return named[0]


def _save(objects: list[Object], output: Output, result: Outcome, console: Console) -> int:
    settings_of(bpy.context).results.clear()
    keep_only(objects)
    with output.writing() as path:
        save_scene(path)
    console.say(f"Wrote {path}")
    return int(result.verdict == "failed")


def meshes_in(path: Path, *, afresh: bool = False) -> list[Object]:
    """Adds the file to the scene or, `afresh`, puts it in the scene's place. Its scripts are not run."""
    suffix, name = path.suffix.lower(), str(path.absolute())
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if suffix not in (*_IMPORTERS, ".blend"):
        raise InputError(f"{path}: not a format that can be read; use one of {' '.join(_IMPORTERS)} .blend")
    before = set() if afresh else set(bpy.data.objects)
    try:
        with quiet():
            if afresh and suffix == ".blend":
                bpy.ops.wm.open_mainfile(filepath=name, load_ui=False, use_scripts=False)
            elif afresh:
                start_afresh()
            if suffix != ".blend":
                _IMPORTERS[suffix](filepath=name)
            elif not afresh:
                append_displayed(name)
    except (RuntimeError, OSError) as error:
        raise InputError(f"{path}: Blender cannot read it") from error
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    objects = bpy.context.scene.objects if afresh else displayed_since(before, ["MESH"])
    if not (meshes := [obj for obj in objects if obj.type == "MESH" and obj.data.vertices]):
        raise InputError(f"{path}: the file holds no mesh")
    return meshes


def _add_ply(path: Path) -> None:
    add_object(read_mesh(path), path.stem, bpy.context.scene.collection).data.validate()


def as_one(meshes: list[Object]) -> Object:
    largest = max(meshes, key=lambda obj: len(obj.data.vertices))
    for obj in meshes if len(meshes) > 1 else ():  # a join keeps only one object's modifiers and key values
        shown, own = displayed_positions(obj), bare_mesh(obj).vertices
        if shown.shape != own.shape or not np.allclose(shown, own, atol=1e-5 * float(np.ptp(own))):
            obj.data = bpy.data.meshes.new_from_object(
                obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
            )
            obj.modifiers.clear()
    if largest.data.users > 1:
        largest.data = largest.data.copy()
    if len(meshes) > 1:
        with quiet(), bpy.context.temp_override(active_object=largest, selected_editable_objects=meshes):
            bpy.ops.object.join()
    return largest


def keep_only(objects: Collection[Object]) -> None:
    """Removes all other objects, but for those that these use, such as the controls of their drivers."""
    users, needed = bpy.data.user_map(), set[bpy.types.ID](objects)
    candidates = {block for block in users if not isinstance(block, bpy.types.Scene)}
    while more := {block for block in candidates - needed if users[block] & needed}:
        needed |= more
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj not in needed])
    bpy.data.orphans_purge(do_recursive=True)  # type: ignore[call-arg]
