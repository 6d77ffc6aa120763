"""The worker process. Each line on its standard input names the job to run, in place of any before it.

Requests and replies are files in the folder given as its argument, so that the caller never waits on a pipe.
"""

import os
import shutil
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import BinaryIO, TextIO

from ..arrays import Floats
from ..errors import InputError
from . import messages

PAUSE = 0.03  # seconds between reports; the screen shows no more


class _Replaced(BaseException):
    """The caller no longer wants this job."""


class _Reporter:
    def __init__(self, replies: BinaryIO, waiting: SimpleQueue[str]) -> None:
        self._replies, self._waiting = replies, waiting
        self._last = {"progress": 0.0, "state": 0.0}

    def progress(self, step: str, done: float) -> None:
        self._report("progress", (step, done))

    def watch(self, vertices: Floats) -> None:
        self._report("state", vertices.astype("f4"))

    def _report(self, kind: str, value: object) -> None:
        if not self._waiting.empty():
            raise _Replaced
        if time.monotonic() - self._last[kind] > PAUSE:
            self._last[kind] = time.monotonic()
            messages.write(self._replies, (kind, value))


def _run(request: Path, waiting: SimpleQueue[str]) -> None:
    with request.with_suffix(".replies").open("ab") as replies:
        try:
            with request.open("rb") as file:
                name, args, kwargs, watched = messages.read(file)
            reporter = _Reporter(replies, waiting)
            kwargs |= {"progress": reporter.progress} | ({"watch": reporter.watch} if watched else {})
            messages.write(replies, ("result", messages.named(name)(*args, **kwargs)))
        except InputError as error:
            messages.write(replies, ("refused", str(error)))
        except Exception as error:
            traceback.print_exc()
            messages.write(replies, ("refused", f"Unexpected {type(error).__name__}: {error}"))


def _taken_input() -> TextIO:
    """Standard input, for our use alone. On Windows, scipy cannot load while a thread waits on it."""
    orders = os.fdopen(os.dup(0), encoding="utf-8")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return orders


def _listen(orders: TextIO, folder: Path, waiting: SimpleQueue[str]) -> None:
    for line in orders:
        waiting.put(line.strip())
    # The input ends when the caller does, even by a crash.
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def _serve(folder: Path) -> None:
    waiting = SimpleQueue[str]()
    (folder / "ready").touch()
    threading.Thread(target=_listen, args=(_taken_input(), folder, waiting), daemon=True).start()
    while True:
        if job := waiting.get():
            with suppress(_Replaced):
                _run(folder / job, waiting)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
