"""Files that appear whole or not at all, and refusals that name their file."""

import os
import secrets
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError

_PREFIX, _DIGITS = ".densecorr-", 16
_STILL = 1.0  # seconds without a change, after which a scratch file has no writer
_in_hand: set[Path] = set()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path with the same suffix, which takes the place of `path` if the block succeeds.

    A link is followed, and a file keeps its permissions.
    """
    try:
        require_replaceable(path)
        real = Path(os.path.realpath(path))
        real.parent.mkdir(parents=True, exist_ok=True)
        _in_hand.add(scratch := scratch_in(real.parent, path.suffix))
        try:
            yield scratch
            with suppress(OSError):  # there is no file yet, or the drive knows no permissions
                shutil.copymode(real, scratch)
            scratch.replace(real)
        finally:
            scratch.unlink(missing_ok=True)
            _in_hand.discard(scratch)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error})") from error


def scratch_in(folder: Path, suffix: str = "") -> Path:
    return folder / f"{_PREFIX}{secrets.token_hex(_DIGITS // 2)}{suffix}"


def require_replaceable(path: Path) -> None:
    """A rename heeds only the folder's permissions, and would replace anything."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return
    if not stat.S_ISREG(mode):
        kind = "a folder" if stat.S_ISDIR(mode) else "a device or pipe"
        raise InputError(f"{path} is {kind}, where a file is to be written")
    if not (mode & 0o222 and os.access(path, os.W_OK)):
        raise InputError(f"{path} is read-only; choose another output, or allow writing to it")


def abandon() -> None:
    """Removes this process's scratch files, for one that is about to end without unwinding."""
    for scratch in list(_in_hand):
        with suppress(OSError):
            scratch.unlink()


def sweep(*folders: Path) -> None:
    """Removes the scratch files of killed processes. Those of a live one change or go within a moment."""

    def states() -> Iterator[tuple[Path, int, int]]:
        for path in (path for folder in folders for path in folder.glob(f"{_PREFIX}{'[0-9a-f]' * _DIGITS}*")):
            with suppress(OSError):
                status = path.stat()
                yield path, status.st_size, status.st_mtime_ns

    if before := set(states()):
        time.sleep(_STILL)
        for path, *_ in before.intersection(states()):
            with suppress(OSError):
                path.unlink()


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """For a block that reads the file: its refusals, and the system's, start with the path."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error})") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
