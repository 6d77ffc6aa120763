"""The command line's grammar. Nothing heavy is imported here, so that `--help` is quick."""

import argparse
from collections.abc import Sequence

from . import bootstrap, learning, photo, research, rig, sliders, warp


def parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="densecorr",
        description="Dense correspondence between a reference mesh and scans.",
        epilog="Exit status: 0 if no target failed, 1 if one did or an input was refused, 2 for wrong usage.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    for topic in (learning, bootstrap, warp, rig, sliders, photo, research):
        topic.add_commands(command)

    options = parser.parse_args(words)
    if "fault" in options and (fault := options.fault(options)):
        commands.choices[options.command].error(fault)
    return options
