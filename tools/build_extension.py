"""Build the extension's zips, one for each platform, with scipy bundled."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import files
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
MANIFEST = "blender_manifest.toml"
SHIPPED = ("__init__.py", "LICENSE", "assets", "core", "densecorr_addon")

# Blender's name for a platform, and the wheel tags of the oldest systems that scipy is built for there.
WHEEL_TAGS = {
    "linux-x64": ("manylinux_2_28_x86_64", "manylinux2014_x86_64"),
    "windows-x64": ("win_amd64",),
    "macos-arm64": ("macosx_12_0_arm64",),
    "macos-x64": ("macosx_11_0_x86_64",),
}


def scipy_pins() -> dict[str, str]:
    """The scipy requirement for each Python version. Blender brings its own numpy."""
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    matches = (re.fullmatch(r"(scipy==\S+); python_version == '(.+)'", line) for line in dependencies)
    return {match[2]: match[1] for match in matches if match}


def download_wheels(platform: str, folder: Path) -> None:
    for python, requirement in scipy_pins().items():
        options = ["--quiet", "--no-deps", "--only-binary=:all:", f"--python-version={python}"]
        options += [f"--platform={tag}" for tag in WHEEL_TAGS[platform]]
        python_command("-m", "pip", "download", *options, "--dest", folder, requirement)


def stage(folder: Path, platforms: list[str]) -> None:
    """Lays out what the zips hold, with a manifest that lists the wheels."""
    for name in SHIPPED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        else:
            shutil.copy(ROOT / name, folder)
    for platform in platforms:
        download_wheels(platform, folder / "wheels")
    wheels = sorted(f"./wheels/{path.name}" for path in (folder / "wheels").iterdir())
    lines = f"platforms = {json.dumps(platforms)}\nwheels = {json.dumps(wheels, indent=2)}"
    manifest = re.sub(r"(?m)^platforms = .*$", lambda _: lines, (ROOT / MANIFEST).read_text("utf-8"))
    (folder / MANIFEST).write_text(manifest, "utf-8")


def blender_extension_tool() -> Path:
    """Blender's own builder and validator: a script inside the bpy package that runs without Blender."""
    return Path(next(str(file.locate()) for file in files("bpy") or () if file.name == "blender_ext.py"))


def python_command(*words: str | Path) -> None:
    if status := subprocess.run([sys.executable, *words]).returncode:
        sys.exit(status)  # it has said why


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "dist", help="default: dist")
    parser.add_argument("--platform", action="append", choices=WHEEL_TAGS, help="default: all")
    options = parser.parse_args()
    tool = blender_extension_tool()
    options.output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as source, TemporaryDirectory(dir=options.output) as built:
        stage(Path(source), options.platform or list(WHEEL_TAGS))
        python_command(tool, "build", "--split-platforms", "--source-dir", source, "--output-dir", built)
        for archive in sorted(Path(built).iterdir()):
            python_command(tool, "validate", archive)
            print(archive.replace(options.output / archive.name))


if __name__ == "__main__":
    main()
