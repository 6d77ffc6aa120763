"""A batch's files: which are taken, what they are called, when they are made again, and the page."""

import os
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from scenes import OWN, TRUTH, write_ply

from densecorr.core import InputError
from densecorr.core.formats import atomic
from densecorr.core.formats.images import encode_png
from densecorr.core.formats.obj import ObjWriter
from densecorr.core.views.report import Entry, report_page
from densecorr.densecorr_addon.cli.arguments import parse
from densecorr.densecorr_addon.cli.main import run
from densecorr.densecorr_addon.cli.warp import Warper
from densecorr.densecorr_addon.files.batch import find_scans, result_stems
from densecorr.densecorr_addon.files.ledger import Ledger


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("something")


def found(*words, output="out"):
    return [path.as_posix() for path in find_scans(list(map(Path, words)), Ledger(Path(output)), print)]


def test_files_folders_and_patterns_give_each_scan_once_and_no_result():
    touch("a/x.ply", "a/y.OBJ", "a/notes.txt", "a/._x.ply", "a/deep/z.stl", "b[1].ply")
    ObjWriter(OWN).write(OWN.vertices, Path("a/x.obj"))
    assert found("a") == ["a/x.ply", "a/y.OBJ"]
    assert found("b[1].ply", "a/y.OBJ", "a/**/*") == ["b[1].ply", "a/y.OBJ", "a/deep/z.stl", "a/x.ply"]
    assert found("a/x.obj", "a/x.ply") == ["a/x.obj", "a/x.ply"]
    assert found("a/x.obj", "a/x.ply", output="a") == ["a/x.ply"]
    assert found("a/*.obj") == (["a/x.obj"] if os.name == "posix" else ["a/y.OBJ"])
    with pytest.raises(InputError, match="no mesh file"):
        found("a/*.glb")


def test_a_scan_keeps_its_name_across_runs_and_moves():
    def stems(root, *names, kind="obj"):
        ledger, sources = Ledger(Path(root, "out")), [Path(root, name) for name in names]
        for stem, source in zip(given := result_stems(ledger, sources, sources), sources, strict=True):
            with ledger.replacing(stem, source, [result := ledger.folder / f"{stem}.{kind}"]):
                touch(result)
        return given

    touch("old/out/theirs.obj")
    assert stems("old", "a/x.ply", "theirs.ply") == ["x", "theirs-2"]
    assert stems("old", "b/X.ply", "c/x.ply", "x-2.ply", kind="landmarks.csv") == ["X-3", "x-4", "x-2"]
    shutil.move("old", "new")
    assert stems("new", "c/x.ply", "d/x.ply", "b/X.ply", "a/x.ply") == ["x-4", "x-5", "X-3", "x"]


def test_a_result_counts_as_finished_until_it_or_what_it_came_from_changes():
    words = ["warp", "--reference", "own.ply", "scan.obj", "-o", "out", "--target-markers"]

    def finished(*more):
        """A target that is to be fitted is handed on; one that is skipped is not."""
        return not list(islice(Warper(parse([*words, *more])).warp(Path("scan.obj"), "scan"), 1))

    def grey(level):
        return encode_png(np.full((4, 4, 3), level, np.uint8))

    write_ply(Path("own.ply"), OWN.vertices, OWN.triangles)
    ObjWriter(replace(OWN, uvs=OWN.vertices[OWN.corners, :2])).write(TRUTH, Path("scan.obj"), png=grey(90))
    for name, points in (("own", OWN.vertices), ("scan", TRUTH), ("other", TRUTH + 1e-3)):
        np.savetxt(f"{name}.csv", points[::60], delimiter=",")
    assert run(words) == 0
    first = {path: path.read_bytes() for path in Path("out").glob("[!.]*")}
    Path("out/report.html").unlink()
    assert run(words) == 0
    assert first == {path: path.read_bytes() for path in Path("out").glob("[!.]*")}
    assert not any(finished(*more) for more in (["--detail", "0"], ["--per-vertex"], ["--texture"]))
    changes = {
        "out/scan.obj": b"",
        "scan.baked.png": grey(200),
        "scan.csv": Path("other.csv").read_bytes(),
        "own.ply": write_ply(Path("other.ply"), OWN.vertices + 1e-3, OWN.triangles).read_bytes(),
    }
    for name, changed in changes.items():
        assert finished()
        before = Path(name).read_bytes()
        Path(name).write_bytes(changed)
        assert not finished(), name
        Path(name).write_bytes(before)


def test_landmarks_placed_by_hand_are_not_replaced_by_found_ones(capfd):
    touch("scan.ply", "scan.landmarks.csv")
    assert run(["warp", "scan.ply", "-o", ".", "--landmark-format", "csv"]) == 1
    assert "scan.landmarks.csv would be overwritten" in capfd.readouterr().err


def test_only_scratch_files_without_a_writer_are_swept(monkeypatch):
    with atomic.atomic(Path("a.obj")) as live:
        touch(live, ".densecorr-0123456789abcdef.obj", ".densecorr-notes.txt")
        monkeypatch.setattr(atomic.time, "sleep", lambda _: live.write_bytes(b"more"))
        atomic.sweep(Path())
    assert sorted(path.name for path in Path().iterdir()) == [".densecorr-notes.txt", "a.obj"]


def test_the_page_ranks_the_worst_first_and_names_stay_text():
    name = '<img src=x onerror="a">&amp;'
    fits = [("fine", "good", -2), (name, "check", 0.2), ("close", "good", -0.1), ("wrong", "failed", 7)]
    entries = [Entry(grade, n, n, n, {}, severity, (), n, n) for n, grade, severity in fits]
    entries.append(Entry("failed", "", target="unread"))
    parser, headings, sources = HTMLParser(), [], []
    parser.handle_data = lambda text: headings.append(text) if parser.lasttag == "h3" else None
    parser.handle_starttag = lambda tag, given: sources.extend(value for key, value in given if key == "src")
    parser.feed(report_page("Report", {"--model": name}, entries))
    assert headings == ["unread", "wrong", name, "close", "fine"]
    assert all(source.startswith("data:image/png") for source in sources)
