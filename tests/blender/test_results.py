"""Results in a scene that goes on changing: more warps, deleted scans, renamed keys, and exports."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from scenes import OWN, TRUTH, add, textured_material

from densecorr.core import Landmarks, read_landmarks
from densecorr.densecorr_addon.files.read import read_mesh
from densecorr.densecorr_addon.markers.objects import add_markers
from densecorr.densecorr_addon.morph import baking
from densecorr.densecorr_addon.morph.interface import morph_keys
from densecorr.densecorr_addon.scene.write import add_shape_key

ops = bpy.ops.densecorr
UVS = OWN.vertices[OWN.corners, :2] / 4 + 0.5


@pytest.fixture(scope="module")
def warped_file(addon, tmp_path_factory):
    bpy.ops.wm.read_homefile(use_empty=True)
    add_markers(head := add(replace(OWN, uvs=UVS), "Head"), Landmarks(OWN.vertices[::100]))
    head.data.materials.append(textured_material((1, 0, 0))[0])
    for name in ("Ann", "Bob"):
        scan = add(replace(OWN, vertices=TRUTH, uvs=UVS), name, location=(9, 0, 0), scale=(2, 2, 2))
        material, image = textured_material((0, 0, 1))
        material.name = image.name = f"{name}'s"
        scan.data.materials.append(material)
        add_shape_key(scan, "Smile", 0.1 * TRUTH)
        ops.warp(reference="Head", target=name)
    bpy.context.scene.densecorr.target = scan
    bpy.ops.wm.save_as_mainfile(filepath=(path := str(tmp_path_factory.mktemp("results") / "a.blend")))
    return path


@pytest.fixture
def settings(warped_file, empty_scene):
    bpy.ops.wm.open_mainfile(filepath=warped_file)
    return bpy.context.scene.densecorr


def morphs():
    return [key.name for key in morph_keys(bpy.data.objects["Head"])]


def test_results_stay_until_they_are_removed_and_a_script_bakes_its_last_warp(settings):
    assert set(settings.results.keys()) == {"Ann", "Bob"} and settings.result.name == "Bob"
    ops.bake(colour=False)
    assert morphs() == ["Bob"]
    ops.bake(colour=False, all=True)
    assert morphs() == ["Bob", "Ann"]
    add(OWN, "Other")
    ops.warp(reference="Other", target="Ann")
    assert settings.results["Ann"].reference.name == "Other"
    ops.remove_result(target="Bob")
    ops.remove_result()
    assert settings.results.keys() == ["Ann (Head)"]


@pytest.mark.parametrize("change", ["key", "modifier"])
def test_a_target_that_shows_another_shape_is_not_baked(settings, change):
    scan = bpy.data.objects["Bob"]
    if change == "key":
        scan.data.shape_keys.key_blocks["Smile"].value = 0.05
    else:
        scan.modifiers.new("Smooth", "SMOOTH")
    with pytest.raises(RuntimeError, match="changed 'Bob' since the warp; warp again"):
        ops.bake()
    ops.bake(colour=False, all=True)
    assert morphs() == ["Ann"]


@pytest.mark.parametrize("by_operator", [True, False])
def test_a_deleted_scan_leaves_the_file_and_its_landmarks_keep_its_coordinates(
    settings, by_operator, tmp_path
):
    if by_operator:
        bpy.data.objects["Bob"].select_set(True)
        bpy.ops.object.delete()
        assert settings.target is None
    else:
        bpy.context.scene.collection.objects.unlink(bpy.data.objects["Bob"])
    bpy.data.orphans_purge(do_recursive=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shared.blend"), copy=True)
    with bpy.data.libraries.load(str(tmp_path / "shared.blend")) as (saved, _):
        names = {*saved.objects, *saved.meshes, *saved.materials, *saved.images}
    assert names == {"Head", "Skin", "Ann", "Ann's"}
    ops.export_landmarks(directory=str(tmp_path))
    assert np.abs(read_landmarks(tmp_path / "Bob.landmarks.csv").points - TRUTH[::100]).max() < 0.25


def test_exported_landmarks_replace_only_their_own_and_a_failed_fit_leaves_none(settings, tmp_path):
    for _ in range(2):
        ops.export_landmarks(directory=str(tmp_path), all=True)
    settings.results["Ann"].verdict = "failed"
    ops.export_landmarks(directory=str(tmp_path), all=True)
    assert [path.name for path in tmp_path.glob("*.csv")] == ["Bob.landmarks.csv"]


@pytest.mark.parametrize(
    ("operator", "name", "more"),
    [("save_model", "m.densecorr", {}), ("export_markers", "a.csv", {"object": "Head"})],
)
def test_an_operator_replaces_a_users_file_only_when_told_to(settings, operator, name, more, tmp_path):
    settings.model_source, write = "HEAD", getattr(ops, operator)
    (path := tmp_path / name).write_text("mine")
    with pytest.raises(RuntimeError, match="would be overwritten"):
        write(filepath=str(path), **more)
    with pytest.raises(RuntimeError, match="ends in"):
        write(filepath=str(tmp_path / "scan.ply"), overwrite=True, **more)
    assert path.read_text() == "mine"
    assert (
        write(filepath=str(path), overwrite=True, **more) == write(filepath=str(path), **more) == {"FINISHED"}
    )


def test_a_renamed_key_is_still_a_morph_and_a_key_in_a_deleted_ones_place_is_none(settings):
    ops.bake(colour=False)
    head = bpy.data.objects["Head"]
    head.data.shape_keys.key_blocks["Bob"].name = "Robert"
    ops.bake(colour=False, all=True)
    assert morphs() == ["Robert", "Ann"]
    head.shape_key_remove(head.data.shape_keys.key_blocks["Ann"])
    head.shape_key_add(name="Mine", from_mix=False)
    head.data.shape_keys.key_blocks["Robert"].name = "Rob"
    ops.animate(frame_end=9)
    bpy.context.scene.frame_set(9)
    assert [key.value for key in morph_keys(head)] == [1] and morphs() == ["Rob"]


def test_a_morph_that_gets_no_colour_is_named(settings, monkeypatch, capfd):
    monkeypatch.setattr(baking, "MOST_COLOURS", 1)
    ops.bake(all=True, size="512")
    assert "'Bob' has only a shape" in capfd.readouterr().out


def test_the_references_own_texture_exports_as_before_a_bake(settings, tmp_path):
    bpy.data.images["Skin"].save(filepath=str(tmp_path / "own skin.png"))
    bpy.data.images["Skin"].filepath = str(tmp_path / "own skin.png")
    bpy.data.images["Skin"].source = "FILE"
    ops.bake(size="512")
    bpy.data.batch_remove([bpy.data.objects["Ann"], bpy.data.objects["Bob"]])
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "a.fbx"))
    assert b"own skin.png" in (tmp_path / "a.fbx").read_bytes()
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.glb"))
    (texture,) = read_mesh(tmp_path / "a.glb").textures
    assert texture.pixels[0, 0].tolist() == [255, 0, 0]
