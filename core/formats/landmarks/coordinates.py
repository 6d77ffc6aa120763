"""Coordinates as people write them, gathered into Landmarks."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...geometry.landmarks import Landmarks

# No scan comes near it, and squared distances stay finite below it.
_LARGEST = 1e15
_MISSING = frozenset({"na", "nan", "-nan", "-nan(ind)", "n/a", "#n/a", "null", "none", "missing", "-", "?"})
_PLACEHOLDERS = (9999, -9999)  # in every coordinate of a missing point, as Morpho and Checkpoint write it
_MINUS = "\N{MINUS SIGN}"
_NUMBER = re.compile(rf"[-+{_MINUS}]?(?:[0-9][0-9.,]*(?<!,)|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?")
# For each decimal mark, the form of a number whose thousands are set apart by the other one.
_GROUPED = {
    ".": re.compile(rf"[-+{_MINUS}]?[1-9][0-9]{{0,2}}(?:,[0-9]{{3}})+(?:\.[0-9]*)?"),
    ",": re.compile(rf"[-+{_MINUS}]?[1-9][0-9]{{0,2}}(?:\.[0-9]{{3}})+(?:,[0-9]*)?"),
}
_OTHER = {".": ",", ",": "."}
_THOUSANDS_SPACE = re.compile(r"(?<=[0-9])[\xa0\u202f](?=[0-9]{3})")
_FULL_WIDTH = {ord(sign) + 0xFEE0: sign for sign in "0123456789.+-"}  # as East Asian keyboards type them


class Row(NamedTuple):
    """Pieces of text and where they stand in the file, such as "line 4"."""

    place: str
    cells: Sequence[str]


def numbered_lines(text: str) -> list[tuple[str, str]]:
    """(place, line) for every line that is not blank."""
    return [(f"line {number}", line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]


def plain_digits(text: str) -> str:
    return _THOUSANDS_SPACE.sub("", text.translate(_FULL_WIDTH))


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_coordinate(cell: str) -> bool:
    """Whether the cell is a number or a word that stands for a missing one."""
    return is_number(cell) or cell.lower() in _MISSING


def missing(place: str, dimensions: int = 3) -> Row:
    return Row(place, [""] * dimensions)


def gather(rows: Sequence[Row], names: Sequence[str] = (), dimensions: Sequence[int] = (3,)) -> Landmarks:
    """Landmarks from rows of coordinates, which all have the same one of the allowed `dimensions`."""
    if not rows:
        raise InputError("holds no points")
    if len(rows[0].cells) in dimensions:
        dimensions = (len(rows[0].cells),)
    for row in rows:
        if len(row.cells) not in dimensions:
            expected = " or ".join(map(str, dimensions))
            raise InputError(f"{row.place}: expected {expected} coordinates, found {len(row.cells)}")
    mark = decimal_mark(rows)
    points = np.array([_point(row, mark) for row in rows])
    points[np.isnan(points).any(axis=1)] = np.nan
    if points.shape[1] > 1:
        points[np.isin(points, _PLACEHOLDERS).all(axis=1)] = np.nan
    tidy = tuple(" ".join(name.split()) for name in names)
    return Landmarks(points, tidy if any(tidy) else None)


def _point(row: Row, mark: str) -> list[float]:
    if not any(is_number(cell) for cell in row.cells) and all(is_coordinate(c) for c in row.cells if c):
        return [np.nan] * len(row.cells)
    if not all(row.cells):
        raise InputError(f"{row.place}: a coordinate is empty; give all of them, or none for a missing point")
    return [number_in(row.place, cell, mark) for cell in row.cells]


def number_in(place: str, cell: str, mark: str) -> float:
    if cell.lower() in _MISSING:
        return np.nan
    plain = cell.replace(_OTHER[mark], "") if _GROUPED[mark].fullmatch(cell) else cell
    if not is_number(plain) or plain.count(mark) > 1:
        raise InputError(f"{place}: {cell[:40]!r} is not a number")
    if _OTHER[mark] in plain:
        raise InputError(f"{place}: {cell[:40]!r} does not have the decimal mark {mark!r} used elsewhere")
    value = float(plain.replace(mark, ".").replace(_MINUS, "-"))
    if abs(value) > _LARGEST:
        raise InputError(f"{place}: {cell[:40]} is too large for a coordinate")
    return value


def decimal_mark(rows: Sequence[Row]) -> str:
    """The mark of the first number that can be read in only one way: "1,5" can, "1,500" cannot."""
    numbers = [(row.place, cell) for row in rows for cell in row.cells if is_number(cell)]
    for _, cell in numbers:
        for mark, other in _OTHER.items():
            if cell.rfind(mark) > cell.rfind(other) and not _GROUPED[other].fullmatch(cell):
                return mark
    with_comma = [(place, cell) for place, cell in numbers if "," in cell]
    if not with_comma:
        return "."
    if any("," not in cell and cell != "0" for _, cell in numbers):
        place, cell = with_comma[0]
        raise InputError(
            f"{place}: the comma in {cell!r} could mark decimals or thousands; "
            "save the file with decimal points and no thousands separator"
        )
    return ","
