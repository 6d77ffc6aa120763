"""The output policy through the commands: users' files, their corrections, and stale results."""

import csv
from pathlib import Path

import numpy as np
import pytest
from scenes import OWN, SCAN, TRUTH, lump, write_ply

from densecorr.core import read_landmarks, save_model, train
from densecorr.densecorr_addon.cli.main import run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_ply(Path("own.ply"), OWN.vertices, OWN.triangles)
    write_ply(Path("scan.ply"), TRUTH, OWN.triangles)
    np.savetxt("own.csv", OWN.vertices[::100], delimiter=",")


def warp(*more):
    return run(["warp", "--reference", "own.ply", "-o", "out", *more])


def listing(folder="out"):
    paths = (path for path in Path(folder).rglob("*.*") if ".densecorr-batch" not in path.parts)
    return {path.relative_to(folder).as_posix() for path in paths if not path.name.startswith("report")}


def rows(name="out/report.csv"):
    with Path(name).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.densecorr"
    save_model(train([lump(seed) for seed in range(10, 15)]), path)
    return str(path)


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("warp --reference own.ply scan.ply -o .", "report.csv"),
        ("warp --reference own.ply scan.ply -o . --per-vertex", "scan.vertices.csv"),
        ("warp --reference own.ply scan.ply -o out --morph mine.blend", "mine.blend"),
        ("bootstrap own.ply scan.ply -o mine.densecorr", "mine.densecorr"),
        ("bootstrap own.ply scan.ply -o m.densecorr --fits .", "report.html"),
        ("train *.ply -o mine.densecorr", "mine.densecorr"),
        ("import a.h5 -o mine.densecorr", "mine.densecorr"),
        ("refit own.ply scan.ply -o mine.blend", "mine.blend"),
        ("transfer own.ply scan.ply -o mine.glb", "mine.glb"),
        ("sample MODEL -o .", "sample002.obj"),
        ("fit MODEL scan.ply -o .", "fits.csv"),
        ("photo a.png --landmarks own.csv -o .", "a.fit.png"),
        ("info MODEL -o mine.html", "mine.html"),
        ("project MODEL scan.ply -o mine.csv", "mine.csv"),
        ("procrustes *.ply -o a.csv --page mine.html", "mine.html"),
        ("demo -o .", "demo.blend"),
    ],
)
def test_no_command_replaces_a_users_file(words, name, model, capfd):
    Path(name).write_text("mine")
    assert run([model if word == "MODEL" else word for word in words.split()]) == 1
    assert f"{name} would be overwritten" in capfd.readouterr().err
    assert Path(name).read_text() == "mine"


def test_a_correction_is_kept_and_what_is_out_of_date_is_set_aside():
    marks = Path("out/scan.landmarks.csv")
    assert warp("scan.ply", "--landmarks", "own.csv", "--per-vertex") == 0
    marks.write_text(corrected := marks.read_text().replace("\n", " \n"))
    for more in (["--per-vertex"], ["--detail", "0", "--force"]):
        assert warp("scan.ply", "--landmarks", "own.csv", *more) == 0
        assert marks.read_text() == corrected and "Kept" in rows()[0]["notes"]
    assert listing() == {"scan.obj", marks.name, "stale/scan.vertices.csv"}
    marks.unlink()
    assert warp("scan.ply", "--landmarks", "own.csv") == 0
    assert marks.exists() and not rows()[0]["notes"]
    assert warp("scan.ply", "--per-vertex") == 0  # the same fit, so its landmarks still hold
    assert marks.exists()
    Path("scan.ply").write_text("damaged")
    assert warp("scan.ply") == 1
    assert all(name.startswith("stale/") for name in listing()) and "stale/" in rows()[0]["notes"]


def test_a_failed_fit_lies_apart_until_it_succeeds():
    assert warp("scan.ply", "--landmarks", "own.csv") == 0
    write_ply(Path("scan.ply"), 3 * TRUTH + 50, OWN.triangles)
    assert warp("scan.ply", "--landmarks", "own.csv", "--keep-placement") == 1
    assert listing() == {"failed/scan.obj", "stale/scan.obj", "stale/scan.landmarks.csv"}
    assert rows()[0]["result"] == "failed/scan.obj"
    assert warp("scan.ply") == 0
    assert Path("out/scan.obj").exists() and not Path("out/failed").exists()


def test_a_second_scan_of_one_name_and_other_samples_cost_nothing(model):
    write_ply(Path("b/scan.ply"), SCAN.vertices, SCAN.triangles)
    for scan in ("scan.ply", "b/scan.ply"):
        assert run(["fit", model, scan, "-o", "out"]) == 0
    assert rows("out/fits.csv")[0]["result"] == "scan-2.model.obj"
    (earlier,) = rows("out/fits.earlier.csv")
    assert earlier["result"] == "scan.model.obj" and float(earlier["shape 1"])
    statuses = [run(["sample", model, "-n", "2", "-o", "faces", "--seed", seed]) for seed in "001"]
    assert statuses == [0, 0, 1]
    assert run(["sample", model, "-n", "1", "-o", "faces", "--seed", "1", "--force"]) == 0
    assert listing("faces") == {"samples.csv", "sample001.obj", "stale/sample002.obj"}


def test_a_long_name_slicers_space_and_a_format_that_is_not_read():
    content = Path("scan.ply").read_bytes().replace(b"element", b"comment SPACE=RAS\nelement", 1)
    Path("scans").mkdir()
    Path("scans", "é" * 125 + ".ply").write_bytes(content)
    Path("scans/other.vtk").write_text("# vtk")
    assert warp("scans", "--landmarks", "own.csv", "--landmark-format", "slicer", "--jobs", "1") == 1
    unread, fitted = rows()
    assert "other.vtk: not a mesh format" in unread["reason"]
    mesh = Path("out", fitted["result"])
    assert "# SPACE=RAS" in mesh.read_text()
    points = read_landmarks(mesh.with_suffix(".landmarks.mrk.json")).points
    assert np.abs(points - TRUTH[::100] * [-1, -1, 1]).max() < 0.25
