"""From a path to the parser of its format, with the parsers of .tps, .pp and .pts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

import numpy as np

from ...errors import InputError, listed
from ...geometry.landmarks import Landmarks
from ...geometry.mesh import Mesh
from ..atomic import naming
from ..text import WORKBOOK_SUFFIXES, text_of
from .coordinates import Row, gather, is_coordinate, missing, numbered_lines
from .markups import parse_fcsv, parse_json
from .table import parse_table, split_all

_JSON = re.compile(r'\s*(\[\s*(\[|\{|null)|\{\s*")')
_PARSERS: dict[str, Callable[[str, Mesh | None], Landmarks]] = {
    ".csv": parse_table,
    ".tsv": parse_table,
    ".txt": lambda text, mesh: (parse_json if _JSON.match(text) else parse_table)(text, mesh),  # as Wrap's
    ".fcsv": parse_fcsv,
    ".json": parse_json,
    ".ljson": parse_json,
    ".pp": lambda text, _: _parse_picked_points(text),
    ".pts": lambda text, _: _parse_pts(text),
    ".tps": lambda text, mesh: _specimen_for(_parse_tps(text), mesh).landmarks,
}
SUFFIXES = tuple(_PARSERS)

_TPS_KEYWORD = re.compile(r"\s*([A-Za-z][A-Za-z0-9]*)\s*=(.*)")
_TPS_DIMENSIONS = {"LM": (2, 3), "LM3": (3,)}  # some programs announce 3D points with LM
_TPS_MISSING = -1
_MENPO_COUNT = re.compile(r"n_points\s*:\s*([0-9]{1,9})", re.IGNORECASE)
_MORPHO_COUNT = re.compile(r"[0-9]{1,9}")


@dataclass(frozen=True, eq=False)
class Specimen:
    """One of the individuals in a TPS file."""

    landmarks: Landmarks  # multiplied by the specimen's SCALE; curves and outlines are left out
    id: str
    image: str
    scale: float | None = None  # its SCALE, if it has one


def read_landmarks(path: Path, mesh: Mesh | None = None) -> Landmarks:
    """The points in a file: (k, 3), or (k, 2) as 0-based (x, y). A missing point is a row of NaN.

    `mesh` is the one they were placed on, in its file's coordinates. It locates Wrap's points, picks
    the specimen from a TPS file, and decides whether Slicer's points come out in LPS or RAS.
    """
    with naming(path):
        if (suffix := path.suffix.lower()) not in (*SUFFIXES, *WORKBOOK_SUFFIXES):
            raise InputError(f"a landmark file's name must end in one of {', '.join(SUFFIXES)}")
        text = text_of(path)  # which says what to do with a workbook
        return _PARSERS[suffix](text, mesh)


def read_specimens(path: Path) -> tuple[Specimen, ...]:
    """Every specimen in a TPS file, in order."""
    with naming(path):
        return _parse_tps(text_of(path))


@dataclass
class _Record:
    place: str
    dimensions: tuple[int, ...]
    count: str
    rows: list[Row] = field(default_factory=list)
    settings: dict[str, Row] = field(default_factory=dict)

    def setting(self, key: str) -> str:
        return self.settings[key].cells[0] if key in self.settings else ""

    @property
    def name(self) -> str:
        stated = (f"{key}={self.setting(key)}" for key in ("ID", "IMAGE") if self.setting(key))
        return f"{next(stated, 'the one')} on {self.place}"


def _parse_tps(text: str) -> tuple[Specimen, ...]:
    records: list[_Record] = []
    for place, line in numbered_lines(text):
        keyword = _TPS_KEYWORD.match(line)
        key, value = (keyword[1].upper(), keyword[2].strip()) if keyword else ("", "")
        if key in _TPS_DIMENSIONS:
            records.append(_Record(place, _TPS_DIMENSIONS[key], value))
        elif records and key:
            records[-1].settings[key] = Row(place, [value])
        elif records and not records[-1].settings.keys() & {"CURVES", "OUTLINES", "POINTS", "VARIABLES"}:
            cells = line.split()
            if not records[-1].settings or is_coordinate(cells[0]):  # a comment may run over lines
                records[-1].rows.append(Row(place, cells))
    if not records:
        raise InputError("holds no specimen; each starts with a line LM=n or LM3=n")
    specimens = tuple(map(_specimen, records))
    require_one_unit([record.name for record in records], specimens)
    return specimens


def require_one_unit(names: Sequence[str], specimens: Sequence[Specimen]) -> None:
    """One that was left without its SCALE is in pixels, where the others are in a real unit."""
    unscaled = [name for name, each in zip(names, specimens, strict=True) if each.scale is None]
    if unscaled and any(each.scale not in (None, 1) for each in specimens):
        raise InputError(
            f"SCALE is given for some specimens, but not for {listed(unscaled)}; give it for all or none"
        )


def _specimen(record: _Record) -> Specimen:
    if record.count.lstrip("0") != str(len(record.rows)).lstrip("0"):
        raise InputError(f"{record.place}: announces {record.count} points, but {len(record.rows)} follow")
    if not record.rows:
        raise InputError(f"{record.place}: the specimen has no landmarks, and curves are not read")
    points, scale = gather(record.rows, (), record.dimensions).points, None
    # This is tpsDig's mark for a missing point. In 3D it may as well be a cube's corner.
    marked = (points == _TPS_MISSING).all(axis=1)
    if points.shape[1] == 2 or not (points[~marked] < 0).any():
        points[marked] = np.nan
    if record.setting("SCALE"):
        scale = gather([record.settings["SCALE"]], (), (1,)).points.item()
        if not scale > 0:
            raise InputError(f"{record.settings['SCALE'].place}: SCALE must be a positive number")
        points = points * scale
    return Specimen(Landmarks(points), record.setting("ID"), record.setting("IMAGE"), scale)


def _specimen_for(specimens: Sequence[Specimen], mesh: Mesh | None) -> Specimen:
    """The only specimen, or the one whose ID or, failing that, image is named like the mesh."""
    if len(specimens) == 1:
        return specimens[0]
    held = f"holds {len(specimens)} specimens"
    if mesh is None:
        raise InputError(f"{held}; give the mesh whose name is the ID of one, or a file with only one")
    whole, stem = _spellings(mesh.name)
    ids = [_spellings(specimen.id) for specimen in specimens]
    images = [_spellings(specimen.image) for specimen in specimens]
    # An exact ID wins over one that agrees only without a suffix.
    for matches in (
        [label[0] == whole for label in ids],
        [label[0] == stem or label[1] == whole for label in ids],
        [label[0] == whole or label[1] in (whole, stem) for label in images],
    ):
        if sum(matches) > 1:
            raise InputError(f"{held}, of which {sum(matches)} are named like {mesh.name}; keep one")
        if any(matches):
            return specimens[matches.index(True)]
    examples = ", ".join(repr(specimen.id) for specimen in specimens[:3])
    raise InputError(f"{held}, and none has the ID {mesh.name!r} (the first are {examples})")


def _spellings(label: str) -> tuple[str, str]:
    """A name without its folders, with and without a file suffix."""
    name = PureWindowsPath(label).name.casefold()
    return name, re.sub(r"\.[a-z][a-z0-9]{1,4}$", "", name)


def _parse_picked_points(text: str) -> Landmarks:
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"is not valid XML ({error})") from error
    if root.tag.lower() != "pickedpoints":
        raise InputError(f"holds <{root.tag}>, not MeshLab's <PickedPoints>")
    rows, names = [], []
    for number, point in enumerate((child for child in root if child.tag.lower() == "point"), 1):
        values = {key.lower(): value.strip() for key, value in point.items()}
        place = f"point {number}"
        active = values.get("active", "1").lower() not in ("0", "false")
        rows.append(Row(place, [values[key] for key in "xyz" if key in values]) if active else missing(place))
        names.append(values.get("name", ""))
    return gather(rows, names)


def _parse_pts(text: str) -> Landmarks:
    lines = [(place, line.strip()) for place, line in numbered_lines(text)]
    for index, (place, line) in enumerate(lines):
        if count := _MENPO_COUNT.match(line):
            body = [(place, bare) for place, line in lines[index + 1 :] if (bare := line.strip("{} \t"))]
            return Landmarks(gather(_rows(body, int(count[1]), place), (), (2,)).points - 1)
        if _MORPHO_COUNT.fullmatch(line):
            return _morpho(_rows(lines[index + 1 :], int(line), place))
    raise InputError("has no line giving the number of points, as the .pts files of menpo and Morpho do")


def _rows(lines: list[tuple[str, str]], count: int, place: str) -> list[Row]:
    if len(lines) != count:
        raise InputError(f"{place}: announces {count} points, but {len(lines)} rows follow")
    return split_all(lines)


def _morpho(rows: list[Row]) -> Landmarks:
    for row in rows:
        if len(row.cells) < 4:
            raise InputError(f"{row.place}: expected a name and three coordinates")
    coordinates = [Row(row.place, row.cells[-3:]) for row in rows]
    return gather(coordinates, [" ".join(row.cells[:-3]) for row in rows])
