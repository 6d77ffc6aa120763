import subprocess
import sys
from dataclasses import replace

import bpy
import numpy as np
import pytest
from scenes import add, coordinates, error, in_world, lump, textured_material, write_ply

from densecorr.densecorr_addon.cli.main import run
from densecorr.densecorr_addon.files.read import read_mesh
from densecorr.densecorr_addon.morph import export
from densecorr.densecorr_addon.morph.baking import bake
from densecorr.densecorr_addon.warp.results import outcome

ops = bpy.ops.densecorr
RED, GREEN, BLUE = np.eye(3)


def unwrapped(mesh):
    """Every triangle in a cell of its own."""
    side = int(np.ceil(np.sqrt(len(mesh.face_sizes))))
    cells = np.stack(np.divmod(np.arange(len(mesh.face_sizes)), side), axis=1)[:, None]
    return replace(mesh, uvs=((cells + np.array([[0.1, 0.1], [0.9, 0.1], [0.1, 0.9]])) / side).reshape(-1, 2))


def coloured(seed, colour):
    mesh = lump(seed)
    return replace(mesh, colours=np.tile(colour, (len(mesh.vertices), 1)))


@pytest.fixture(scope="module")
def warped_file(addon, tmp_path_factory):
    bpy.ops.wm.read_homefile(use_empty=True)
    add(unwrapped(lump(0)), "Head").data.materials.append(textured_material(RED)[0])
    scans = bpy.data.collections.new("Scans")
    bpy.context.scene.collection.children.link(scans)
    scans.objects.link(add(coloured(3, GREEN), "Green", location=(9, 0, 0), hide_render=True))
    blue = add(unwrapped(lump(4)), "Blue", location=(0, 9, 0), scale=(2, 2, 2), hide_render=True)
    blue.data.materials.append(textured_material(BLUE)[0])
    scans.objects.link(blue)
    ops.warp(reference="Head", collection="Scans", model="none")
    path = str(tmp_path_factory.mktemp("morphs") / "warped.blend")
    bpy.ops.wm.save_as_mainfile(filepath=path)
    return path


@pytest.fixture
def head(warped_file, empty_scene):
    bpy.ops.wm.open_mainfile(filepath=warped_file)
    return bpy.data.objects["Head"]


# Source text, so that a Blender without the add-on can run it too. Cycles bakes what the material shows.
SHOWN = """
def shown(obj):
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples = "CYCLES", 1
    for other in scene.objects:
        other.select_set(other == obj)
    bpy.context.view_layer.objects.active = obj
    name = obj.data.color_attributes.new("Shown", "FLOAT_COLOR", "POINT").name
    obj.data.color_attributes.active_color_name = name
    bpy.ops.object.bake(type="DIFFUSE", pass_filter={"COLOR"}, target="VERTEX_COLORS")
    colour = np.mean([point.color[:3] for point in obj.data.color_attributes[name].data], axis=0)
    obj.data.color_attributes.remove(obj.data.color_attributes[name])
    return colour
"""
exec(SHOWN, names := {"bpy": bpy, "np": np})


def shows(obj, colour, **values):
    for name, value in values.items():
        obj.data.shape_keys.key_blocks[name].value = value
    return names["shown"](obj) == pytest.approx(colour, abs=0.06)


def values_at(obj, frame):
    bpy.context.scene.frame_set(frame)
    return pytest.approx([key.value for key in obj.data.shape_keys.key_blocks[1:]], abs=0.02)


@pytest.mark.parametrize("uvs", [True, False])
def test_a_collection_gives_a_key_for_each_mesh_and_the_colour_follows_them(head, uvs):
    if not uvs:
        head.data.uv_layers.remove(head.data.uv_layers[0])
    ops.bake()
    assert head.data.shape_keys.key_blocks.keys() == ["Basis", "Blue", "Green"]
    assert len(head.data.color_attributes) == (0 if uvs else 2)
    assert sum(bool(image.packed_file) for image in bpy.data.images) == (2 if uvs else 0)
    assert shows(head, RED)
    assert shows(head, (RED + BLUE) / 2, Blue=0.5)
    assert shows(head, (GREEN + BLUE) / 2, Blue=1, Green=1)
    with pytest.raises(RuntimeError, match="baked already"):
        ops.bake()


