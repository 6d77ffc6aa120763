"""The one lasting worker process, as Blender's side sees it. Nothing here waits for it."""

import os
import subprocess
import sys
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .steps import Call

# What the core imports, in portions that each load without a noticeable pause.
_PORTIONS = (
    *("numpy", "numpy.ma", "numpy.f2py", "unittest", "numpy.testing", "numpy.random", "scipy._lib._util"),
    *("scipy.linalg", "scipy.sparse", "scipy.sparse.linalg", "scipy.special", "scipy.spatial"),
    *("scipy.ndimage", "..core", "..core.jobs"),
)
_DIED = "The worker process stopped, perhaps for lack of memory. Nothing was changed; try again"


class Worker:
    def __init__(self) -> None:
        self._scratch = TemporaryDirectory(prefix="densecorr-", ignore_cleanup_errors=True)
        self._folder, self._jobs = Path(self._scratch.name), 0
        # Blender keeps an extension's wheels where a bare Python does not look.
        libraries = [find_spec(name).origin for name in ("numpy", "scipy")]  # type: ignore[union-attr]
        paths = os.pathsep.join(str(Path(str(file)).parents[1]) for file in (__file__, *libraries))
        # Blender is killed by writing to a pipe that has no reader, so it keeps both ends open.
        reading, writing = os.pipe()
        self._reading, self.orders = os.fdopen(reading, "rb"), os.fdopen(writing, "wb", buffering=0)
        self.process = subprocess.Popen(
            [sys.executable, "-s", "-P", "-m", "core.worker", self._folder],
            stdin=self._reading,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": paths},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    @property
    def starting(self) -> bool:
        return self.alive and not (self._folder / "ready").exists()

    def run(self, call: Call) -> Generator[tuple[str, Any] | None, None, None]:
        """The job's replies up to its result, and None while there is no new one. Closing it cancels."""
        from ..core import InputError
        from ..core.worker import messages

        self._jobs += 1
        request = self._folder / f"{self._jobs}.request"
        try:
            with request.open("wb") as file:
                name = messages.name_of(call.function)
                messages.write(file, (name, call.args, call.kwargs, call.watcher is not None))
            with request.with_suffix(".replies").open("w+b") as replies:
                self._tell(request.name)
                while True:
                    alive, reply = self.alive, messages.read(replies)
                    if reply is None and not alive:
                        raise InputError(_DIED)
                    if reply and reply[0] == "refused":
                        raise InputError(reply[1])
                    yield reply
        except OSError as error:
            raise InputError(f"{self._folder}: cannot be written ({error.strerror})") from error
        finally:
            self._tell("")
            for path in self._folder.glob("*.re*"):
                with suppress(OSError):  # Windows keeps a file that the worker still has open
                    path.unlink()

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self._reading.close()
        self.orders.close()
        self._scratch.cleanup()

    def _tell(self, line: str) -> None:
        self.orders.write(f"{line}\n".encode())


@cache
def _started() -> Worker:
    return Worker()


def current() -> Worker:
    """The worker, started anew if there is none or it has died."""
    if not _started().alive:
        stop()
    return _started()


def stop() -> None:
    if _started.cache_info().currsize:
        _started().stop()
        _started.cache_clear()


def warm_up() -> Iterator[None]:
    """Loads the core on both sides. The worker goes first, since it leaves the libraries compiled."""
    worker = current()
    while worker.starting:
        yield
    for name in _PORTIONS:
        if name not in sys.modules:
            with suppress(ModuleNotFoundError):  # a portion is only a hint
                import_module(name, __package__)
            yield
