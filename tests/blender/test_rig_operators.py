from dataclasses import replace

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from scenes import FITTED, OWN, SCAN, TRUTH, add, coordinates, in_world, textured_material
from shapes import ball

from densecorr.core import Verdict
from densecorr.core.arrays import length
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.core.warp.fit import MEASURES
from densecorr.densecorr_addon.cli.main import run
from densecorr.densecorr_addon.controls import LAYERS
from densecorr.densecorr_addon.files.session import all_data
from densecorr.densecorr_addon.markers.objects import add_markers, object_landmarks
from densecorr.densecorr_addon.rig.refit import refit_objects
from densecorr.densecorr_addon.rig.transfer import transfer_to_target
from densecorr.densecorr_addon.runtime.steps import Call, finish
from densecorr.densecorr_addon.scene.read import local_mesh
from densecorr.densecorr_addon.scene.write import add_shape_key
from densecorr.densecorr_addon.warp.results import NewResult, digest, outcome, outline, packed, store

TOP = np.clip(OWN.vertices[:, 2], 0, None)
SMILE = TOP[:, None] * [0.1, 0, 0]
EYE = OWN.vertices[OWN.vertices[:, 1].argmin()] * 0.88
PLACE = Matrix.Translation((7, 2, 1)) @ Matrix.Rotation(0.8, 4, (1, 1, 0)) @ Matrix.Scale(2, 4)


def drive(owner, path, kind, source, **target):
    driver = owner.driver_add(path).driver
    driver.type = "SUM"
    variable = driver.variables.new()
    variable.type = kind
    if isinstance(source, bpy.types.Key):
        variable.targets[0].id_type = "KEY"
    variable.targets[0].id = source
    for name, value in target.items():
        setattr(variable.targets[0], name, value)


def build_rig():
    rig = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for name, start, end in (("neck", (0, 0, -0.5), (0, 0, 0.5)), ("eye", EYE, 1.5 * EYE)):
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail = start, end
    bpy.ops.object.mode_set(mode="OBJECT")

    uvs = OWN.vertices[OWN.corners, :2] / 4 + 0.5
    groups = {"neck": np.ones(len(TOP)), "top": TOP}
    head = add(replace(OWN, uvs=uvs, colours=np.abs(OWN.vertices) / 2, groups=groups), "Head", parent=rig)
    head.modifiers.new("Armature", "ARMATURE").object = rig
    smile, grin, fix = (
        add_shape_key(head, name, k * SMILE) for k, name in enumerate(("smile", "grin", "fix"), 1)
    )
    grin.relative_key, grin.vertex_group, grin.slider_max, grin.slider_min, grin.mute = (
        smile,
        "top",
        3,
        2,
        True,
    )
    drive(smile, "value", "TRANSFORMS", rig, bone_target="neck", transform_space="LOCAL_SPACE")
    drive(fix, "value", "SINGLE_PROP", head.data.shape_keys, data_path='key_blocks["smile"].value')
    grin.keyframe_insert("value", frame=3)

    eye = add(ball((0, 0, 0), 0.1), "Eye", parent=rig, parent_type="BONE", parent_bone="eye")
    eye.matrix_world = Matrix.Translation(EYE)
    patch = OWN.triangles[(TOP[OWN.triangles] > 0.4).all(axis=1)]
    used, faces = np.unique(patch, return_inverse=True)
    cap = add(type(OWN).from_faces(1.01 * OWN.vertices[used], faces.reshape(-1, 3)), "Cap")
    cap.modifiers.new("Armature", "ARMATURE").object = rig
    return rig, head, used