def test_failed_fits_are_baked_only_when_named(head):
    bpy.context.scene.densecorr.results["Blue"].verdict = "failed"
    ops.bake(colour=False)
    assert head.data.shape_keys.key_blocks.keys() == ["Basis", "Green"]
    ops.bake(target="Blue", colour=False)
    assert bpy.context.scene.densecorr.results["Blue"].key == "Blue"
    assert not bpy.data.node_groups


def test_other_objects_keep_their_look(head):
    neighbour = add(unwrapped(lump(1)), "Neighbour")
    neighbour.data.materials.append(head.active_material)
    ops.bake(target="Green")
    twin = head.copy()
    twin.data = head.data.copy()
    bpy.context.scene.collection.objects.link(twin)
    ops.bake(target="Blue")
    assert shows(head, BLUE, Blue=1)
    assert shows(neighbour, RED)
    assert shows(twin, RED)


def test_colour_follows_a_renamed_key_and_leaves_with_a_deleted_one(head):
    ops.bake()
    keys = head.data.shape_keys.key_blocks
    keys["Green"].name = "Lime"
    assert shows(head, GREEN, Lime=1)
    head.shape_key_remove(keys["Blue"])
    ops.bake(target="Green", key_name="Blue")
    assert shows(head, GREEN, Lime=0, Blue=1)


def test_a_cancelled_bake_leaves_nothing(head):
    before = set(bpy.data.user_map())
    steps = bake([outcome(bpy.context.scene.densecorr.result)], True, True, 512)
    while not next(steps):
        pass
    steps.close()
    assert set(bpy.data.user_map()) == before


def test_a_new_object_lies_on_the_scan_in_its_colour(head):
    scan = bpy.data.objects["Blue"]
    ops.bake(target="Blue", mode="OBJECT")
    made = bpy.context.object
    assert made.name == "Head on Blue"
    assert error(in_world(made, coordinates(made.data.vertices)), in_world(scan, lump(4).vertices)) < 0.1
    assert shows(made, BLUE)
    assert shows(head, RED)
    assert head.data.shape_keys is None


def test_animation_visits_each_key_and_spares_other_curves(head):
    ops.bake(colour=False)
    keys = head.data.shape_keys.key_blocks
    smile = head.shape_key_add(name="Smile")
    smile.value = keys["Blue"].value = 0.3
    smile.keyframe_insert("value", frame=5)
    for frame in (5, 100):
        keys["Blue"].keyframe_insert("value", frame=frame)
    twin = add(lump(1), "Twin")
    twin.data = head.data.copy()
    twin.data.shape_keys.animation_data.action = head.data.shape_keys.animation_data.action
    ops.animate(frame_start=1, frame_end=31, back=True)
    for frame, expected in {
        1: [0, 0],
        11: [1, 0],
        16: [0.5, 0.5],
        21: [0, 1],
        31: [0, 0],
        100: [0.3, 0],
    }.items():
        assert [*expected, 0.3] == values_at(head, frame)
    assert values_at(twin, 11) == [0.3, 0, 0.3]
    keys["Green"].driver_add("value")
    with pytest.raises(RuntimeError, match="'Green' has a driver"):
        ops.animate()


