"""The grammar of `photo`."""

from argparse import Namespace
from pathlib import Path

from ... import controls
from .common import NewCommand, output
from .patterns import Files


def add_commands(command: NewCommand) -> None:
    photo = command("photo", "Make a textured head, a camera and a light from photographs of one person")
    add = photo.add_argument
    add("images", nargs="+", action=Files, metavar="IMAGE", help="JPEG, PNG, TIFF or WebP")
    purpose = "A file for each image, in the same order: 68 points as .pts or .ljson, or a table with names"
    add("--landmarks", nargs="+", action=Files, required=True, metavar="FILE", help=purpose)
    output(photo, "DIR", "Folder for each image's OBJ, texture and picture, a .blend, and report.csv")
    add("--model", default=controls.HEAD, metavar="M", help="A model file (default: the bundled head)")
    purpose = "Points on the model's mean shape, in place of its own landmarks"
    add("--markers", type=Path, metavar="FILE", help=purpose)
    add("--separate", action="store_true", help="The images show different people, who each get a head")
    photo.set_defaults(fault=_fault)


def _fault(options: Namespace) -> str | None:
    images, files = len(options.images), len(options.landmarks)
    return None if images == files else f"--landmarks needs a file for each image: {images}, not {files}"
