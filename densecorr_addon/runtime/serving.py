"""A worker process's own side. See worker.py."""

import os
import shutil
import threading
import time
import traceback
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import Any, ClassVar, NoReturn, TextIO

from ...core import formats
from ...core.errors import InputError, failure_reason
from ...core.formats.atomic import abandon
from ...core.threads import set_limit
from .steps import Steps

PAUSE = 0.03  # seconds between reports; the screen shows no more


class _Cancelled(BaseException):
    """The parent no longer wants this request."""


class _Request:
    """One call. It begins on the main thread, as Blender requires.

    If it is a generator, it goes on in the next lane each time that it yields. So a batch reads one target
    and writes another while it fits a third.
    """

    kept: ClassVar[Any] = None  # the object that the last call of a class made

    def __init__(self, path: Path) -> None:
        self._path, self._last = path, {"progress": 0.0, "state": 0.0}
        self._steps = self._run()

    def advance(self, lanes: Sequence[ThreadPoolExecutor]) -> None:
        with suppress(_Cancelled):
            try:
                next(self._steps)
                lanes[0].submit(self.advance, lanes[1:])
            except StopIteration as stop:
                self._reply("result", stop.value)
            except Exception as error:
                if not isinstance(error, InputError) and self.kept is None:  # a batch has it in its report
                    traceback.print_exc()
                self._reply("refused", failure_reason(error))

    def _run(self) -> Steps[object]:
        try:
            with self._path.open("rb") as file:
                name, args, kwargs, watched, threads = formats.messages.read(file)
        except FileNotFoundError as error:
            raise _Cancelled from error
        set_limit(threads)
        function = formats.messages.named(name)
        if isinstance(function, type):
            _Request.kept = function(*args, **kwargs)
            return None
        if "." in function.__qualname__:
            args = (self.kept, *args)
        if watched:
            kwargs["watch"] = lambda vertices: self._report("state", vertices.astype("f4"))
        result = function(*args, **kwargs, progress=lambda *at: self._report("progress", at))
        return (yield from result) if isinstance(result, Generator) else result

    def _report(self, kind: str, value: object) -> None:
        if not self._path.exists():
            raise _Cancelled
        if time.monotonic() - self._last[kind] > PAUSE:
            self._last[kind] = time.monotonic()
            self._reply(kind, value)

    def _reply(self, kind: str, value: object) -> None:
        try:
            with self._path.with_suffix(".replies").open("r+b") as replies:
                replies.seek(0, os.SEEK_END)
                formats.messages.write(replies, (kind, value))
        except FileNotFoundError as error:
            raise _Cancelled from error
        except Exception:  # the parent would wait for ever, where a worker's end is noticed
            traceback.print_exc()
            os._exit(1)


def serve(name: str) -> NoReturn:
    """Runs until the parent kills it, or is gone. `name` is this worker's folder."""
    folder, orders = Path(name), SimpleQueue[str]()
    threading.Thread(target=_listen, args=(_taken_input(), folder, orders), daemon=True).start()
    import_module("...core.jobs", __package__)  # only now, so that the parent's end is noticed while it loads
    (folder / "ready").touch()
    lanes = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
    while True:
        _Request(folder / f"{orders.get()}.request").advance(lanes)


def _taken_input() -> TextIO:
    """Standard input, for our use alone. On Windows, scipy cannot load while a thread waits on it."""
    orders = os.fdopen(os.dup(0), encoding="ascii")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return orders


def _listen(source: TextIO, folder: Path, orders: SimpleQueue[str]) -> None:
    for line in source:
        orders.put(line.strip())
    # The input ends when the parent does, even by a crash.
    try:
        shutil.rmtree(folder, ignore_errors=True)
        abandon()
    finally:
        os._exit(0)
