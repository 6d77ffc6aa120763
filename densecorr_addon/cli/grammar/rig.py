"""The grammar of the commands that carry a rig."""

from .common import NewCommand


def add_commands(command: NewCommand) -> None:
    pass
