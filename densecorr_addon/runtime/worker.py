"""A worker process, from its parent's side and its own. The panel has one, and a batch has a pool of them.

Requests and replies are files in a private folder, so neither side waits on a pipe, and the parent needs no
thread. A line on the worker's input announces a request, and deleting the request cancels it.
"""

import os
import shutil
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, ClassVar, NoReturn, TextIO, TypeAlias

from ...core import InputError, formats
from ...core.errors import failure_reason
from ...core.formats.atomic import abandon
from ...core.threads import join_helpers, set_limit
from .steps import Call, Steps

WORKER = "--worker"  # in place of a command
_ROOT = Path(__file__).parents[2]

Reply: TypeAlias = tuple[str, Any]  # "progress", "state", "result" or "refused", and its value
PAUSE = 0.03  # seconds between reports; the screen shows no more
_lanes: list[ThreadPoolExecutor] = []  # in a worker, the threads on which its requests go on


class Worker:
    """One process, which does the calls that it is sent."""

    def __init__(self, *, with_blender: bool = False, cwd: Path | None = None) -> None:
        """`with_blender` is for one that reads files, as only Blender can."""
        # A killed process cannot clear its temporary files, so they go into this folder too.
        self._scratch = TemporaryDirectory(prefix="densecorr-", ignore_cleanup_errors=True)
        self.folder, self._numbers, self._replies = Path(self._scratch.name), count(), dict[int, BinaryIO]()
        temporary = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), self._scratch.name)
        # Blender is killed by writing to a pipe that has no reader, so it keeps both ends open.
        reading, writing = os.pipe()
        self._reading, self.orders = os.fdopen(reading, "rb"), os.fdopen(writing, "wb", buffering=0)
        self.process = subprocess.Popen(
            [*_command(with_blender), WORKER, self.folder],
            stdin=self._reading,
            stdout=subprocess.DEVNULL,
            cwd=cwd,
            env={"OPENBLAS_NUM_THREADS": "1", **_environment(), **temporary},
            start_new_session=True,  # Ctrl-C is for the parent, which then stops its workers
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    @property
    def starting(self) -> bool:
        return self.alive and not self.started

    @property
    def started(self) -> bool:
        return (self.folder / "ready").exists()

    def send(self, call: Call, threads: int | None = None) -> int:
        """Returns the request's number.

        A call of a class gives no result. The worker keeps the object, and later calls may be of its methods.
        """
        number, messages = next(self._numbers), formats.messages
        request = messages.name_of(call.function), call.args, call.kwargs, call.watcher is not None, threads
        try:
            self._replies[number] = (self.folder / f"{number}.replies").open("w+b")
            with (self.folder / f"{number}.request").open("wb") as file:
                messages.write(file, request)
        except OSError as error:
            raise InputError(f"{self.folder}: cannot be written ({error.strerror})") from error
        self.orders.write(b"%d\n" % number)
        return number

    def reply(self, number: int) -> Reply | None:
        """The request's next one, if it has come."""
        reply: Reply | None = formats.messages.read(self._replies[number])
        return reply

    def drop(self, number: int) -> None:
        """Forgets a request, and cancels it if it still runs."""
        if replies := self._replies.pop(number, None):
            replies.close()
        for path in self.folder.glob(f"{number}.re*"):
            with suppress(OSError):  # Windows keeps a file that the worker still has open
                path.unlink()

    def stop(self) -> int:
        """Returns the exit status."""
        self.process.kill()
        status = self.process.wait()
        files: list[BinaryIO] = [self._reading, self.orders, *self._replies.values()]
        for file in files:
            file.close()
        self._scratch.cleanup()
        return status


def _environment() -> dict[str, str]:
    """Without what is meant for another Python, or makes large arrays slow, as Dask's setting for malloc."""
    unwanted = ["MALLOC_TRIM_THRESHOLD_", "PYTHONPATH"]  # the command gives the worker our own path
    if os.path.realpath(os.environ.get("PYTHONHOME", "")) != os.path.realpath(sys.base_prefix):
        unwanted.append("PYTHONHOME")
    return {name: value for name, value in os.environ.items() if name not in unwanted}


def _command(with_blender: bool) -> list[str]:
    if with_blender and "bpy" in sys.modules and (blender := sys.modules["bpy"].app.binary_path):
        # The words before the command may be what enables the extension.
        flags = [index for index, word in enumerate(sys.argv) if word in ("-c", "--command")]
        return [blender, *sys.argv[1 : flags[0] if flags else 1], "--command", "densecorr"]
    # Blender keeps an extension's wheels where a bare Python does not look, and our folder may have any name.
    libraries = [str(Path(find_spec(name).origin).parents[1]) for name in ("numpy", "scipy")]  # type: ignore[arg-type, union-attr]
    code = (
        f"import sys; sys.path = {libraries!a} + sys.path + {[*filter(None, sys.path)]!a}; "
        f"sys.modules['densecorr'] = package = type(sys)('densecorr'); package.__path__ = [{str(_ROOT)!a}]; "
        "from densecorr.densecorr_addon.runtime.worker import serve; serve(sys.argv[2])"
    )
    return [sys.executable, "-s", "-P", "-c", code]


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
    _lanes.extend([ThreadPoolExecutor(1), ThreadPoolExecutor(1)])
    while True:
        _Request(folder / f"{orders.get()}.request").advance(_lanes)


def wait_until_alone() -> None:
    """On the main thread, until all work that it has handed to others is done."""
    for lane in _lanes:
        lane.submit(int).result()
    join_helpers()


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
