"""The built zips."""

import sys
import tomllib
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def zips(root, run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, root / "tools" / "build_extension.py", "-o", folder)
    return {path.stem.split("-")[-1]: path for path in folder.iterdir()}


def test_each_platform_gets_its_own_scipy_for_both_pythons(zips):
    tags = {
        "linux_x64": "manylinux",
        "windows_x64": "win_amd64",
        "macos_arm64": "arm64",
        "macos_x64": "x86_64",
    }
    assert zips.keys() == tags.keys()
    for platform, path in zips.items():
        names = zipfile.ZipFile(path).namelist()
        wheels = sorted(name for name in names if name.endswith(".whl"))
        assert [(w.split("-")[0], w.split("-")[2]) for w in wheels] == [
            ("wheels/scipy", "cp311"),
            ("wheels/scipy", "cp313"),
        ]
        assert all(tags[platform] in wheel for wheel in wheels)
        assert {"LICENSE", "assets/head.densecorr"} <= set(names)


def test_the_manifest_and_the_package_have_one_version(root):
    manifest = tomllib.loads((root / "blender_manifest.toml").read_text("utf-8"))
    assert manifest["version"] == version("densecorr")


@pytest.mark.skipif(sys.platform != "linux", reason="installs the Linux zip")
def test_the_zip_warps_and_bakes_in_an_empty_profile_with_its_own_scipy(zips, install, run, tmp_path):
    programs = install(f"bpy=={version('bpy')}")
    (profile := tmp_path / "profile").mkdir()
    script = Path(__file__).with_name("installed_script.py")
    printed = run(programs / "python", script, zips["linux_x64"], BLENDER_USER_RESOURCES=str(profile))
    facts = dict(line.split(" ", 1) for line in printed.splitlines() if " " in line)
    assert facts["verdict"] != "failed"
    assert facts["key"] == "Scan"
    assert float(facts["widening"]) == pytest.approx(1.08, abs=0.02)
    assert Path(facts["scipy"]).is_relative_to(profile)
