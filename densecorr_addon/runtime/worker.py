"""A worker process, as its parent sees it. The panel has one, and a batch has a pool of them.

Requests and replies are files in a private folder, so neither side waits on a pipe, and the parent needs no
thread. A line on the worker's input announces a request, and deleting the request cancels it.
"""

import os
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, TypeAlias

from ...core import formats
from ...core.errors import InputError
from .steps import Call

WORKER = "--worker"  # in place of a command
_ROOT = Path(__file__).parents[2]

Reply: TypeAlias = tuple[str, Any]  # "progress", "state", "result" or "refused", and its value


class Worker:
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
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, **temporary},
            start_new_session=True,  # Ctrl-C is for the parent, which then stops its workers
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    @property
    def starting(self) -> bool:
        return self.alive and not (self.folder / "ready").exists()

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
        "from densecorr.densecorr_addon.runtime.serving import serve; serve(sys.argv[2])"
    )
    return [sys.executable, "-s", "-P", "-c", code]
