"""The commands, from files to files."""

import csv
import errno
import io
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
import pytest
from scenes import CLOSE, FITTED, OWN, SCAN, TRUTH, add, error, lump, shape_error, write_ply
from scipy.spatial.transform import Rotation

from densecorr.core import load_model
from densecorr.core.formats.table import write_table
from densecorr.densecorr_addon.cli.main import run
from densecorr.densecorr_addon.files.outputs import distinct_stems
from densecorr.densecorr_addon.files.read import read_mesh

WARP = ["warp", "--reference", "own.ply", "-o", "out"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("own.ply", OWN)
    save("scan.ply", SCAN)


def save(name, mesh):
    write_ply(Path(name), mesh.vertices, mesh.triangles, number="double")


def table(name="out/report.csv"):
    with Path(name).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def result(stem):
    return read_mesh(Path(f"out/{stem}.obj")).vertices


def test_warp_writes_the_reference_in_the_targets_own_coordinates(capfd):
    def placed(points):
        return 1000 * Rotation.from_rotvec([1, 2, 0]).apply(points) + 5e9

    save("far away.PLY", replace(SCAN, vertices=placed(SCAN.vertices)))
    assert run([*WARP, "far away.PLY", "--per-vertex"]) == 0
    assert error(result("far away"), placed(FITTED)) < 1000 * CLOSE
    assert np.array_equal(read_mesh(Path("out/far away.obj")).corners, OWN.corners)
    (row,) = table()
    assert (row["target"], row["result"]) == ("far away", "far away.obj")
    assert row["verdict"] in ("good", "check")
    assert f"far away: {row['verdict']}. {row['reason']}" in capfd.readouterr().out
    measures = table("out/far away.vertices.csv")
    assert [int(row["vertex"]) for row in measures] == list(range(len(OWN.vertices)))
    assert np.median([float(row["distance"]) for row in measures]) < 1000 * CLOSE


def test_a_trained_model_is_used_alone_or_carried_onto_a_reference():
    for seed in range(10, 16):
        save(f"people/{seed}.ply", lump(seed))
    assert run(["train", "people", "-o", "models/lumps.densecorr"]) == 0
    assert load_model(Path("models/lumps.densecorr")).members == 6
    assert run(["warp", "--model", "models/lumps.densecorr", "scan.ply", "-o", "out"]) == 0
    assert error(result("scan"), TRUTH) < 0.6 * error(OWN.vertices, TRUTH)
    save("own.ply", lump(0, subdivisions=5))
    assert run([*WARP, "--model", "models/lumps.densecorr", "scan.ply"]) == 0
    assert error(result("scan"), SCAN.vertices) < 0.6 * error(OWN.vertices, TRUTH)


def test_bad_targets_fail_only_their_own_rows_and_jobs_change_nothing():
    Path("broken.ply").write_text("ply", "utf-8")
    write_ply(Path("dot.ply"), np.zeros((1, 3)))
    save("again/scan.ply", SCAN)
    assert run([*WARP, "broken.ply", "scan.ply", "gone.stl", "dot.ply", "again/scan.ply", "--jobs", "2"]) == 1
    rows = table()
    assert [row["target"] for row in rows] == ["broken", "scan", "gone", "dot", "scan"]
    assert [row["result"] for row in rows] == ["", "scan.obj", "", "", "scan-2.obj"]
    assert all(
        row["verdict"] == "failed" and row["file"] in row["reason"] for row in rows if not row["result"]
    )
    assert sorted(path.name for path in Path("out").glob("[!.]*.*")) == [
        "report.csv",
        "report.html",
        "scan-2.obj",
        "scan.obj",
    ]
    together = result("scan-2")
    Path("out/scan.obj").unlink()
    assert run([*WARP, "scan.ply"]) == 0
    assert np.array_equal(result("scan"), together)


def test_repeated_stems_never_take_another_targets_name():
    paths = [Path(name) for name in ("a/x.ply", "b/X.obj", "x-2.ply", "c/x.stl")]
    assert distinct_stems(paths) == ["x", "X-3", "x-2", "x-4"]


@pytest.mark.parametrize(
    "words",
    [
        ["warp", "--reference", "own.ply", "kept.obj", "-o", "sub/.."],
        ["warp", "--reference", "kept.obj", "elsewhere/kept.ply", "-o", "."],
    ],
    ids=["target", "reference"],
)
def test_no_input_is_overwritten(words, capfd):
    Path("sub").mkdir()
    Path("kept.obj").write_text("v 0 0 0\n", "utf-8")
    assert run(words) == 1
    assert "kept.obj is an input" in capfd.readouterr().err
    assert Path("kept.obj").read_text("utf-8") == "v 0 0 0\n"


def test_names_stay_text_in_a_spreadsheet():
    names = ["=1+1", "-x", "@a", "+1", 'a,"b"\nc', "Schädel"]
    write_table(Path("t.csv"), ["name", "number"], ({"name": name, "number": -1.5} for name in names))
    assert [row["name"] for row in table("t.csv")] == ["'=1+1", "'-x", "'@a", "'+1", *names[4:]]
    assert table("t.csv")[0]["number"] == "-1.5"


def test_each_target_finds_its_own_markers():
    picked = np.arange(0, len(OWN.vertices), 60)
    np.savetxt("own.csv", OWN.vertices[picked], delimiter=",")
    save("{stem}/a.ply", SCAN)
    np.savetxt("{stem}/a.csv", TRUTH[picked], delimiter=",")
    markers = ["--markers", "own.csv", "--target-markers", "{dir}/{stem}.csv"]
    assert run([*WARP, "{stem}/a.ply", "scan.ply", *markers]) == 1
    assert error(result("a")[picked], TRUTH[picked]) < 0.5 * error(FITTED[picked], TRUTH[picked])
    assert "scan.csv" in table()[1]["reason"]


def test_a_group_of_a_blend_reference_can_be_pinned():
    nose = OWN.vertices[:, 0] > 0.9
    add(replace(OWN, groups={"nose": nose * 1.0}), "Head")
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("own.blend").absolute()), copy=True)
    changes = []
    for more in (["--pin", "nose"], []):
        run(["warp", "--reference", "own.blend", "scan.ply", "-o", "out", *more])
        changes.append(shape_error(result("scan")[nose], OWN.vertices[nose]))
    assert changes[0] < 0.3 * changes[1]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ([], 2, "COMMAND"),
        (["warp", "scan.ply"], 2, "--output"),
        ([*WARP, "scan.ply", "--jobs", "0"], 2, "at least 1"),
        ([*WARP, "scan.ply", "--stiffness", "nan"], 2, "between 0.1 and 10"),
        ([*WARP, "scan.ply", "--markers", "own.csv"], 2, "--target-markers"),
        ([*WARP, "a.ply", "b.ply", "--target-markers", "one.csv"], 2, "{stem}"),
        ([*WARP, "scan.ply", "--exclude", "ear"], 1, "no vertex group is named 'ear'"),
        ([*WARP, "scan.ply", "--model", "scan.ply"], 1, "scan.ply"),
        (["warp", "--reference", "gone.obj", "scan.ply", "-o", "out"], 1, "gone.obj: no such file"),
        (["warp", "scan.ply", "-o", "own.ply"], 1, "own.ply: cannot be used as the output folder"),
        (["train", ".", "-o", "scan.ply", "--force"], 1, "ends in .densecorr"),
        (["train", "gone", "-o", "m.densecorr"], 1, "gone: cannot be read as a folder"),
        (["train", ".", "-o", "m.densecorr"], 1, "at least 3"),
    ],
)
def test_wrong_usage_and_refused_input_name_their_cause(words, status, cause, capfd):
    assert run(words) == status
    assert cause in capfd.readouterr().err
    assert sorted(path.name for path in Path().rglob("*.*")) == ["own.ply", "scan.ply"]