def warped(mesh=SCAN):
    """A result with the true correspondence, since fitting has its own tests."""
    head, scan = bpy.data.objects["Head"], add(mesh, "Scan", matrix_world=PLACE)
    arrays = packed(TRUTH - OWN.vertices, TRUTH, np.array(PLACE), outline(scan), dict.fromkeys(MEASURES, TOP))
    result = NewResult("Scan", scan, Verdict("good", "", {}, 0), (), arrays, digest(scan))
    store(bpy.context.scene.densecorr, head, [result], {"reference_digest": digest(head)})
    return scan, outcome(bpy.context.scene.densecorr.result)


def shown(obj):
    return in_world(obj, local_mesh(obj).vertices)


def snapshot():
    return {
        obj.name: (np.array(obj.matrix_world).tolist(), obj.type == "MESH" and shown(obj).tolist())
        for obj in bpy.data.objects
    }


def check_keys(keys, rig):
    assert keys.key_blocks.keys()[-3:] == ["smile", "grin", "fix"]
    grin = keys.key_blocks["grin"]
    assert (grin.relative_key.name, grin.slider_min, grin.slider_max, grin.mute) == ("smile", 2, 3, True)
    rig.pose.bones["neck"].location.x = 0.25
    bpy.context.view_layer.update()
    assert keys.key_blocks["smile"].value == keys.key_blocks["fix"].value == pytest.approx(0.25)


def test_refit_copies_the_whole_rig_onto_the_target_and_leaves_the_original():
    rig, head, under_cap = build_rig()
    _, result = warped()
    bpy.ops.densecorr.bake()
    before = snapshot()
    assert bpy.ops.densecorr.refit() == {"FINISHED"}
    assert snapshot().items() > before.items()
    copy = bpy.context.active_object
    new_rig, eye, cap = (bpy.data.objects[f"{name} Scan"] for name in ("Rig", "Eye", "Cap"))
    assert copy.name == "Head Scan"
    assert copy.parent == eye.parent == copy.modifiers[0].object == cap.modifiers[0].object == new_rig
    assert np.median(length(shown(copy) - result.on_target)) < 1e-4
    assert length(shown(cap) - shown(copy)[under_cap]).max() < 0.04

    centre = np.array(eye.matrix_world.translation)
    assert np.ptp(length(shown(eye) - centre)) < 2e-3
    assert length(centre - shown(copy)[OWN.vertices[:, 1].argmin()]) < 0.35
    assert length(in_world(new_rig, np.array(new_rig.data.bones["eye"].head_local)) - centre) < 1e-3

    keys = copy.data.shape_keys
    assert np.allclose(coordinates(keys.key_blocks["Scan"].points), coordinates(copy.data.vertices))
    assert (
        np.abs(coordinates(keys.key_blocks["smile"].points) - coordinates(copy.data.vertices) - SMILE).max()
        < 0.02
    )
    assert keys.animation_data.action
    assert keys.key_blocks["grin"].vertex_group == "top"
    copy.shape_key_remove(keys.key_blocks["Scan"])
    check_keys(keys, new_rig)
    assert head.data.shape_keys.key_blocks["smile"].value == rig.pose.bones["neck"].location.x == 0


def test_a_posed_mirrored_and_animated_rig_is_refitted_at_rest_and_stays_on_the_target():
    rig, *_ = build_rig()
    rig.scale, rig.location = (-1, 1.1, 1), (0, 5, 0)
    rig.keyframe_insert("location", frame=1)
    rig.pose.bones["eye"].location.z = rig.pose.bones["neck"].location.z = 0.7
    _, result = warped()
    bpy.ops.densecorr.refit()
    copy = bpy.context.active_object
    assert copy.parent.pose.bones["eye"].location.z == pytest.approx(0.7)
    copy.parent.data.pose_position = "REST"
    bpy.context.scene.frame_set(2)
    assert np.median(length(shown(copy) - result.on_target)) < 1e-4
    assert (
        length(shown(bpy.data.objects["Eye Scan"]).mean(axis=0) - shown(copy)[OWN.vertices[:, 1].argmin()])
        < 0.35
    )


