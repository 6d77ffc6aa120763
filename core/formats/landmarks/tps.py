"""The TPS format of morphometrics, which holds many specimens in one file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from ...errors import InputError
from ...geometry.landmarks import Landmarks
from ...geometry.mesh import Mesh
from .coordinates import Row, gather, is_coordinate, numbered_lines

_KEYWORD = re.compile(r"\s*([A-Za-z][A-Za-z0-9]*)\s*=(.*)")
_DIMENSIONS = {"LM": 2, "LM3": 3}


@dataclass(frozen=True, eq=False)
class Specimen:
    landmarks: Landmarks  # multiplied by the specimen's SCALE; curves and outlines are left out
    id: str
    image: str


@dataclass
class _Record:
    place: str
    dimensions: int
    count: str
    rows: list[Row] = field(default_factory=list)
    settings: dict[str, Row] = field(default_factory=dict)

    def setting(self, key: str) -> str:
        return self.settings[key].cells[0] if key in self.settings else ""


def parse_tps(text: str) -> tuple[Specimen, ...]:
    records: list[_Record] = []
    for place, line in numbered_lines(text):
        keyword = _KEYWORD.match(line)
        key, value = (keyword[1].upper(), keyword[2].strip()) if keyword else ("", "")
        if key in _DIMENSIONS:
            records.append(_Record(place, _DIMENSIONS[key], value))
        elif records and key:
            records[-1].settings[key] = Row(place, [value])
        elif records and not records[-1].settings.keys() & {"CURVES", "OUTLINES", "POINTS", "VARIABLES"}:
            cells = line.split()
            if not records[-1].settings or is_coordinate(cells[0]):  # a comment may run over lines
                records[-1].rows.append(Row(place, cells))
    if not records:
        raise InputError("holds no specimen; each starts with a line LM=n or LM3=n")
    return tuple(map(_specimen, records))


def specimen_for(specimens: Sequence[Specimen], mesh: Mesh | None) -> Specimen:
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


def _specimen(record: _Record) -> Specimen:
    if record.count.lstrip("0") != str(len(record.rows)).lstrip("0"):
        raise InputError(f"{record.place}: announces {record.count} points, but {len(record.rows)} follow")
    if not record.rows:
        raise InputError(f"{record.place}: the specimen has no landmarks, and curves are not read")
    points = gather(record.rows, (), (record.dimensions,)).points
    if record.setting("SCALE"):
        scale = gather([record.settings["SCALE"]], (), (1,)).points.item()
        if not scale > 0:
            raise InputError(f"{record.settings['SCALE'].place}: SCALE must be a positive number")
        points = points * scale
    return Specimen(Landmarks(points), record.setting("ID"), record.setting("IMAGE"))
