"""The one long work that runs beside the interface, a slice at a time, and the worker that it calls."""

import sys
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any, cast

from ...core import InputError
from .steps import Call, Status, Step, Steps, relayed
from .worker import Worker

SLICE = 0.03  # seconds of work between redraws
# What the core imports, in portions that each load without a noticeable pause.
_PORTIONS = (
    *("numpy", "numpy.ma", "numpy.f2py", "unittest", "numpy.testing", "numpy.random", "scipy._lib._util"),
    *("scipy.linalg", "scipy.sparse", "scipy.sparse.linalg", "scipy.special", "scipy.spatial"),
    *("scipy.ndimage", "...core.model.model", "...core.warp.solver", "...core.jobs"),
)
_DIED = "The worker process stopped, perhaps for lack of memory. Nothing was changed; try again"
_UNSTARTED = "The worker process could not start; the system console says why"


class Run:
    """Long work under way, which a timer advances."""

    def __init__(self, title: str, steps: Steps[None], replaceable: bool = False) -> None:
        self.title, self.replaceable = title, replaceable
        self.status = Status("Starting", 0)
        self._ticks = self._driven(steps)

    def advance(self) -> bool:
        """Works for a moment, and tells whether the end is reached. Raises what the steps raise."""
        until = time.monotonic() + SLICE
        return not any(waiting or time.monotonic() > until for waiting in self._ticks)

    def cancel(self) -> None:
        self._ticks.close()

    def _driven(self, steps: Steps[None]) -> Generator[bool, None, None]:
        """Yields whether it is waiting for the worker."""
        for _ in warm_up():
            yield worker().starting
        yield from relayed(steps, self._answered)

    def _answered(self, call: Step) -> Generator[bool, None, object]:
        if isinstance(call, Status):
            self.status = call
        yield False
        if not isinstance(call, Call):
            return None
        kind, value, called = "", cast(Any, None), worker()
        number = called.send(call)
        try:
            while kind != "result":
                alive, (kind, value) = called.alive, called.reply(number) or ("", ())
                if kind == "refused" or not (kind or alive):
                    raise InputError(value or (_DIED if called.started else _UNSTARTED))
                if kind == "progress":
                    self.status = Status(*call.overall(*value))
                elif kind == "state" and call.watcher:
                    call.watcher(value)
                yield not kind
        finally:
            called.drop(number)
        return value


@dataclass
class _Present:
    run: Run | None = None
    worker: Worker | None = None


now = _Present()


def cancel() -> None:
    """Stops whatever runs."""
    run, now.run = now.run, None
    if run:
        run.cancel()


def worker() -> Worker:
    """Started anew if there is none or it has died."""
    if now.worker is None or not now.worker.alive:
        stop_worker()
        now.worker = Worker()
    return now.worker


def stop_worker() -> None:
    stopped, now.worker = now.worker, None
    if stopped:
        stopped.stop()


def warm_up() -> Iterator[None]:
    """Loads the core on both sides. The worker goes first, since it leaves the libraries compiled."""
    first = worker()
    while first.starting:
        yield
    for name in _PORTIONS:
        if name not in sys.modules:
            with suppress(ModuleNotFoundError):  # a portion is only a hint
                import_module(name, __package__)
            yield