def test_without_its_family_only_the_reference_is_copied():
    build_rig()
    _, result = warped()
    bpy.ops.densecorr.refit(family=False)
    assert len(bpy.data.objects) == 6
    assert length(shown(bpy.context.active_object) - result.on_target).max() < 1e-4


def layers_of(obj):
    data = obj.data
    keys = data.shape_keys.key_blocks.keys() if data.shape_keys else []
    return keys, data.uv_layers.keys(), data.color_attributes.keys(), obj.vertex_groups.keys()


def test_transfer_adds_to_the_target_and_overwrites_nothing():
    rig, head, _ = build_rig()
    count = len(SCAN.vertices)
    own = {
        "uvs": np.zeros((len(SCAN.corners), 2)),
        "colours": np.ones((count, 3)),
        "groups": {"top": np.ones(count)},
    }
    scan, _ = warped(replace(SCAN, **own))
    add_shape_key(scan, "own", np.ones((count, 3)))
    add_markers(head, Landmarks(OWN.vertices[[0, 5]], ("kept", "new")))
    add_markers(scan, Landmarks(SCAN.vertices[[99]], ("kept",)))
    assert bpy.ops.densecorr.transfer() == {"FINISHED"}

    keys = ["Basis", "own", "smile", "grin", "fix"]
    assert layers_of(scan) == (
        keys,
        ["UVMap", "UVMap.001"],
        ["Color", "Color.001"],
        ["top", "neck", "top.001"],
    )
    after = local_mesh(scan, groups=True)
    assert np.allclose(after.vertices, SCAN.vertices, atol=1e-6)
    assert (after.uvs == 0).all()
    assert np.allclose(np.c_[after.colours, after.groups["top"], after.groups["neck"]], 1, atol=1e-3)
    marks = object_landmarks(scan, after)
    assert marks.names == ("kept", "new")
    assert np.allclose(marks.points, [SCAN.vertices[99], TRUTH[5]], atol=0.03)
    blocks = scan.data.shape_keys.key_blocks
    smile = coordinates(blocks["smile"].points) - SCAN.vertices
    assert np.abs(smile - after.groups["top.001"][:, None] * [0.1, 0, 0]).max() < 0.02 < smile.max()
    assert blocks["grin"].vertex_group == "top.001"
    check_keys(scan.data.shape_keys, rig)


@pytest.mark.parametrize("job", [refit_objects, lambda result: transfer_to_target(result, LAYERS)])
def test_cancelling_at_any_pause_leaves_nothing(job):
    build_rig()
    scan, result = warped()
    before, answers = (all_data(), layers_of(scan)), {}
    for pauses in range(1, 99):
        steps, answer = job(result), None
        try:
            for _ in range(pauses):
                step, answer = steps.send(answer), None
                if isinstance(step, Call):
                    answers = answers or {"core": step.function(*step.args)}
                    answer = answers["core"]
        except StopIteration:
            break
        steps.close()
        assert (all_data(), layers_of(scan)) == before
    assert pauses > 10
    assert (all_data(), layers_of(scan)) != before


def test_what_cannot_be_transferred_is_refused_by_name():
    add(OWN, "Head")
    scan, _ = warped()
    with pytest.raises(RuntimeError, match="'Head' has none of the chosen data"):
        bpy.ops.densecorr.transfer()
    bpy.context.scene.collection.objects.link(scan.copy())
    with pytest.raises(RuntimeError, match="'Scan' shares its mesh"):
        bpy.ops.densecorr.transfer()


