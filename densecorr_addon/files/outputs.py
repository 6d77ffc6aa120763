"""The one policy for outputs: what they are called, and what they may replace."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

from ...core import InputError


def distinct_stems(paths: Sequence[Path]) -> list[str]:
    """Each path's stem, with -2, -3 and so on after repeats. Case is ignored, as some file systems do."""
    reserved = {path.stem.casefold() for path in paths}
    given: dict[str, str] = {}
    for path in paths:
        stem = path.stem
        if stem.casefold() in given:
            numbered = (f"{path.stem}-{number}" for number in count(2))
            stem = next(name for name in numbered if name.casefold() not in reserved)
            reserved.add(stem.casefold())
        given[stem.casefold()] = stem
    return list(given.values())


class Outputs:
    """Every command and operator asks here before it works, so that nothing is refused once the work is done.

    No output may be one of the `inputs` or a folder, and its folder must take new files.
    """

    def __init__(self, inputs: Iterable[Path | None] = ()) -> None:
        self._inputs = {identity(path) for path in inputs if path} - {None}

    def named(self, path: Path, *suffixes: str) -> Path:
        """A file whose name the user gave. Without a check of its suffix, `-o *.ply` would replace a mesh."""
        if not path.name or (suffixes and path.suffix.lower() not in suffixes):
            ending = f" that ends in {' or '.join(suffixes)}" if suffixes else ""
            raise InputError(f"{path}: this output needs a name{ending}")
        self.derived([path])
        return path

    def derived(self, paths: Iterable[Path], objection: Callable[[Path], str] = lambda path: "") -> None:
        """Files whose names we made up. One that exists is replaced, unless there is an `objection`."""
        folders: dict[Path, None] = {}
        for path in paths:
            with _using(path.parent):
                if identity(path) in self._inputs:
                    raise InputError(f"{path} is an input and would be overwritten; choose another output")
                if path.is_dir():
                    raise InputError(f"{path} is a folder, where a file is to be written")
                if path.exists() and (reason := objection(path)):
                    raise InputError(f"{path} {reason}")
            folders[path.parent] = None
        for folder in folders:
            with _using(folder):
                folder.mkdir(parents=True, exist_ok=True)
                TemporaryFile(dir=folder).close()


@contextmanager
def _using(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{folder}: cannot be used as the output folder ({error.strerror})") from error


def identity(path: Path) -> tuple[int, int] | None:
    """The same for all names of one file: links, other letter case, other spellings of the path."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
