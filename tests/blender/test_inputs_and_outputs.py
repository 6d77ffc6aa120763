"""The one way to find inputs, and the one policy for outputs."""

from pathlib import Path

import pytest

from densecorr.core import InputError
from densecorr.densecorr_addon.files.inputs import find_files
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


def test_a_refusal_of_one_output_makes_no_folder_for_another():
    paths = [Path("new/deep/fit.obj"), Path("scans/a.obj")]
    with pytest.raises(InputError, match=r"a\.obj is not ours"):
        Outputs().derived(paths, lambda path: "is not ours")
    assert not Path("new").exists()
    Outputs().derived(paths)
    assert not list(Path("new/deep").iterdir()) and Path("scans/a.obj").read_text() == "a.obj"
