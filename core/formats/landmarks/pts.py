"""The two unrelated formats named .pts: menpo's (2D, in braces) and Morpho's (3D, named)."""

import re

import numpy as np

from ...errors import InputError
from ...geometry.landmarks import Landmarks
from .cells import split_all
from .coordinates import Row, gather, numbered_lines

_MENPO_COUNT = re.compile(r"n_points\s*:\s*([0-9]{1,9})", re.IGNORECASE)
_MORPHO_COUNT = re.compile(r"[0-9]{1,9}")
_MORPHO_MISSING = 9999


def parse_pts(text: str) -> Landmarks:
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
    landmarks = gather(coordinates, [" ".join(row.cells[:-3]) for row in rows])
    landmarks.points[(landmarks.points == _MORPHO_MISSING).all(axis=1)] = np.nan
    return landmarks
