"""One worker process, a copy of this command, as the parent sees it."""

import os
import subprocess
import sys
import threading
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

from .protocol import WORKER, Brief, decoded, encoded


class Process:
    """Its replies arrive in `inbox`, each beside the process itself. The last one is None."""

    def __init__(self, brief: Brief, inbox: SimpleQueue[tuple["Process", Any]]) -> None:
        self.ready = False
        self.tasks: list[int] = []  # given and not yet answered
        # A killed process cannot clear its temporary files, so they get a folder of their own.
        self._scratch = TemporaryDirectory(prefix="densecorr-", ignore_cleanup_errors=True)
        temporary = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), self._scratch.name)
        # Blender is killed by writing to a pipe that has no reader, so it keeps both ends open.
        reading, writing = os.pipe()
        self._reading, self._orders = os.fdopen(reading, "rb"), os.fdopen(writing, "wb", buffering=0)
        self._process = subprocess.Popen(
            [*_command(), WORKER, self._scratch.name],
            stdin=self._reading,
            stdout=subprocess.PIPE,
            cwd=brief.folder,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, **temporary},
            start_new_session=True,  # Ctrl-C is for the parent, which then stops its workers
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        threading.Thread(target=self._listen, args=(inbox,), daemon=True).start()
        self.tell(brief)

    def tell(self, value: object) -> None:
        self._orders.write(encoded(value))

    def stop(self) -> int:
        """Returns the exit status."""
        self._process.kill()
        status = self._process.wait()
        self._reading.close()
        self._orders.close()
        self._scratch.cleanup()
        return status

    def _listen(self, inbox: SimpleQueue[tuple["Process", Any]]) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for reply in filter(None, map(decoded, lines)):
                inbox.put((self, reply))
        inbox.put((self, None))


def _command() -> list[str]:
    if "bpy" in sys.modules and (blender := sys.modules["bpy"].app.binary_path):
        # The words before the command may be what enables the extension.
        flags = [index for index, word in enumerate(sys.argv) if word in ("-c", "--command")]
        return [blender, *sys.argv[1 : flags[0] if flags else 1], "--command", "densecorr"]
    paths = [*filter(None, sys.path), str(Path(__file__).parents[4])]
    code = f"import sys; sys.path += {paths!a}; from densecorr.densecorr_addon.cli.main import main; main()"
    return [sys.executable, "-P", "-c", code]
