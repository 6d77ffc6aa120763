"""The grammar of the commands that carry a rig."""

import argparse
from pathlib import Path

from ... import controls
from ...controls import LAYERS
from .common import NewCommand, fit_options, output


def add_commands(command: NewCommand) -> None:
    _shared(command("refit", "Give a rig the shape of a target"))
    transfer = command("transfer", "Put a rig's shape keys, UV maps and weights on a target's own mesh")
    _shared(transfer)
    purpose = f"Leave out one of {', '.join(LAYERS)}; may be repeated"
    transfer.add_argument("--skip", action="append", default=[], choices=LAYERS, metavar="KIND", help=purpose)


def _shared(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(fault=_fault)
    add = parser.add_argument
    add("rig", type=Path, metavar="RIG", help="The file with the rigged mesh: .blend, glTF, FBX or USD")
    add("target", type=Path, metavar="TARGET", help="OBJ, PLY, STL, glTF, FBX, USD or .blend")
    output(parser, "FILE", "The .blend or .glb to write")
    add(
        "--object",
        metavar="NAME",
        help="The rig's mesh to fit (default: the largest of those with most keys)",
    )
    add("--model", help=f"A model file, or '{controls.HEAD}' (default: none)")
    fit_options(parser)


def _fault(options: argparse.Namespace) -> str | None:
    return None if options.output.suffix in (".blend", ".glb") else "the output must end in .blend or .glb"
