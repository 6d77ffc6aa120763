"""Results on standard output; progress and complaints on standard error."""

import errno
import os
import shutil
import sys
import time
from typing import TextIO

_ERASE_LINE = "\r\x1b[K"


class Console:
    """A terminal shows progress on one line that is redrawn. A log gets a line every few seconds."""

    def __init__(self) -> None:
        self._out, self._err = sys.stdout, sys.stderr  # an import on another thread swaps them for a while
        self._terminal = self._err.isatty()
        self._pause = 0.1 if self._terminal else 3.0
        self._last_shown = time.monotonic()

    def progress(self, step: str, done: float) -> None:
        if time.monotonic() - self._last_shown < self._pause:
            return
        line = f"{done:4.0%} {step}"
        if self._terminal:
            self._write(self._err, line[: shutil.get_terminal_size().columns - 1])
        else:
            self._write(self._err, f"{line}\n")

    def say(self, line: str) -> None:
        self._write(self._out, f"{line}\n")

    def warn(self, line: str) -> None:
        self._write(self._err, f"{line}\n")

    def _write(self, stream: TextIO, text: str) -> None:
        self._last_shown = time.monotonic()
        if self._terminal:
            print(end=_ERASE_LINE, file=self._err, flush=True)
        # File names may hold characters that the stream's encoding lacks.
        printable = text.encode(stream.encoding, "backslashreplace").decode(stream.encoding)
        try:
            print(end=printable, file=stream, flush=True)
        except OSError as error:  # the reader has left, as `head` does; the work goes on
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is Windows' word for it
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
