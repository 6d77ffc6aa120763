"""The grammar of sliders."""

from .common import NewCommand


def add_commands(command: NewCommand) -> None:
    pass
