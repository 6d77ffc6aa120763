"""A table of labels: a row for each mesh, with its name, and a column for each attribute."""

import csv
import io
from pathlib import Path

from ..errors import InputError
from .atomic import naming
from .landmarks.coordinates import Row, decimal_mark, is_coordinate, is_number, number_in, plain_digits
from .text import text_of

_KEY_TITLES = ("name", "file", "filename", "file name", "mesh", "object", "scan", "specimen", "subject", "id")


def read_labels(path: str | Path) -> dict[str, dict[str, float | str]]:
    """For each column, its numbers or words by the name in each row. Empty cells and NA are left out."""
    with naming(Path(path)):
        header, *rows = _table(text_of(Path(path)))
        titles = [" ".join(cell.split()) for cell in header.cells]
        folded = [title.casefold() for title in titles]
        used = [i for i in range(len(titles)) if any(row.cells[i] for row in rows)]
        key = next((folded.index(name) for name in _KEY_TITLES if name in folded), used[0])
        columns = [i for i in used if i != key and titles[i]]
        recurring = {i for i in columns if sum(row.cells[i] == titles[i] for row in rows) > 1}
        if all(is_coordinate(titles[i]) or i in recurring for i in columns):
            raise InputError(f"{header.place}: the first row must name the columns, as in 'name,age,sex'")
        rows = [row for row in rows if row.cells[key] and row.cells != header.cells]
        if not rows:
            raise InputError(f"{header.place}: the column {titles[key]!r} holds no names")
        if rows[-1].cells[key].casefold() == "total":  # a "mean" may well be a mesh
            del rows[-1]
        rows = [
            Row(p, [c if i == key else plain_digits(c) for i, c in enumerate(cells)]) for p, cells in rows
        ]
        mark = decimal_mark([Row(row.place, [row.cells[i] for i in columns]) for row in rows])
        labels: dict[str, dict[str, float | str]] = {}
        for index in columns:
            if titles[index] in labels:
                raise InputError(f"{header.place}: two columns are named {titles[index]!r}")
            labels[titles[index]] = _column(rows, key, index, mark)
        return labels


def _table(text: str) -> list[Row]:
    """The header and the rows below it, all of one length. Titles and comments fill one cell only."""
    # Commas come last, as they are also decimal marks.
    rows = max((_rows(text, separator) for separator in "\t;|,"), key=len)
    if len(rows) < 2:
        raise InputError(
            "needs a row of column names and a row for each mesh, with commas, semicolons or tabs"
        )
    # A row of headings over groups of columns has gaps that the names below it fill.
    above, below = rows[0].cells, rows[1].cells
    if len(rows) > 2 and "" in above[1 : len(below)] and all(cell and not is_number(cell) for cell in below):
        del rows[0]
    width = len(rows[0].cells)
    for place, cells in rows:
        if any(cells[width:]):
            raise InputError(f"{place}: has more cells than the column names on {rows[0].place}")
    return [Row(place, [*cells, *[""] * width][:width]) for place, cells in rows]


def _rows(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        rows = [Row(f"line {reader.line_num}", [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from error
    if any("\n" in cell for row in rows[-1:] for cell in row.cells) and text.count('"') % 2:
        raise InputError("opens a quotation that is never closed")
    return [row for row in rows if any(row.cells[1:]) and not row.cells[0].startswith("# ")]


def _column(rows: list[Row], key: int, index: int, mark: str) -> dict[str, float | str]:
    values: dict[str, float | str] = {}
    for place, cells in rows:
        cell = cells[index]
        if not cell or (is_coordinate(cell) and not is_number(cell)):
            continue
        value = number_in(place, cell, mark) if is_number(cell) else cell
        if values.setdefault(cells[key], value) != value:
            raise InputError(f"{place}: {cells[key]!r} has another value on an earlier line")
    return values
