"""Build the Linux zip, install it in an empty profile, run its commands, and click through it in a window.

It needs Linux with xvfb-run. The window opens on a virtual screen.
"""

import argparse
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

TOOLS = Path(__file__).resolve().parent
WIDTH, HEIGHT = 1040, 680
PICTURES = ("example", "markers", "warping", "view", "morph")
PACKAGES = ("blender", "python3-numpy", "python3-requests", "libgl1-mesa-dri", "libglx-mesa0", "libegl1")
TIME_LIMIT = 1800  # seconds


def call(*words: str | Path) -> None:
    if status := subprocess.run(words).returncode:
        sys.exit(status)  # it has said why


def debian_mirror() -> list[str]:
    """This machine's own, if it runs Debian. Elsewhere debootstrap chooses."""
    apt, source = Path("/etc/apt"), r"(?m)^(?:URIs:|deb)\s+(?:\[.*?\]\s+)?(\S+)"
    lists = [*sorted(apt.glob("sources.list.d/debian*")), *apt.glob("sources.list")]
    mirrors = [mirror for path in lists for mirror in re.findall(source, path.read_text("utf-8"))]
    return mirrors[:1] if platform.freedesktop_os_release()["ID"] == "debian" else []


def build_chroot(root: Path) -> None:
    """Debian 13 with its Blender, in 1.8 GB. It needs the root user."""
    if root.exists() and any(root.iterdir()):
        sys.exit(f"{root} holds no Blender and is not empty; name a new folder")
    install = ("apt-get", "install", "--yes", "--no-install-recommends")
    call("apt-get", "update")
    call(*install, "debootstrap", "debian-archive-keyring", "xvfb", "xauth")
    call("debootstrap", "--variant=minbase", "trixie", root, *debian_mirror())
    call("chroot", root, *install, *PACKAGES)


def run_commands(densecorr: list[str], work: Path, seen: Path) -> None:
    """Ends the run unless each gives its files and exit status. Blender sees `work` as `seen`."""
    call(*densecorr, "sample", "head", "-n", "3", "-o", seen / "faces")
    faces = [seen / "faces" / path.name for path in sorted(work.glob("faces/*.obj"))]
    call(*densecorr, "warp", *faces, "-o", seen / "fits")
    call(*densecorr, "project", "head", *(seen / "fits" / face.name for face in faces), "-o", seen / "pc.csv")
    if len((work / "pc.csv").read_text("utf-8").splitlines()) != 1 + 3:
        sys.exit("The scores lack a face")
    if subprocess.run([*densecorr, "info", seen / "absent.densecorr"]).returncode != 1:
        sys.exit("A refusal must end Blender with the status 1")


def click_through(blender: str, root: Path | None, work: Path) -> bool:
    """Returns whether all went well. `work` lies within `root`, if there is one."""
    seen = Path("/", work.relative_to(root)) if root else work
    for name in ("profile", "screen", "output"):
        (work / name).mkdir()
    shutil.copytree(TOOLS / "window", work / "window")
    call(sys.executable, TOOLS / "build_extension.py", "--platform", "linux-x64", "--output", work)
    archive = seen / next(work.glob("*.zip")).name
    settings = [f"BLENDER_USER_RESOURCES={seen}/profile", f"XAUTHORITY={seen}/xauth", f"TMPDIR={seen}"]
    start = [*(["chroot", str(root)] if root else []), "env", "-u", "PYTHONPATH", *settings, blender]
    call(*start, "--command", "extension", "install-file", "--repo", "user_default", "--enable", archive)
    run_commands([*start, "--background", "--command", "densecorr"], work, seen)

    screen = f"-screen 0 {WIDTH}x{HEIGHT}x24 -nocursor -fbdir {work}/screen"
    command = ["timeout", str(TIME_LIMIT), "xvfb-run", "-a", "-f", f"{work}/xauth", "-s", screen, *start]
    script = (
        f"import sys; sys.path.append({str(seen)!r}); from window.session import main; main({str(seen)!r})"
    )
    command += ["--enable-event-simulate", "-p", "0", "0", str(WIDTH), str(HEIGHT), "--python-expr", script]
    clean = True
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
            clean &= "Traceback" not in line  # Blender prints an error in a panel or handler, and goes on
    if process.returncode:
        print(f"Blender ended with the status {process.returncode}")
    return clean and process.returncode == 0 and (work / "output" / "stalls.json").exists()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--blender", default="blender", help="the program to run; default: blender")
    which.add_argument("--chroot", type=Path, help="a Debian tree with Blender, built if the folder is new")
    parser.add_argument("-o", "--output", type=Path, default=TOOLS.parent / "dist" / "window")
    parser.add_argument("--docs", action="store_true", help="also renew the screenshots in docs/images")
    options = parser.parse_args()
    root = options.chroot and options.chroot.resolve()
    if root and not (root / "usr" / "bin" / "blender").exists():
        build_chroot(root)
    for program in ("xvfb-run", "chroot" if root else options.blender):
        if not shutil.which(program):
            sys.exit(f"{program} was not found")
    with TemporaryDirectory(dir=root and root / "tmp") as work:
        passed = click_through(options.blender, root, Path(work))
        shutil.copytree(Path(work, "output"), options.output, dirs_exist_ok=True)
    print(f"{'Passed' if passed else 'FAILED'}. Screenshots are in {options.output}")
    for name in PICTURES if passed and options.docs else ():
        shutil.copy(options.output / f"{name}.png", TOOLS.parent / "docs" / "images")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
