"""`densecorr demo`: the whole job on generated heads, whose true correspondence is known, and its render."""

# Blender's stubs do not know the subtype that `new` returns.
# mypy: disable-error-code="attr-defined"
from collections.abc import Sequence
from dataclasses import replace
from math import radians
from pathlib import Path
from typing import Any

import bpy
from scipy.spatial.transform import Rotation

from ...core import Mesh, Solver, train
from ...core.arrays import Floats, length
from ...core.example import example
from ...core.formats.atomic import atomic
from ..files.outputs import Outputs
from ..files.session import quiet, save_scene, scratch_data, start_afresh
from ..scene.nodes import add_colour_source, add_node, new_material, new_world, surface_inlets
from ..scene.read import local_mesh
from ..scene.write import add_object, add_shape_key
from .arguments import DemoCommand
from .console import Console

_MEMBERS = 30
_MM = 1000  # in a metre, the bundled model's unit
_TURN = Rotation.from_euler("xyz", (70, -25, 140), degrees=True)
_STEPS = (0, 0.25, 0.5, 0.75, 1)
_PANEL_PIXELS = 300
_PANEL_SHAPE = 1.5  # height over width
_ASIDE = radians(-25)  # how the heads face the camera
_BACKDROP = (0.018, 0.02, 0.026)


def run(command: DemoCommand, console: Console) -> int:
    blend, picture = command.output / "demo.blend", command.output / "demo.png"
    output = Outputs(force=command.force).derived([blend, picture], "demo")
    start_afresh()
    heads = example(_MEMBERS)
    scan, truth = _remeshed(heads.stranger)

    console.say(f"Training on {_MEMBERS} generated heads")
    model = train(heads.members, console.progress, count=_MEMBERS)

    console.say(f"Warping onto an unseen head: remeshed to {len(scan.vertices):,} vertices, turned, in mm")
    posed = replace(scan, vertices=_MM * _TURN.apply(scan.vertices))
    fit = Solver(model).fit(posed, progress=console.progress)
    errors = length(fit.vertices - _MM * _TURN.apply(truth))
    console.say(f"Verdict: {fit.verdict.grade}. {fit.verdict.reason}")
    console.say(f"Mean error from the true correspondence: {errors.mean():.2f} mm")

    console.say("Rendering the morph")
    head = add_object(model.mesh, "Head", bpy.context.scene.collection)
    key = add_shape_key(head, "Scan", fit.shape - model.mesh.vertices)
    target = add_object(scan, "Scan", bpy.context.scene.collection)
    with output.writing(), quiet():
        _light([head, target])
        with atomic(picture) as scratch:
            _render_strip(head, key.name, target, scratch)
        _animate(head, key, target)
        save_scene(blend)
    console.say(f"Wrote {picture} and {blend}")
    return 0


def _remeshed(head: Mesh) -> tuple[Mesh, Floats]:
    """The head with new vertices and triangles, and where its own vertices lie on that surface."""
    with scratch_data():
        obj = add_object(head, "Scan", bpy.context.scene.collection)
        obj.modifiers.new("Smooth", "SUBSURF")
        truth = local_mesh(obj).vertices[: len(head.vertices)]  # subdivision puts the old vertices first
        decimate: Any = obj.modifiers.new("Remesh", "DECIMATE")
        decimate.ratio, decimate.use_collapse_triangulate = 0.4, True
        return local_mesh(obj), truth