def test_the_commands_write_the_new_rig_alone(tmp_path, capsys):
    rig, scan = tmp_path / "rig.blend", tmp_path / "janedoe.glb"
    add(
        replace(SCAN, vertices=3 * SCAN.vertices, uvs=SCAN.vertices[SCAN.corners, :2]), "scan"
    ).data.materials.append(textured_material((1, 0, 0))[0])
    bpy.ops.export_scene.gltf(filepath=str(scan))
    bpy.ops.wm.read_homefile(use_empty=True)
    build_rig()
    bpy.ops.wm.save_as_mainfile(filepath=str(rig), copy=True)
    files = [str(rig), str(scan), "-o"]

    assert run(["refit", *files, str(tmp_path / "out.blend")]) == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    assert sorted(bpy.data.objects.keys()) == ["Cap", "Eye", "Head", "Rig"]
    assert not bpy.data.images and not bpy.data.materials
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "plain.blend"), compress=False, copy=True)
    assert b"janedoe" not in (tmp_path / "plain.blend").read_bytes()
    assert np.median(length(shown(bpy.data.objects["Head"]) - 3 * FITTED)) < 0.03
    check_keys(bpy.data.objects["Head"].data.shape_keys, bpy.data.objects["Rig"])

    assert run(["transfer", *files, str(tmp_path / "on.blend"), "--skip", "uvs", "--skip", "groups"]) == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "on.blend"))
    assert sorted(bpy.data.objects.keys()) == ["Rig", "scan"]
    assert layers_of(bpy.data.objects["scan"]) == (
        ["Basis", "smile", "grin", "fix"],
        ["UVMap"],
        ["Color"],
        ["top"],
    )

    assert run(["refit", *files, str(rig)]) == 1
    assert run(["refit", *files, str(tmp_path / "x.blend"), "--object", "Nose"]) == 1
    assert "no mesh is named 'Nose'" in capsys.readouterr().err
    assert run(["refit", *files, str(tmp_path / "x.obj")]) == 2


def test_hooks_bindings_constraints_node_inputs_and_curves_go_with_the_copy():
    rig, head, under_cap = build_rig()
    cap, handle = bpy.data.objects["Cap"], bpy.data.objects.new("Handle", None)
    brow = bpy.data.objects.new("Brow", bpy.data.curves.new("Brow", "CURVE"))
    for obj in (handle, brow):
        bpy.context.scene.collection.objects.link(obj)
        obj.parent = rig
    brow.data.dimensions, handle.location = "3D", OWN.vertices[TOP.argmax()]
    (points := brow.data.splines.new("POLY").points).add(len(under_cap) - 1)
    points.foreach_set("co", np.c_[OWN.vertices[under_cap], np.ones(len(under_cap))].ravel())
    bpy.context.view_layer.update()
    hook = head.modifiers.new("Hook", "HOOK")
    hook.object, hook.vertex_group = handle, "top"
    follow = rig.pose.bones["neck"].constraints.new("CHILD_OF")
    follow.target, follow.inverse_matrix = handle, handle.matrix_world.inverted()
    cap.modifiers.new("Stick", "SURFACE_DEFORM").target = head
    with bpy.context.temp_override(object=cap):
        bpy.ops.object.surfacedeform_bind(modifier="Stick")
    tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    socket = tree.interface.new_socket("Surface", in_out="INPUT", socket_type="NodeSocketObject").identifier
    nodes = brow.modifiers.new("Nodes", "NODES")
    nodes.node_group, nodes.show_viewport = tree, False
    if hasattr(nodes, "properties"):
        getattr(nodes.properties.inputs, socket).value = head
    else:
        nodes[socket] = head

    copies = finish(refit_objects(result := warped()[1]))
    assert np.allclose(shown(copies[head]), result.on_target, atol=1e-3)
    assert copies[cap].modifiers["Stick"].is_bound
    assert np.allclose(local_mesh(copies[cap]).vertices, coordinates(copies[cap].data.vertices), atol=1e-3)
    curve = in_world(copies[brow], coordinates(copies[brow].data.splines[0].points)[:, :3])
    assert length(curve - result.on_target[under_cap]).max() < 0.02
    nodes = copies[brow].modifiers["Nodes"]
    given = getattr(nodes.properties.inputs, socket).value if hasattr(nodes, "properties") else nodes[socket]
    assert given == copies[head]
