"""The grammar of bootstrap."""

from .common import NewCommand


def add_commands(command: NewCommand) -> None:
    pass
