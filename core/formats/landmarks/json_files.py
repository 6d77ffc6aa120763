"""The formats that are JSON, told apart by their structure: Slicer's, Wrap's, Scalismo's and menpo's."""

import json
from collections.abc import Mapping, Sequence

import numpy as np

from ...errors import InputError
from ...geometry.landmarks import Landmarks
from ...geometry.mesh import Mesh
from .coordinates import gather, json_row, missing
from .slicer import parse_markups

_ROUNDING = 1e-3


def parse_json(text: str, mesh: Mesh | None) -> Landmarks:
    match _decoded(text):
        case {"markups": list(markups)}:
            return parse_markups(markups, mesh)
        case {"groups": dict(groups)}:
            return _menpo(_main_group(groups))
        case {"landmarks": dict()} as group:
            return _menpo(group)
        case [dict(), *_] as entries:
            return _scalismo(entries)
        case list(entries):
            return parse_wrap(entries, (), mesh)
        case dict(named) if all(entry is None or isinstance(entry, list) for entry in named.values()):
            return parse_wrap(list(named.values()), list(named), mesh)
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


def _scalismo(entries: Sequence[object]) -> Landmarks:
    rows, names = [], []
    for number, entry in enumerate(entries, 1):
        if not isinstance(entry, dict) or "coordinates" not in entry:
            raise InputError(f'point {number}: must be an object with "id" and "coordinates"')
        rows.append(json_row(f"point {number}", entry["coordinates"]))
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
            rows = [
                missing(f"point {number}", size) if point is None else json_row(f"point {number}", point)
                for number, point in enumerate(points, 1)
            ]
            stored = gather(rows, (), (2, 3)).points
            return Landmarks(stored[:, ::-1].copy() if size == 2 else stored)  # images are (y, x)
    raise InputError("has no list of points under landmarks")


def parse_wrap(entries: Sequence[object], names: Sequence[str], mesh: Mesh | None) -> Landmarks:
    rows = [
        missing(f"point {number}") if entry is None else json_row(f"point {number}", entry)
        for number, entry in enumerate(entries, 1)
    ]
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
