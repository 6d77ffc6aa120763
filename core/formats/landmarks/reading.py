"""From a path to the parser of its format."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import InputError
from ...geometry.landmarks import Landmarks
from ...geometry.mesh import Mesh
from .json_files import parse_json
from .meshlab import parse_picked_points
from .pts import parse_pts
from .slicer import parse_fcsv
from .table import parse_table
from .tps import Specimen, parse_tps, specimen_for

MAX_BYTES = 50_000_000

_PARSERS: dict[str, Callable[[str, Mesh | None], Landmarks]] = {
    ".csv": parse_table,
    ".tsv": parse_table,
    ".txt": parse_table,
    ".fcsv": parse_fcsv,
    ".json": parse_json,
    ".ljson": parse_json,
    ".pp": lambda text, _: parse_picked_points(text),
    ".pts": lambda text, _: parse_pts(text),
    ".tps": lambda text, mesh: specimen_for(parse_tps(text), mesh).landmarks,
}
SUFFIXES = tuple(_PARSERS)


def read_landmarks(path: Path, mesh: Mesh | None = None) -> Landmarks:
    """The points in a file: (k, 3), or (k, 2) as 0-based (x, y). A missing point is a row of NaN.

    `mesh` is the one they were placed on, in its file's coordinates. It locates Wrap's points, picks
    the specimen from a TPS file, and decides whether Slicer's points come out in LPS or RAS.
    """
    with naming(path):
        parse = _PARSERS.get(path.suffix.lower())
        if parse is None:
            raise InputError(f"a landmark file's name must end in one of {', '.join(SUFFIXES)}")
        return parse(text_of(path), mesh)


def read_specimens(path: Path) -> tuple[Specimen, ...]:
    """Every specimen in a TPS file, in order."""
    with naming(path):
        return parse_tps(text_of(path))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def text_of(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"is larger than the limit of {MAX_BYTES // 10**6} MB for such a file")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror or error})") from error
    except UnicodeDecodeError as error:
        raise InputError("is not UTF-8 text; save it again with that encoding") from error
