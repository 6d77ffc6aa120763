"""The entry point of both `densecorr` and `blender --command densecorr`."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from .console import Console
from .grammar import parse

_INTERRUPTED = 130


def run(words: Sequence[str]) -> int:
    """Runs one command and returns its exit status."""
    try:
        options = parse(words)
    except SystemExit as stop:  # how argparse ends after --help or wrong usage
        return int(stop.code or 0)

    from ...core import InputError

    console = Console()
    try:
        status: int = import_module(f".{options.command}", __package__).run(options, console)
    except InputError as error:
        console.warn(f"densecorr: {error}")
        return 1
    except KeyboardInterrupt:
        console.warn("densecorr: interrupted")
        return _INTERRUPTED
    return status


def main() -> int:
    # Read as numpy loads. On matrices this small, OpenBLAS's threads only spin against ours.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    return run(sys.argv[1:])
