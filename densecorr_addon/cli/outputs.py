"""Where results go, settled before any work is done."""

from collections.abc import Iterable, Sequence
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


def prepare(outputs: Sequence[Path], inputs: Iterable[Path] = ()) -> None:
    """Makes the outputs' folder, and refuses outputs that cannot be written or would replace an input."""
    folder = outputs[0].parent
    try:
        sources = {identity(path) for path in inputs} - {None}
        for output in outputs:
            if identity(output) in sources:
                raise InputError(f"{output} is an input and would be overwritten; choose another output")
            if output.is_dir():
                raise InputError(f"{output} is a folder, where a file is to be written")
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{folder}: cannot be used as the output folder ({error.strerror})") from error


def identity(path: Path) -> tuple[int, int] | None:
    """The same for all names of one file: links, other letter case, other spellings of the path."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
