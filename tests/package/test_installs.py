"""A wheel and a git install, each away from the checkout."""

import re
import shutil
import sys
import zipfile

import pytest


@pytest.fixture(scope="module")
def repository(root, run, tmp_path_factory):
    """The work tree as it would be committed, so that builds neither see nor leave files in the checkout."""
    copy = tmp_path_factory.mktemp("repository")
    listed = run("git", "-C", root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in listed.split("\0"):
        if (root / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, copy / name)
    git = ("git", "-C", copy, "-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Test"]):
        run(*git, *words)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "uv", "build", "--wheel", "--out-dir", folder, repository)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_module_and_asset(wheel, repository):
    patterns = ("__init__.py", "core/**/*.py", "densecorr_addon/**/*.py", "assets/*")
    sources = {path.relative_to(repository).as_posix() for p in patterns for path in repository.glob(p)}
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.removeprefix("densecorr/") for name in names if name.startswith("densecorr/")} == sources


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_demo(source, wheel, repository, install, run, tmp_path):
    programs = install(wheel if source == "wheel" else f"git+{repository.as_uri()}")
    printed = run(programs / "densecorr", "demo", "-o", tmp_path / "demo")
    assert float(re.search(r"([\d.]+) mm", printed)[1]) < 3
    assert sorted(path.name for path in (tmp_path / "demo").glob("[!.]*")) == ["demo.blend", "demo.png"]
