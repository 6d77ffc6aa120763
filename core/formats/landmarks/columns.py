"""Which columns of a table hold the coordinates and the names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...errors import InputError
from .cells import cell_at
from .coordinates import Row, is_coordinate, is_number

_NAME_TITLES = ("label", "name", "landmark", "marker")
_NUMBERING_TITLES = ("id", "point", "lm", "index", "number", "no", "nr")
_UNITS = frozenset({"mm", "cm", "m", "um", "\N{MICRO SIGN}m", "in", "px"})


@dataclass(frozen=True)
class Columns:
    axes: tuple[int, ...]
    name: int | None = None
    name_may_count_rows: bool = True  # then 1, 2, 3, ... in it is not a set of names
    defined: int | None = None  # Slicer's column, 0 for a point that was not placed
    space: str | None = None  # "lps" or "ras" in Slicer's tables


def from_header(header: Row) -> Columns | None:
    """The columns that a row of titles announces, or None if it is no such row."""
    if sum(map(is_number, header.cells)) > 1:
        return None
    titles = [_words(cell) for cell in header.cells]
    for letters in ("xyz", "lps", "ras", "xy"):
        axes = [_titled(titles, letter) for letter in letters]
        if all(axes) and len({found[0] for found in axes}) == len(letters):
            break
    else:
        return None
    for letter, found in zip(letters, axes, strict=True):
        if len(found) > 1:
            raise InputError(f"{header.place}: several columns could be {letter}; keep one point to a row")
    columns = Columns(
        tuple(found[0] for found in axes),
        defined=next(iter(_titled(titles, "defined")), None),
        space=None if "x" in letters else letters,
    )
    for title in _NAME_TITLES + _NUMBERING_TITLES:
        if named := [column for column in _titled(titles, title) if column not in columns.axes]:
            return replace(columns, name=named[0], name_may_count_rows=title in _NUMBERING_TITLES)
    return columns


def with_untitled_names(columns: Columns, header: Row, rows: Sequence[Row]) -> Columns:
    """Names from a column whose title says nothing, as with R's row names or a foreign word."""
    for column in range(min(columns.axes)):
        cells = [cell_at(row, column) for row in rows]
        if len(set(cells)) == len(cells) and not (header.cells[column] and any(map(is_number, cells))):
            return replace(columns, name=column)
    return columns


def from_contents(rows: Sequence[Row]) -> Columns:
    """The columns of a table without titles: two or three of numbers, and perhaps one of names."""
    first = rows[0]
    filled = {
        column: cells
        for column in range(len(first.cells))
        if (cells := [cell for row in rows if (cell := cell_at(row, column))])
    }
    numeric = [column for column, cells in filled.items() if 2 * sum(map(is_coordinate, cells)) >= len(cells)]
    text = [column for column in filled if column not in numeric]
    labelled = len(numeric) > 2 and _are_labels(filled[numeric[0]], filled[numeric[1]])
    if labelled and len(numeric) == 4:
        return Columns(tuple(numeric[1:]), text[0] if text else numeric[0])
    could_be_numbered_2d = labelled and len(rows) > 4 and counts_rows(filled[numeric[0]])
    could_be_numbered_titles = [cell for cell in first.cells if cell] == ["0", "1", "2"] and any(
        not _is_whole(cell) for column in numeric for cell in filled[column]
    )
    if len(numeric) not in (2, 3) or could_be_numbered_2d or could_be_numbered_titles:
        raise InputError(
            f"{first.place}: cannot tell which of the {len(numeric)} columns of numbers are coordinates; "
            "put a header such as name,x,y,z above the first point"
        )
    named = [column for column in text if column < numeric[0] or len(set(filled[column])) == len(rows)]
    return Columns(tuple(numeric), max(named, key=lambda column: len(set(filled[column])), default=None))


def counts_rows(cells: Sequence[str]) -> bool:
    return any(list(cells) == [str(start + row) for row in range(len(cells))] for start in (0, 1))


def is_unit(cell: str) -> bool:
    return cell.strip("()[]").lower() in _UNITS


def _are_labels(cells: Sequence[str], neighbours: Sequence[str]) -> bool:
    distinct = all(cell.isdecimal() for cell in cells) and len(set(cells)) == len(cells)
    return distinct and (counts_rows(cells) or not all(map(_is_whole, neighbours)))


def _is_whole(cell: str) -> bool:
    return "." not in cell and "," not in cell


def _words(title: str) -> list[str]:
    """Lower-case words without a unit: "posX (mm)" gives pos and x."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).lower())
    return [word for word in words if word not in _UNITS]


def _titled(titles: Sequence[list[str]], word: str) -> list[int]:
    """The columns titled by that word alone or, failing that, by it and one more."""
    exact = [column for column, words in enumerate(titles) if words == [word]]
    return exact or [column for column, words in enumerate(titles) if word in words and len(words) == 2]
