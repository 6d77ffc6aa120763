"""The one long work that runs beside the interface, a slice at a time."""

import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass

from . import worker
from .steps import Call, Status, Step, Steps, relayed

SLICE = 0.03  # seconds of work between redraws


class Run:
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
        for _ in worker.warm_up():
            yield worker.current().starting
        yield from relayed(steps, self._answered)

    def _answered(self, call: Step) -> Generator[bool, None, object]:
        if isinstance(call, Status):
            self.status = call
        yield False
        if not isinstance(call, Call):
            return None
        with closing(worker.current().run(call)) as replies:
            for reply in replies:
                kind, value = reply or ("", ())
                if kind == "result":
                    break
                if kind == "progress":
                    self.status = Status(*call.overall(*value))
                elif kind == "state" and call.watcher:
                    call.watcher(value)
                yield reply is None
        yield False
        return value


@dataclass
class _Slot:
    run: Run | None = None


now = _Slot()


def cancel() -> None:
    """Stops whatever runs."""
    run, now.run = now.run, None
    if run:
        run.cancel()
