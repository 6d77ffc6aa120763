"""One file in which the reference morphs into each target of a batch."""

from collections.abc import Mapping, Sequence
from math import radians
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Vector
from numpy.typing import NDArray

from ...core import Mesh
from ...core.arrays import Floats
from ...core.formats.images import encode_png
from ...core.transfer.colour_bake import BakedColour
from ..files.session import save_scene, start_afresh
from ..scene import bulk
from ..scene.nodes import add_colour_source, new_material, packed_image
from ..scene.write import add_keys, add_object
from .animation import animate, key_frames, key_weights
from .baking import add_morph, show_paint
from .material import MOST_COLOURS, Paint

_FRAMES = 24  # from one shape to the next
_SAMPLES = 300  # of a long glTF animation, as each one evaluates and stores every key
_Y_UP = (".obj", ".glb", ".gltf", ".fbx")  # files that Blender's importers stand upright


class Morph(NamedTuple):
    """One target's part."""

    name: str
    offsets: Floats
    colour: BakedColour | None
    png: NDArray[np.uint8] | None  # the bytes of its image's file
    expression: Mapping[str, float] = {}
    frame: int | None = None  # in a take


def write(
    path: Path,
    reference: Mesh,
    source: Path | None,
    morphs: Sequence[Morph],
    expressions: Mapping[str, Floats] = {},
) -> list[str]:
    """`source` is the reference's file. Returns remarks for the user.

    With `expressions`, those become the keys, and the morphs only give their weights.
    """
    start_afresh()
    scene: Any = bpy.context.scene
    obj: Any = add_object(reference, source.stem if source else "Reference", scene.collection)
    obj.data.shade_smooth()
    if source and source.suffix.lower() in _Y_UP:
        obj.rotation_euler.x = radians(90)
    _show_textures(obj, reference)
    coloured = [morph for morph in morphs if morph.colour]
    most = MOST_COLOURS if path.suffix == ".blend" else 1
    paints = {morph.name: Paint(morph.colour, morph.png) for morph in coloured[:most] if morph.colour}
    if paints and path.suffix == ".glb":
        show_paint(obj, paints.popitem()[1], spare_absent=bool(reference.textures))
    frames = {morph.frame: morph for morph in morphs if morph.frame}
    scene.frame_end = max(frames, default=1 + _FRAMES * len(morphs))
    if expressions:
        add_keys(obj, expressions)
        key_weights(obj, {frame: morph.expression for frame, morph in frames.items()})
    else:
        keys = [add_morph(obj, morph.name, morph.offsets, paints.get(morph.name)).name for morph in morphs]
        if frames:
            key_frames(obj, dict(zip(frames, keys, strict=True)))
        else:
            animate([obj.data.shape_keys.key_blocks[key] for key in keys], 1, scene.frame_end)
    scene.view_layers[0].objects.active, obj.active_shape_key_index = obj, 1
    for area in (area for screen in bpy.data.screens for area in screen.areas if area.type == "VIEW_3D"):
        space: Any = area.spaces[0]
        space.shading.type = "MATERIAL" if coloured else "SOLID"
        space.region_3d.view_location = obj.matrix_basis @ Vector(reference.vertices.mean(axis=0))
        space.region_3d.view_distance = size = 2 * float(np.ptp(reference.vertices, axis=0).max())
        space.clip_start, space.clip_end = size / 100, size * 100
    obj.data.validate()  # an OBJ may repeat or collapse polygons, which Blender does not allow
    steps = (step for step in range(_FRAMES, 0, -1) if _FRAMES % step == 0)
    save_scene(
        path,
        frame_step=next(
            s for s in steps if s == 1 or (not frames and _FRAMES // s * len(morphs) >= _SAMPLES)
        ),
    )
    if coloured and path.suffix == ".glb":
        return [f"glTF cannot blend colours, so {path.name} shows that of {coloured[0].name} throughout"]
    return [f"Only the first {most} shape keys bring their colour"] if len(coloured) > most else []


def _show_textures(obj: Any, mesh: Mesh) -> None:  # noqa: ANN401
    """Gives the object a material for each of the mesh's textures."""
    if not mesh.textures:
        return
    slots = np.full(len(mesh.face_sizes), len(mesh.textures))
    for index, texture in enumerate(mesh.textures):
        material, inlet = new_material(obj.name)
        image = packed_image(obj.name, encode_png(texture.pixels))
        add_colour_source(inlet, "ShaderNodeTexImage", image=image)
        obj.data.materials.append(material)
        slots[texture.polygons] = index
    if slots.max() == len(mesh.textures):
        obj.data.materials.append(None)
    bulk.put(obj.data.polygons, "material_index", slots, np.int32)
