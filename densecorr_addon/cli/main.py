"""The entry point of both `densecorr` and `blender --command densecorr`."""

import _thread
import os
import re
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import closing
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from types import FrameType
from typing import cast

from ...core import InputError
from .. import runtime
from .arguments import Batch, Command, parse
from .console import Console

_INTERRUPTED = 130
_UNINTERRUPTIBLE = re.compile(r"^importlib\._bootstrap|^bpy\.|\.files\.session$")  # names of modules
_PATIENCE = 0.02  # seconds between tries


def run(words: Sequence[str]) -> int:
    """Runs one command and returns its exit status."""
    if len(words) == 2 and words[0] == runtime.worker.WORKER:
        runtime.worker.serve(words[1])
    console = Console()
    try:
        _heed_interrupts()
        command = parse(words)
        if not isinstance(command, Batch):
            return _function(command)(command, console)
        with closing(_pool(command, console)) as pool:  # first, so that scipy loads here and there at once
            return _function(command)(command, console, pool)
    except SystemExit as stop:  # how argparse ends after --help or wrong usage
        return int(stop.code or 0)
    except InputError as error:
        console.warn(f"densecorr: {error}")
        return 1
    except KeyboardInterrupt:
        console.warn("densecorr: interrupted")
        return _INTERRUPTED


def _function(command: Command) -> Callable[..., int]:
    module, name = command.runs.split(".")
    return cast(Callable[..., int], getattr(import_module(f".{module}", __package__), name))


def _pool(command: Batch, console: Console) -> "runtime.pool.Pool":
    if command.scheduler:
        return runtime.cluster.Cluster(command.scheduler, console.warn)
    if command.several:
        return runtime.pool.LocalPool(Path.cwd(), command.workers, command.reference)
    return runtime.pool.InProcess(console.progress)


def _heed_interrupts() -> None:
    """Blender takes Ctrl-C away from Python, and would go on to the end."""
    handler = signal.getsignal(signal.SIGINT)
    if handler != signal.SIG_IGN and threading.current_thread() is threading.main_thread():
        own = callable(handler) and handler is not signal.default_int_handler
        signal.signal(signal.SIGINT, handler if own else _interrupt)


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Waits while a module loads or Blender works: there an exception is swallowed, or crashes it."""
    within = takewhile(lambda each: each[0].f_code is not run.__code__, traceback.walk_stack(frame))
    modules = (each.f_globals.get("__name__", "") for each, _ in within)
    if not any(map(_UNINTERRUPTIBLE.search, modules)):
        raise KeyboardInterrupt
    _interrupt_later()


def _interrupt_later() -> None:
    again = threading.Timer(_PATIENCE, _thread.interrupt_main)
    again.daemon = True
    again.start()


def _unraisable(ignored: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that is raised in a finaliser."""
    if ignored.exc_type is KeyboardInterrupt:
        _interrupt_later()
    else:
        sys.__unraisablehook__(ignored)


def main() -> int:
    # Read as numpy loads. On matrices this small, OpenBLAS's threads only spin against ours.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.unraisablehook = _unraisable
    status = run(sys.argv[1:])
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # all is done, and Blender must shut down in order
    return status
