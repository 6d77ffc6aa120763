"""Slicer's files, and the other formats that are JSON, told apart by structure: Wrap, Scalismo and menpo."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...geometry.landmarks import Landmarks
from ...geometry.mesh import Mesh
from .coordinates import Row, gather, missing, numbered_lines
from .placement import in_space_of
from .table import SEPARATORS, cell_at, from_header, points_in, split_all

_SPACES = {"lps": "lps", "ras": "ras", "1": "lps", "0": "ras"}
_SETTING = re.compile(r'[\s"]*#([^=]*)=?(.*)')
_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
# Slicer 5 writes a point's status after the last announced column; 2 means that it was placed.
_STATUS_COLUMN = 14
_NOT_PLACED = ("0", "1", "3")
_ROUNDING = 1e-3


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


def parse_json(text: str, mesh: Mesh | None) -> Landmarks:
    match _decoded(text):
        case {"markups": list(markups)}:
            return _slicer(markups, mesh)
        case {"groups": dict(groups)}:
            return _menpo(_main_group(groups))
        case {"landmarks": dict()} as group:
            return _menpo(group)
        case [dict(), *_] as entries:
            return _scalismo(entries)
        case list(entries):
            return _wrap(entries, (), mesh)
        case dict(named) if all(entry is None or isinstance(entry, list) for entry in named.values()):
            return _wrap(list(named.values()), list(named), mesh)
    raise InputError("is not a landmark file of Slicer, Wrap, Scalismo or menpo (version 2 or 3)")


def _decoded(text: str) -> object:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}: is not valid JSON ({error.msg})") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"is not usable JSON ({error})") from error


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Wrap's names are keys, and a repeated key would silently replace a point."""
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"{key!r} is given twice")
        found[key] = value
    return found


def _slicer(markups: Sequence[object], mesh: Mesh | None) -> Landmarks:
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
            status = str(point.get("positionStatus", "defined")).strip().lower()
            if status not in ("defined", "undefined", "preview", "missing"):
                raise InputError(f"{place}: {status[:40]!r} is none of Slicer's values for positionStatus")
            rows.append(_json_row(place, point.get("position")) if status == "defined" else missing(place))
            names.append(str(point.get("label") or ""))
    if len(spaces) > 1:
        raise InputError("mixes markups in LPS and in RAS; save it again from Slicer")
    landmarks = gather(rows, names)
    return in_space_of(mesh, landmarks, spaces.pop())


def _space(stated: str) -> str:
    if (space := _SPACES.get(stated.strip().lower())) is None:
        raise InputError(f"the coordinate system must be LPS or RAS, not {stated[:40]!r}")
    return space


def _scalismo(entries: Sequence[object]) -> Landmarks:
    rows, names = [], []
    for number, entry in enumerate(entries, 1):
        if not isinstance(entry, dict) or "coordinates" not in entry:
            raise InputError(f'point {number}: must be an object with "id" and "coordinates"')
        rows.append(_json_row(f"point {number}", entry["coordinates"]))
        names.append(str(entry.get("id", "")))
    return gather(rows, names, (2, 3))


def _main_group(groups: Mapping[str, object]) -> object:
    if len(groups) == 1:
        return next(iter(groups.values()))
    if "LJSON" not in groups:
        raise InputError(f"has {len(groups)} groups of points; keep one, or name the one to use LJSON")
    return groups["LJSON"]


def _menpo(group: object) -> Landmarks:
    match group:
        case {"landmarks": {"points": list(points)}}:
            size = next((len(point) for point in points if isinstance(point, list)), 2)
            stored = gather(_json_rows(points, size), (), (2, 3)).points
            return Landmarks(stored[:, ::-1].copy() if size == 2 else stored)  # images are (y, x)
    raise InputError("has no list of points under landmarks")


def _wrap(entries: Sequence[object], names: Sequence[str], mesh: Mesh | None) -> Landmarks:
    rows = _json_rows(entries)
    stored = gather(rows, names)
    points = np.full_like(stored.points, np.nan)
    for index in np.flatnonzero(~np.isnan(stored.points[:, 0])):
        triangle, u, v = stored.points[index]
        weights = np.array([u, v, 1 - u - v])
        if triangle < 0 or triangle % 1 or weights.min() < -_ROUNDING:
            raise InputError(f"{rows[index].place}: is not Wrap's [triangle, u, v]; save plain x,y,z as CSV")
        if mesh is None:
            raise InputError("Wrap's points lie on triangles, so they cannot be read without their mesh")
        if triangle >= len(mesh.triangles):
            raise InputError(
                f"{rows[index].place}: lies on triangle {triangle:.0f}, but {mesh.name} has only "
                f"{len(mesh.triangles)}; the points were placed on another mesh"
            )
        corners = mesh.vertices[mesh.triangles[int(triangle)]]
        if np.isfinite(corners).all():
            points[index] = weights @ corners
    return Landmarks(points, stored.names)


def _json_rows(positions: Sequence[object], dimensions: int = 3) -> list[Row]:
    """A position of null is a missing point."""
    blank = [""] * dimensions
    return [_json_row(f"point {n}", blank if each is None else each) for n, each in enumerate(positions, 1)]


def _json_row(place: str, position: object) -> Row:
    if not isinstance(position, list):
        raise InputError(f"{place}: the coordinates must be a list of numbers")
    return Row(place, ["null" if value is None else str(value) for value in position])