def loaded_by(code):
    """The heavy modules that a new Python holds after running the code. It must also exit."""
    code += "; import sys; print('loaded', *(name for name in ('bpy', 'scipy') if name in sys.modules))"
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True, timeout=300
    )
    return done.stdout.rsplit("loaded", 1)[1].split()


def test_only_what_a_job_needs_is_loaded():
    command = "from densecorr.densecorr_addon.cli.main import run; assert run({}) == 0".format
    assert loaded_by(command(["warp", "--help"])) == []
    assert loaded_by(command([*WARP, "scan.ply"])) == ["scipy"]
    assert loaded_by("import densecorr; densecorr.register()") == ["bpy"]


@pytest.mark.skipif(sys.platform == "win32", reason="signals")
def test_ctrl_c_while_blender_loads_ends_the_command_in_order():
    code = (
        "import signal, sys; from densecorr.densecorr_addon.cli.main import main; "
        "hook = lambda event, given: event == 'import' and given[0] == 'bl_ui' and signal.raise_signal(2); "
        "sys.addaudithook(hook); sys.exit(main())"
    )
    words = [sys.executable, "-c", code, "refit", "own.ply", "scan.ply", "-o", "a.blend"]
    done = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert done.returncode == 130 and done.stderr.endswith("densecorr: interrupted\n")
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("number", [errno.EPIPE, errno.EINVAL])
def test_the_work_goes_on_when_the_reader_of_its_output_has_left(number, monkeypatch):
    class Closed(io.TextIOWrapper):
        def write(self, text):
            raise OSError(number, os.strerror(number))

    with Closed(Path("pipe").open("wb")) as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert run(["info", "head"]) == 0
