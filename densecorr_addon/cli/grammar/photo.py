"""The grammar of `photo`."""

from .common import NewCommand


def add_commands(command: NewCommand) -> None:
    pass
