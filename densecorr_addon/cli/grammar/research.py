"""The grammar of research."""

from .common import NewCommand


def add_commands(command: NewCommand) -> None:
    pass
