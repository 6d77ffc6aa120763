"""Borrowing the Blender session without a trace on the console or in its data."""

import ctypes
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import bpy

_C_LIBRARY = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    _C_LIBRARY.fflush(None)


@contextmanager
def quiet() -> Iterator[None]:
    """Discards what is printed, from Python and from C."""
    _flush()
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        with Path(os.devnull).open("wb") as nowhere:
            for stream in saved:
                os.dup2(nowhere.fileno(), stream)
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    finally:
        _flush()
        for stream, copy in saved.items():
            os.dup2(copy, stream)
            os.close(copy)


def all_data() -> set[bpy.types.ID]:
    return set(bpy.data.user_map())


@contextmanager
def scratch_data() -> Iterator[None]:
    """Removes every data-block that the block adds."""
    before = all_data()
    try:
        yield
    finally:
        # Shape keys go with their mesh.
        bpy.data.batch_remove([new for new in all_data() - before if not isinstance(new, bpy.types.Key)])
