"""The entry point of both `densecorr` and `blender --command densecorr`."""

import os
import signal
import sys
import threading
from collections.abc import Sequence
from importlib import import_module

from .console import Console
from .crew.protocol import WORKER
from .grammar import parse

_INTERRUPTED = 130


def run(words: Sequence[str]) -> int:
    """Runs one command and returns its exit status."""
    if len(words) == 2 and words[0] == WORKER:
        from .crew.serving import serve

        serve(words[1])
    try:
        options = parse(words)
    except SystemExit as stop:  # how argparse ends after --help or wrong usage
        return int(stop.code or 0)

    _heed_interrupts()
    console = Console()
    try:
        status: int = import_module(f".{options.command}", __package__).run(options, console)
    except ValueError as error:
        from ...core import InputError  # late, so that a batch can start its first worker before scipy loads

        if not isinstance(error, InputError):
            raise
        console.warn(f"densecorr: {error}")
        return 1
    except KeyboardInterrupt:
        console.warn("densecorr: interrupted")
        return _INTERRUPTED
    return status


def _heed_interrupts() -> None:
    """Blender takes Ctrl-C away from Python, and would go on to the end."""
    handler = signal.getsignal(signal.SIGINT)
    if handler != signal.SIG_IGN and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, handler if callable(handler) else signal.default_int_handler)


def main() -> int:
    # Read as numpy loads. On matrices this small, OpenBLAS's threads only spin against ours.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    return run(sys.argv[1:])