def _light(heads: Sequence[bpy.types.Object]) -> None:
    """Sets up Cycles, the one renderer that needs no graphics driver, and gives the heads a skin.

    One sun, and a glow in place of fill light, give a clean picture from few samples.
    """
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.use_denoising = 20, 0, False
    scene.view_settings.view_transform = "Standard"
    scene.render.dither_intensity, scene.render.image_settings.compression = 0, 90
    scene.world = new_world("Backdrop", _BACKDROP)
    scene.world.cycles.sampling_method = "NONE"
    sun = bpy.data.lights.new("Sun", "SUN")
    sun.energy, sun.angle = 3.4, radians(15)
    _add(sun).rotation_euler = radians(62), 0, radians(-42)

    skin, inlet = new_material("Skin")
    skin.cycles.emission_sampling = "NONE"
    tree, shader = skin.node_tree, inlet.node.inputs
    shader["Specular IOR Level"].default_value = 0.15
    facing = add_node(tree, "ShaderNodeLayerWeight", (-600, -200)).outputs["Facing"]
    glow = add_node(tree, "ShaderNodeMapRange", (-400, -200), facing, 0, 1, 0.3, 0.05)
    tree.links.new(glow.outputs["Result"], shader["Emission Strength"])
    tree.links.new(
        add_colour_source(inlet, "ShaderNodeVertexColor").outputs["Color"], shader["Emission Color"]
    )
    for head in heads:
        head.data.materials.append(skin)
        head.data.shade_smooth()
        head.rotation_euler.z = _ASIDE


def _render_strip(head: bpy.types.Object, key: str, scan: bpy.types.Object, path: Path) -> None:
    """A PNG of the head at five values of its shape key, with the scan last."""
    scene = bpy.context.scene
    with scratch_data():
        row = {}
        for value in _STEPS:
            copy = row[f"{value:.0%}"] = _add(head.data.copy())
            copy.data.shape_keys.key_blocks[key].value, copy.rotation_euler = value, head.rotation_euler
        row["scan"] = scan
        spacing, floor = _line_up(list(row.values()), head)
        ink = new_material("Ink")[0]
        ink.cycles.emission_sampling = "NONE"
        glow = add_node(ink.node_tree, "ShaderNodeEmission", (0, 0)).outputs[0]
        ink.node_tree.links.new(glow, surface_inlets(ink.node_tree)[0])
        for words, obj in row.items():
            text = bpy.data.curves.new(words, "FONT")
            text.body, text.size, text.align_x = words, 0.1 * spacing, "CENTER"
            text.materials.append(ink)
            caption = _add(text)
            caption.location, caption.rotation_euler.x = (obj.location.x, -spacing, floor), radians(90)
        head.hide_render = True
        scene.render.filepath = str(path.absolute())
        bpy.ops.render.render(write_still=True)
    head.hide_render, scene.render.filepath = False, "//morph"


def _animate(head: bpy.types.Object, key: bpy.types.ShapeKey, scan: bpy.types.Object) -> None:
    """The head morphs into the scan beside it and back, in four seconds."""
    _line_up([head, scan], head)
    bpy.context.scene.frame_end = 96
    for frame, value in ((49, 1.0), (97, 0.0), (1, 0.0)):
        key.value = value
        key.keyframe_insert("value", frame=frame)
    head.active_shape_key_index = 1
    bpy.context.view_layer.objects.active = head
    for screen in bpy.data.screens:
        for area in screen.areas:
            if area.type == "VIEW_3D":
                area.spaces[0].region_3d.view_perspective = "CAMERA"
                area.spaces[0].shading.color_type = "VERTEX"


def _line_up(row: Sequence[bpy.types.Object], head: bpy.types.Object) -> tuple[float, float]:
    """Spaces the objects out before a new camera. Returns their spacing and a height for captions."""
    scene = bpy.context.scene
    bpy.context.view_layer.update()
    bottom, top = head.bound_box[0][2], head.bound_box[6][2]
    height = 1.38 * (top - bottom)
    spacing, middle = height / _PANEL_SHAPE, top - 0.43 * height
    for place, obj in enumerate(row):
        obj.location.x = (place - (len(row) - 1) / 2) * spacing
    lens = bpy.data.cameras.new("Camera")
    lens.type, lens.sensor_fit, lens.ortho_scale = "ORTHO", "VERTICAL", height
    scene.camera = _add(lens)
    scene.camera.location, scene.camera.rotation_euler.x = (0, -4 * height, middle), radians(90)
    scene.render.resolution_x = _PANEL_PIXELS * len(row)
    scene.render.resolution_y = round(_PANEL_PIXELS * _PANEL_SHAPE)
    return spacing, middle - 0.45 * height


def _add(data: bpy.types.ID) -> bpy.types.Object:
    obj = bpy.data.objects.new(data.name, data)
    bpy.context.scene.collection.objects.link(obj)
    return obj