def test_the_morph_plays_without_the_addon_or_python(head, tmp_path):
    ops.bake()
    ops.animate(frame_start=1, frame_end=21)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "morph.blend"))
    script = f"""import sys, bpy, numpy as np{SHOWN}
bpy.ops.wm.open_mainfile(filepath=sys.argv[1], use_scripts=False)
assert not hasattr(bpy.context.scene, "densecorr")
for frame, colour in ((1, [1, 0, 0]), (11, [0, 0, 1]), (16, [0, 0.5, 0.5])):
    bpy.context.scene.frame_set(frame)
    assert np.allclose(shown(bpy.data.objects["Head"]), colour, atol=0.06), frame
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "morph.blend"], check=True, timeout=120)


@pytest.mark.parametrize(("kind", "name"), [("gltf", "morph.glb"), ("fbx", "morph.fbx")])
def test_keys_and_their_animation_survive_export(head, tmp_path, kind, name):
    ops.bake()
    ops.animate(frame_start=1, frame_end=21)
    bpy.context.scene.frame_end = 21
    reach = np.ptp(coordinates(head.data.shape_keys.key_blocks["Green"].data), axis=0)
    whole_scene = (
        {"bake_anim_use_nla_strips": False, "bake_anim_use_all_actions": False} if kind == "fbx" else {}
    )
    getattr(bpy.ops.export_scene, kind)(filepath=str(tmp_path / name), **whole_scene)
    bpy.ops.wm.read_homefile(use_empty=True)
    getattr(bpy.ops.import_scene, kind)(
        filepath=str(tmp_path / name), **{"anim_offset": 0} if kind == "fbx" else {}
    )
    back = bpy.data.objects["Head"]
    assert np.allclose(
        np.ptp(coordinates(back.data.shape_keys.key_blocks["Green"].data), axis=0), reach, atol=1e-4
    )
    assert values_at(back, 11) == [1, 0]
    assert values_at(back, 21) == [0, 1]
    if kind == "gltf":
        assert shows(back, RED)


@pytest.mark.parametrize(("uvs", "name"), [(True, "all.blend"), (False, "all.glb")])
def test_the_command_writes_textures_and_a_morph(tmp_path, uvs, name):
    from densecorr.core.formats.obj import ObjWriter
    from densecorr.core.geometry.sampling import vertex_colours

    reference, scan = unwrapped(lump(0)) if uvs else lump(0), coloured(3, GREEN)
    ObjWriter(reference).write(reference.vertices, tmp_path / "base.obj")
    target = write_ply(tmp_path / "my scän.ply", scan.vertices, scan.triangles, 255 * scan.colours)
    words = [target, "--reference", tmp_path / "base.obj", "-o", tmp_path, "--morph", tmp_path / name]
    assert run(["warp", *map(str, words), "--texture", "128"]) == 0
    result = read_mesh(tmp_path / "my scän.obj")
    assert [texture.pixels.shape for texture in result.textures] == [(128, 128, 3)] * uvs
    assert np.allclose(vertex_colours(result), GREEN, atol=0.01)
    bpy.ops.wm.read_homefile(use_empty=True)
    (bpy.ops.wm.open_mainfile if uvs else bpy.ops.import_scene.gltf)(filepath=str(tmp_path / name))
    assert values_at(bpy.data.objects["base"], 25) == [1]
    assert shows(bpy.data.objects["base"], GREEN)


def test_a_shader_without_a_colour_input_fades_into_the_morph(head):
    inner = bpy.data.node_groups.new("Skin", "ShaderNodeTree")
    inner.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
    diffuse = inner.nodes.new("ShaderNodeBsdfDiffuse")
    diffuse.inputs["Color"].default_value = (*RED, 1)
    inner.links.new(diffuse.outputs[0], inner.nodes.new("NodeGroupOutput").inputs[0])
    tree = head.active_material.node_tree
    group = tree.nodes.new("ShaderNodeGroup")
    group.node_tree = inner
    tree.links.new(group.outputs[0], tree.nodes["Material Output"].inputs["Surface"])
    ops.bake(target="Green")
    assert shows(head, (RED + GREEN) / 2, Green=0.5)


def test_a_bare_surface_starts_from_its_own_colour_attribute(head):
    head.data.materials.clear()
    for point in head.data.color_attributes.new("Paint", "FLOAT_COLOR", "POINT").data:
        point.color = (*BLUE, 1)
    ops.bake(target="Green")
    assert shows(head, (BLUE + GREEN) / 2, Green=0.5)


def test_an_object_on_a_mirrored_scan_faces_outward(head):
    bpy.data.objects["Green"].scale.x = -1
    ops.bake(target="Green", mode="OBJECT")
    assert np.mean([polygon.normal.dot(polygon.center) for polygon in bpy.context.object.data.polygons]) > 0


def test_a_long_gltf_morph_is_sampled_sparsely_and_still_reaches_each_shape(tmp_path):
    mesh, count = lump(0, 1), 60
    morphs = [export.Morph(f"s{n}", 0.01 * (n + 1) * mesh.vertices, None, None) for n in range(count)]
    export.write(tmp_path / "all.glb", mesh, None, morphs)
    assert (tmp_path / "all.glb").stat().st_size < 4 * count * 24 * count / 2
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "all.glb"))
    for turn in (1, 37, count):
        assert values_at(bpy.data.objects["Reference"], 1 + 24 * turn) == list(np.eye(count)[turn - 1])
