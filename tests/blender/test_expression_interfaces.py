"""Expressions and takes, through the operators and the command line."""

import csv
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
import pytest
from faces import gap, landmarks, model
from scenes import OWN, add, coordinates, error, in_world, write_ply

from densecorr.core import load_model, read_mesh
from densecorr.densecorr_addon.cli.main import run
from densecorr.densecorr_addon.scene.read import displayed_positions, expressions
from densecorr.densecorr_addon.scene.write import add_keys, key_names

# One of its bumps grows, and another key has nothing to do.
REST = OWN.vertices
KEYS = {
    name: 0.12 * REST * np.exp(-4 * np.sum((REST - tip) ** 2, axis=1, keepdims=True))
    for name, tip in {"Grow": [1.4, 0, 0], "Idle": [-0.8, -0.8, 0]}.items()
}
WEIGHTS = {"frame8": 0.2, "frame9": 0.9, "frame10": 0.5}


def frame(weight):
    return replace(OWN, vertices=REST + weight * KEYS["Grow"] + [0.1, 0, 0.2])


@pytest.fixture
def rig():
    add_keys(obj := add(OWN, "Rig"), KEYS)
    return obj


@pytest.fixture
def take(rig):
    scans = bpy.data.collections.new("Take")
    bpy.context.scene.collection.children.link(scans)
    for name, weight in WEIGHTS.items():
        scans.objects.link(add(frame(weight), name))
    bpy.ops.densecorr.warp(reference="Rig", collection="Take", sequence=True)
    return rig


def shown_at(obj, number):
    bpy.context.scene.frame_set(number)
    return displayed_positions(obj)


@pytest.mark.parametrize(("kind", "keys"), [("WEIGHTS", 2), ("FRAMES", 5)])
def test_a_take_plays_its_frames_in_the_order_of_their_numbers(take, kind, keys):
    bpy.ops.densecorr.bake_take(take_as=kind, frame_start=5)
    assert len(key_names(take)) == keys
    for number, weight in enumerate(WEIGHTS.values(), 5):
        assert np.abs(shown_at(take, number) - REST - weight * KEYS["Grow"]).max() < 0.02


def test_bake_and_refit_can_leave_the_expression_out_and_take_scans_as_keys(take):
    bpy.ops.densecorr.bake(target="frame9", neutral=True, colour=False)
    assert error(coordinates(take.data.shape_keys.key_blocks["frame9"].data), REST) < 0.002
    bpy.ops.densecorr.refit(target="frame8", scans_as_keys=True)
    copy = bpy.context.object
    assert error(in_world(copy, displayed_positions(copy)), frame(0).vertices) < 0.003
    key = in_world(copy, coordinates(copy.data.shape_keys.key_blocks["frame10"].data))
    assert np.abs(key - frame(0.5).vertices).max() < 0.02


def test_a_warp_solves_for_keys_as_they_act_and_not_for_muted_or_baked_ones(take):
    bpy.ops.densecorr.bake(target="frame9", colour=False)
    take.vertex_groups.new(name="Half").add(range(len(REST)), 0.5, "REPLACE")
    blocks = take.data.shape_keys.key_blocks
    blocks["Idle"].mute, blocks["Grow"].vertex_group = True, "Half"
    found = expressions(take)
    assert list(found) == ["Grow"] and np.allclose(found["Grow"], KEYS["Grow"] / 2, atol=1e-6)


def test_the_view_goes_to_the_place_that_a_verdict_names(take):
    with pytest.raises(RuntimeError, match="names no place"):
        bpy.ops.densecorr.show_place(target="frame8")
    bpy.context.scene.densecorr.results["frame8"].place = 7
    bpy.ops.densecorr.show_place(target="frame8")
    (area,) = (area for area in bpy.context.screen.areas if area.type == "VIEW_3D")
    assert np.allclose(area.spaces.active.region_3d.view_location, frame(0.2).vertices[7], atol=0.02)
    bpy.ops.densecorr.show_view(view="ERROR")
    bpy.ops.densecorr.restore_view()


def test_the_command_line_writes_keys_weights_and_their_animation(rig, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"), copy=True)
    for name, weight in WEIGHTS.items():
        write_ply(Path(f"take/{name}.ply"), frame(weight).vertices, OWN.triangles)
    words = "warp --reference rig.blend take --sequence --keys --weights --morph take.blend -o out"
    assert run(words.split()) == 0
    rows = list(csv.DictReader(Path("out/report.csv").read_text("utf-8-sig").splitlines()))
    assert {row["target"]: float(row["weight Grow"]) for row in rows} == pytest.approx(WEIGHTS, abs=0.1)
    assert np.abs(read_mesh("out/frame9.key.obj").vertices - REST - 0.9 * KEYS["Grow"]).max() < 0.02
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "take.blend"))
    assert np.abs(shown_at(bpy.context.object, 2) - REST - 0.9 * KEYS["Grow"]).max() < 0.02


@pytest.mark.parametrize(("option", "weight"), [("--key grown.ply", 0), ("--keep-expression", 0.5)])
def test_the_refit_command_is_neutral_unless_told_and_takes_scans_as_keys(
    rig, tmp_path, monkeypatch, option, weight
):
    monkeypatch.chdir(tmp_path)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"), copy=True)
    write_ply(Path("scan.ply"), frame(0.5).vertices, OWN.triangles)
    write_ply(Path("grown.ply"), frame(0.9).vertices, OWN.triangles)
    assert run(f"refit rig.blend scan.ply {option} -o new.blend".split()) == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "new.blend"))
    new = bpy.data.objects["Rig"]
    assert np.abs(in_world(new, displayed_positions(new)) - frame(weight).vertices).max() < 0.02
    if not weight:
        key = in_world(new, coordinates(new.data.shape_keys.key_blocks["grown"].data))
        assert np.abs(key - frame(0.9).vertices).max() < 0.02


def test_training_keeps_the_keys_of_a_rig(rig, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"), copy=True)
    for width in (0.95, 1, 1.05):
        write_ply(Path(f"members/{width}.ply"), REST * [1, width, 1], OWN.triangles)
    assert run(["train", "members", "--keys", "rig.blend", "-o", "keyed.densecorr"]) == 0
    kept = load_model("keyed.densecorr").mesh.keys
    assert kept.keys() == KEYS.keys() and np.allclose(kept["Grow"], KEYS["Grow"], atol=0.01)


def test_the_head_comes_with_expressions_and_teeth_that_follow_its_jaw():
    bpy.context.scene.densecorr.model_source = "HEAD"
    bpy.ops.densecorr.add_model_mesh()
    head = bpy.context.scene.densecorr.reference
    (teeth,) = head.children
    before = displayed_positions(teeth)
    assert len(key_names(head)) == 52
    head.data.shape_keys.key_blocks["jawOpen"].value = 1
    drops = (before - displayed_positions(teeth))[:, 2]
    assert drops.max() > 0.025 and np.mean(drops == 0) > 0.3


def test_samples_take_an_expression(tmp_path, capsys):
    words = ["sample", "head", "-n", "1", "--spread", "0", "-o", str(tmp_path), "--teeth", "--expression"]
    assert run([*words, "jawopen=1"]) == 0
    assert gap(read_mesh(tmp_path / "sample001.obj").vertices, 62, 66) > 0.025
    lip = model().mesh.vertices[landmarks()[66]]
    assert read_mesh(tmp_path / "sample001.teeth.obj").vertices[:, 2].min() < lip[2] - 0.04
    assert run([*words, "grin=1"]) == 1 and "no expression is named 'grin'" in capsys.readouterr().err
