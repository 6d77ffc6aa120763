"""3D Slicer's markups: .mrk.json and the older .fcsv."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ...errors import InputError
from ...geometry.landmarks import Landmarks
from ...geometry.mesh import Mesh
from .coordinates import Row, gather, json_row, missing, numbered_lines
from .placement import in_space_of
from .table import SEPARATORS, cell_at, from_header, points_in, split_all

_SPACES = {"lps": "lps", "ras": "ras", "1": "lps", "0": "ras"}
_SETTING = re.compile(r'[\s"]*#([^=]*)=?(.*)')
_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
# Slicer 5 writes a point's status after the last announced column; 2 means that it was placed.
_STATUS_COLUMN = 14
_NOT_PLACED = ("0", "1", "3")


def parse_markups(markups: Sequence[object], mesh: Mesh | None) -> Landmarks:
    """The control points of every markup in a file, in order."""
    rows: list[Row] = []
    names, spaces = [], set()
    for markup in markups:
        if not isinstance(markup, dict) or not isinstance(points := markup.get("controlPoints", []), list):
            raise InputError("each of the markups must be an object with a list of controlPoints")
        spaces.add(_space(str(markup.get("coordinateSystem", "LPS"))))
        for point in points:
            place = f"point {len(rows) + 1}"
            if not isinstance(point, dict):
                raise InputError(f"{place}: must be an object with a position")
            placed = str(point.get("positionStatus", "defined")).lower() == "defined"
            rows.append(json_row(place, point.get("position")) if placed else missing(place))
            names.append(str(point.get("label") or ""))
    if len(spaces) > 1:
        raise InputError("mixes markups in LPS and in RAS; save it again from Slicer")
    landmarks = gather(rows, names)
    return in_space_of(mesh, landmarks, spaces.pop())


def parse_fcsv(text: str, mesh: Mesh | None) -> Landmarks:
    settings, lines = {}, []
    for place, line in numbered_lines(text):
        if setting := _SETTING.match(line):
            settings[setting[1].strip().lower()] = setting[2].strip(SEPARATORS + '"')
        else:
            lines.append((place, line))
    titles = re.split(f"[{SEPARATORS}]+", settings.get("columns", _COLUMNS))
    columns = from_header(Row("the columns comment", titles))
    if columns is None or len(columns.axes) != 3:
        raise InputError("the columns comment must name x, y and z")
    rows = [row for row in split_all(lines) if any(row.cells)]
    if short := [row for row in rows if len(row.cells) <= max(columns.axes)]:
        raise InputError(f"{short[0].place}: is neither a comment nor a point")
    if "label" not in map(str.lower, titles):
        columns = replace(columns, name=None)  # Slicer's ids only number the points
    landmarks = points_in(rows, columns)
    if len(titles) == _STATUS_COLUMN:
        landmarks.points[[cell_at(row, _STATUS_COLUMN) in _NOT_PLACED for row in rows]] = float("nan")
    # Files that state no system date from before Slicer wrote LPS.
    return in_space_of(mesh, landmarks, _space(settings.get("coordinatesystem", "RAS")))


def _space(stated: str) -> str:
    if (space := _SPACES.get(stated.strip().lower())) is None:
        raise InputError(f"the coordinate system must be LPS or RAS, not {stated[:40]!r}")
    return space
