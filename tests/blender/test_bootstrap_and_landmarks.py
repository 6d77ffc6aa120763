"""Bootstrapping, and landmarks on every target, through the command line and the operators."""

import csv
from pathlib import Path

import bpy
import numpy as np
import pytest
import shapes
from scenes import add, write_ply

from densecorr.core import load_model
from densecorr.core.formats.landmarks import read_landmarks, write_landmarks
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.densecorr_addon.cli.main import run
from densecorr.densecorr_addon.files.ledger import Ledger
from densecorr.densecorr_addon.markers.objects import add_markers
from densecorr.densecorr_addon.scene.write import add_object

OWN = shapes.member(0)
PICKED = [*np.argmax(shapes.sphere().vertices @ shapes.KNOBS[[0, 4, 5, 8, 7], :3].T, axis=0)]
MARKS = Landmarks(OWN.vertices[PICKED], ("nose", "left", "right", "top", "back"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("own.ply", OWN)
    write_landmarks(Path("own.csv"), MARKS)


def save(name, mesh):
    write_ply(Path(name), mesh.vertices, mesh.triangles)


def test_the_command_uses_landmarks_beside_the_scans_and_lists_what_it_leaves_out(capfd):
    for seed in (1, 2, 3):
        save(f"scans/s{seed}.ply", shapes.scan(seed))
        write_landmarks(Path(f"scans/s{seed}.mrk.json"), Landmarks(shapes.truth(seed)[PICKED], MARKS.names))
    Path("scans/broken.ply").write_text("no mesh", "utf-8")
    Path("labels.csv").write_text("name,age\ns1,20\ns2,30\ns3,50\n", "utf-8")
    words = "bootstrap scans --reference own.ply -o m.densecorr --fits out --rounds 1 --labels labels.csv"
    with Ledger(Path("out")).replacing("broken", Path("scans/broken.ply"), [Path("out/broken.obj")]):
        Path("out/broken.obj").write_text("from when it was whole", "utf-8")
    assert run([*words.split(), "--target-markers"]) == 1
    assert not Path("out/broken.obj").exists() and Path("out/stale/broken.obj").exists()
    assert "Left out broken.ply: failed" in capfd.readouterr().out
    model = load_model("m.densecorr")
    assert (model.members, model.landmarks.names, model.attributes[0].name) == (3, MARKS.names, "age")
    with Path("out/report.csv").open(encoding="utf-8-sig") as file:
        assert [row["result"] for row in csv.DictReader(file)] == ["", "s1.obj", "s2.obj", "s3.obj"]
    assert Path("out/report.html").read_text("utf-8").count("<img") == 1 + 2 * 3
    assert not list(Path().rglob("*.work"))
    assert run([*words.split(), "--target-markers", "--jobs", "1"]) == 1
    assert "skipped\nLeft out broken.ply: failed" in capfd.readouterr().out
    assert run(["bootstrap", "scans", "-o", "m.densecorr", "--fits", "out", "--markers", "own.csv"]) == 2


def test_the_operator_keeps_the_model_and_names_what_it_leaves_out():
    scans = bpy.data.collections.new("Scans")
    bpy.context.scene.collection.children.link(scans)
    for seed in (1, 2, 3):
        add_object(shapes.member(seed, 2000), f"Scan {seed}", scans).location.x = 3 * seed
    add_object(shapes.ball((0, 0, 0), 1, 1000), "Ball", scans)
    add(OWN, "Base")
    bpy.ops.densecorr.bootstrap(collection="Scans", reference="Base")
    text = bpy.context.scene.densecorr.model.as_string()
    assert "Learned from 3 of 4" in text and "Left out Ball" in text


def expect_on_a_cropped_target(path, pose):
    found = pose.inverse()(read_landmarks(path).points)
    assert np.abs(found[:4] - shapes.truth(2)[PICKED[:4]]).max() < 0.06
    assert np.isnan(found[4]).all()


def cropped():
    scan = shapes.scan(2)
    return shapes.cropped(scan, scan.vertices[:, 0] > -0.45)


@pytest.mark.parametrize(("kind", "suffix"), [("csv", ".csv"), ("tps", ".tps"), ("slicer", ".mrk.json")])
def test_landmarks_come_out_on_the_target_and_are_missing_where_it_is(kind, suffix):
    pose = shapes.any_pose(1, scale=25)
    save("scan.ply", shapes.moved(cropped(), pose))
    words = "warp --reference own.ply scan.ply -o out --landmarks own.csv --landmark-format"
    assert run([*words.split(), kind]) == 0
    expect_on_a_cropped_target(Path(f"out/scan.landmarks{suffix}"), pose)
    assert "missing: back" in Path("out/report.csv").read_text("utf-8")


def test_the_operator_writes_them_in_the_targets_own_coordinates_and_replaces_nothing(tmp_path):
    add_markers(add(OWN, "Head", location=(0, 9, 0)), MARKS)
    add(cropped(), "Scan", rotation_euler=(1, 2, 0), scale=(3, 3, 3))
    bpy.ops.densecorr.warp(reference="Head", target="Scan")
    bpy.ops.densecorr.export_landmarks(directory=str(tmp_path))
    expect_on_a_cropped_target(Path("Scan.landmarks.csv"), shapes.Similarity())
    Path("Scan.landmarks.csv").write_text("corrected", "utf-8")
    with pytest.raises(RuntimeError, match="turn on Overwrite"):
        bpy.ops.densecorr.export_landmarks(directory=str(tmp_path))
