"""The one way to find inputs, and the one policy for outputs."""

import os
from pathlib import Path

import pytest

from densecorr.core import InputError
from densecorr.core.formats.atomic import atomic
from densecorr.densecorr_addon.files.inputs import find_files, readable_files
from densecorr.densecorr_addon.files.outputs import Outputs


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scans/old.obj").mkdir(parents=True)
    for name in ("b.PLY", "a.obj", "a.mtl", "._a.obj", "a.csv", "c[1].obj", "old.obj/d.stl"):
        Path("scans", name).write_text(name)


@pytest.mark.parametrize(
    ("words", "kinds", "names"),
    [
        ("scans", "mesh", "a.obj b.PLY c[1].obj"),
        ("scans/*", "mesh landmark", "a.csv a.obj b.PLY c[1].obj"),
        ("scans/**/*.stl", "mesh", "d.stl"),
        ("scans/c[1].obj absent.obj scans/a.*", "mesh", "c[1].obj absent.obj a.obj"),
    ],
)
def test_names_folders_and_patterns_give_visible_files_of_the_kind(words, kinds, names):
    assert [path.name for path in find_files(map(Path, words.split()), *kinds.split())] == names.split()


@pytest.mark.parametrize("word", ["scans", "scans/*.png"])
def test_a_folder_or_pattern_with_no_such_file_is_refused(word):
    with pytest.raises(InputError, match="no image file was found"):
        find_files([Path(word)], "image")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("scans/a.obj", "is an input"),
        ("scans/../scans/a.obj", "is an input"),
        ("link.obj", "is an input"),
        ("scans/old.obj", "is a folder"),
        ("scans/b.PLY", "ends in .obj"),
        ("scans/a.mtl/fit.obj", "cannot be used as the output folder"),
    ],
)
def test_an_output_that_would_do_harm_is_refused(name, cause):
    Path("link.obj").hardlink_to("scans/a.obj")
    with pytest.raises(InputError, match=cause):
        Outputs([Path("scans/a.obj"), None]).named(Path(name), ".obj")


def test_files_in_other_formats_are_named_unless_they_were_converted():
    for name in ("a.vtk", "e.VTP", "f.ply.gz"):
        Path("scans", name).write_text(name)
    assert [path.name for path in find_files([Path("scans")], "mesh")][3:] == ["e.VTP", "f.ply.gz"]
    assert len(readable_files([Path("scans")], (said := []).append, "mesh")) == 3
    assert said[0].endswith(": e.VTP, f.ply.gz")


def write(output, text):
    with output.writing() as path, atomic(path) as scratch:
        scratch.write_text(text)


def test_a_typed_name_replaces_only_our_own_unchanged_file_unless_forced():
    path = Path("new/scores.csv")
    write(Outputs().named(path, ".csv"), "first")
    write(Outputs().named(path, ".csv"), "second")
    waiting = Outputs().named(path, ".csv")
    path.write_text("with the user's notes")
    for attempt in (lambda: Outputs().named(path, ".csv"), lambda: write(waiting, "third")):
        with pytest.raises(InputError, match=r"scores\.csv would be overwritten.*--force"):
            attempt()
    assert path.read_text() == "with the user's notes"
    write(Outputs(force=True).named(path, ".csv"), "third")
    assert path.read_text() == "third"


def test_a_name_of_ours_replaces_only_the_result_of_the_same_input():
    write(Outputs().derived([path := Path("samples.csv")], "seed 0"), "first")
    write(Outputs().derived([path], "seed 0"), "again")
    with pytest.raises(InputError, match="would be overwritten"):
        Outputs().derived([path], "seed 1")


@pytest.mark.skipif(os.name != "posix", reason="links and modes")
def test_a_link_is_followed_permissions_stay_and_read_only_is_refused():
    (link := Path("link.csv")).symlink_to(real := Path("scans/a.csv"))
    real.chmod(0o600)
    write(Outputs(force=True).named(link, ".csv"), "new")
    assert link.is_symlink() and real.read_text() == "new" and real.stat().st_mode & 0o777 == 0o600
    real.chmod(0o400)
    with pytest.raises(InputError, match="read-only"):
        Outputs(force=True).named(link, ".csv")
    with pytest.raises(InputError, match="read-only"), atomic(link):
        pass


def test_files_differ_on_a_drive_that_numbers_none(monkeypatch):
    stat = Path.stat
    monkeypatch.setattr(Path, "stat", lambda path, **_: os.stat_result((stat(path)[0], 0, *stat(path)[2:])))
    Outputs([Path("scans/a.obj")], force=True).named(Path("scans/a.csv"), ".csv")
    with pytest.raises(InputError, match="is an input"):
        Outputs([Path("scans/a.obj")], force=True).named(Path("scans/../scans/a.obj"), ".obj")
