"""The statistics' commands and operators."""

import csv
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
import pytest
from scenes import add, write_ply
from shapes import member
from specimens import landmark_sets, write_statismo

from densecorr.core.formats.landmarks import write_landmarks
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.densecorr_addon.cli.main import run
from densecorr.densecorr_addon.markers.objects import add_markers

MEAN = member(0, 200)
OFFSETS = np.array([member(seed, 200).vertices - MEAN.vertices for seed in (1, 2, 3)])
WEIGHTS = np.array([[1, 0, 0], [0, -1, 0.5], [0.5, 0.5, 2], [0, 1, 1]])
MEMBERS = [replace(MEAN, vertices=MEAN.vertices + np.tensordot(row, OFFSETS, 1)) for row in WEIGHTS]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_statismo("lumps.h5", MEAN, OFFSETS)


def table(name="scores.csv"):
    with Path(name).open(newline="", encoding="utf-8-sig") as file:
        columns, *rows = csv.reader(file)
    assert columns[:4] == ["name", "centroid_size", "procrustes_distance", "PC1"]
    return [row[0] for row in rows], np.array([row[1:] for row in rows], float)


def test_a_model_is_imported_described_and_projected_onto(capfd):
    files = [f"={index}.ply" for index in range(4)]
    for name, mesh in zip(files, MEMBERS, strict=True):
        write_ply(Path(name), 10 * mesh.vertices, mesh.triangles)
    assert run(["import", "lumps.h5", "-o", "m.densecorr"]) == 0
    assert run(["info", "m.densecorr", "--components", "1", "-o", "m.html"]) == 0
    assert "7 + 1 = 8" in capfd.readouterr().out and "<img" in Path("m.html").read_text("utf-8")
    assert run(["project", "m.densecorr", ".", "--normalised", "-o", "scores.csv"]) == 0
    names, figures = table()
    assert names[0] == "'=0" and np.allclose(figures[:, 2:], WEIGHTS, atol=0.01)
    assert figures[0, 0] == pytest.approx(10 * np.sqrt(200 * MEMBERS[0].vertices.var(axis=0).sum()))
    assert run(["procrustes", ".", "-o", "own.csv"]) == 1 and "both" in capfd.readouterr().err
    assert run(["procrustes", *files, "-o", "own.csv"]) == 0
    assert np.allclose(table("own.csv")[1][:, 0], figures[:, 0])

    assert run(["project", "head", files[0], "-o", "none.csv"]) == 1
    assert "=0 (200 vertices" in capfd.readouterr().err and not Path("none.csv").exists()
    before = Path(files[0]).read_bytes()
    assert run(["procrustes", "-o", *files]) == 1 and Path(files[0]).read_bytes() == before


def test_many_files_and_one_tps_file_give_the_same_scores():
    shapes = landmark_sets(2)
    for index, shape in enumerate(shapes):
        for suffix in ("csv", "tps"):
            write_landmarks(Path(f"s{index}.{suffix}"), Landmarks(shape))
    Path("all.tps").write_bytes(b"".join(Path(f"s{index}.tps").read_bytes() for index in range(9)))
    files = [f"s{index}.csv" for index in range(9)]
    assert run(["procrustes", *files, "-o", "many.csv"]) == 0
    assert run(["procrustes", "all.tps", "-o", "one.csv", "--page", "one.html"]) == 0
    assert Path("many.csv").read_bytes() == Path("one.csv").read_bytes()
    assert "<title>s8</title>" in Path("one.html").read_text("utf-8")
    assert run(["procrustes", *files, "-o", files[0]]) == 1


def test_the_panel_loads_projects_and_analyses(tmp_path):
    settings, ops = bpy.context.scene.densecorr.research, bpy.ops.densecorr
    settings.collection = bpy.data.collections.new("Lumps")
    for index, mesh in enumerate(MEMBERS):
        settings.collection.objects.link(obj := add(mesh, f"s{index}", scale=(2, 2, 2)))
        add_markers(obj, Landmarks(mesh.vertices[::40], tuple("abcde")))
    assert not ops.project.poll()
    ops.load_model(filepath=str(tmp_path / "lumps.h5"))
    ops.model_summary()
    assert settings.summary.startswith("lumps\nMembers\tunknown")
    settings.normalised = True
    ops.project(filepath="scores.csv")
    assert np.allclose(table()[1][:, 2:], WEIGHTS, atol=0.01)

    settings.points, settings.limit, settings.count = "MARKERS", "COUNT", 1
    ops.procrustes(filepath="scores.csv")
    sizes = [2 * np.sqrt(5 * mesh.vertices[::40].var(axis=0).sum()) for mesh in MEMBERS]
    assert table()[1].shape == (4, 3) and np.allclose(table()[1][:, 0], sizes, rtol=1e-5)
    settings.points = "VERTICES"
    for operator, title in ((ops.model_page, "lumps"), (ops.procrustes_page, "Lumps")):
        operator(filepath="page.html")
        assert f"<h1>{title}</h1>" in Path("page.html").read_text("utf-8")

    settings.collection.objects.link(add(member(1, 150), "stranger"))
    with pytest.raises(RuntimeError, match=r"stranger \(150 vertices"):
        ops.procrustes(filepath="none.csv")
    assert not Path("none.csv").exists()


def test_a_pattern_that_no_shell_expanded_finds_the_landmarks_that_warp_wrote(tmp_path):
    for index, points in enumerate(np.random.default_rng(0).random((3, 5, 3))):
        np.savetxt(tmp_path / f"bone{index}.landmarks.csv", points, delimiter=",")
    assert run(["procrustes", str(tmp_path / "*.landmarks.csv"), "-o", str(tmp_path / "scores.csv")]) == 0
    rows = (tmp_path / "scores.csv").read_text("utf-8").splitlines()[1:]
    assert [row.split(",")[0] for row in rows] == ["bone0", "bone1", "bone2"]
