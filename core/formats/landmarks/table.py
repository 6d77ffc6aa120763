"""CSV and its kin: a point to a row, with or without names and a header."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile

from ...errors import InputError
from ...geometry.landmarks import Landmarks
from ...geometry.mesh import Mesh
from .coordinates import Row, gather, is_coordinate, is_number, missing, numbered_lines, plain_digits
from .placement import in_space_of

# Commas come late because they also serve as decimal marks, and spaces last because names hold them.
SEPARATORS = "\t;|, "
_LINES_TO_JUDGE = 200
_NAME_TITLES = ("label", "name", "landmark", "marker")
_NUMBERING_TITLES = ("id", "point", "lm", "index", "number", "no", "nr")
_UNITS = frozenset({"mm", "cm", "m", "um", "\N{MICRO SIGN}m", "in", "px"})
_COMMENT = re.compile(r"```|#(?!\d|N/A|[A-Z/0]+[!?])")  # a pasted fence too, but not #12, #N/A or #DIV/0!
_SUMMARIES = ("total", "sum", "mean", "average")
_ROWS_ABOVE_HEADER = 100


@dataclass(frozen=True)
class Columns:
    """Which of a table's columns hold what."""

    axes: tuple[int, ...]
    name: int | None = None
    name_may_count_rows: bool = True  # then 1, 2, 3, ... in it is not a set of names
    defined: int | None = None  # Slicer's column, 0 for a point that was not placed
    space: str | None = None  # "lps" or "ras" in Slicer's tables


def parse_table(text: str, mesh: Mesh | None) -> Landmarks:
    # numpy's header is "# x y z", where the sign must not count as a column.
    rows = split_all(numbered_lines(re.sub(r"(?m)^# +(?=[^\W\d])", "#", text)))
    for index, row in enumerate(rows[:_ROWS_ABOVE_HEADER]):
        if columns := from_header(row):
            columns, body = _under_header(row, columns, _body(rows[index + 1 :]))
            break
    else:
        body = _body(list(dropwhile(lambda row: sum(map(is_coordinate, row.cells)) < 2, _body(rows))))
        body = _without_numbered_titles(body)
        if not body:
            raise InputError("holds no points; expected rows of x,y,z or name,x,y,z")
        columns = _from_contents(body)
        _refuse_longer_than(body[0], body)
    landmarks = points_in(body, columns)
    return in_space_of(mesh, landmarks, columns.space) if columns.space else landmarks


def points_in(body: Sequence[Row], columns: Columns) -> Landmarks:
    filled = [row for row in body if any(row.cells)]
    names = [] if columns.name is None else [cell_at(row, columns.name).removeprefix("'") for row in filled]
    if not any(names) and len(filled) < len(body):
        # Without names the order is all there is, and skipping a missing point would shift the rest.
        place = next(row.place for row in body if not any(row.cells))
        raise InputError(f"{place}: is empty; delete it, or write NA in its cells if it is a missing point")
    if columns.name_may_count_rows and _counts_rows(names):
        names = []
    return gather([_coordinates(row, columns) for row in filled], names, (len(columns.axes),))


def _coordinates(row: Row, columns: Columns) -> Row:
    if columns.defined is not None and cell_at(row, columns.defined).lower() in ("0", "false"):
        return missing(row.place, len(columns.axes))
    return Row(row.place, [cell_at(row, axis) for axis in columns.axes])


def as_text(name: str) -> str:
    """Behind a spreadsheet's apostrophe, if the name could be taken for a formula, a comment or a sum."""
    return f"'{name}" if re.match(r"\W", name) or name.lower() in _SUMMARIES else name


def split_all(lines: Sequence[tuple[str, str]]) -> list[Row]:
    """Rows from (place, line) pairs, under the separator that lays bare the most coordinates."""

    def coordinates_under(separator: str) -> int:
        rows, _ = _split(lines[:_LINES_TO_JUDGE], separator)
        # Counting three at most keeps numbers inside a description from outvoting the coordinates.
        return sum(min(3, sum(map(is_coordinate, row.cells))) for row in rows)

    rows, closed = _split(lines, max(SEPARATORS, key=coordinates_under))
    if not closed:
        raise InputError(f"{rows[-1].place}: opens a quotation that is never closed")
    return rows


def _split(lines: Sequence[tuple[str, str]], separator: str) -> tuple[list[Row], bool]:
    """The rows, and whether the last of them ended outside quotes."""
    texts = [plain_digits(line) for _, line in lines]
    if separator == " ":
        texts = [" ".join(text.split()) for text in texts]
    # The added blank line comes out as a row of its own unless an open quotation swallows it.
    reader = csv.reader((text + "\n" for text in [*texts, ""]), delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    start = 0
    try:
        for cells in reader:
            if start == len(lines):
                return rows, True
            rows.append(Row(lines[start][0], [cell.strip() for cell in cells]))
            start = reader.line_num
    except csv.Error as error:
        raise InputError(f"{lines[start][0]}: {error}") from error
    return rows, False


def cell_at(row: Row, column: int) -> str:
    """Spreadsheets may leave off a row's empty cells at the end."""
    return row.cells[column] if column < len(row.cells) else ""


def _body(rows: Sequence[Row]) -> list[Row]:
    """The rows without comments, and without empty ones at either end."""
    kept = [row for row in rows if not _COMMENT.match(cell_at(row, 0))]
    filled = [index for index, row in enumerate(kept) if any(row.cells)]
    return kept[filled[0] : filled[-1] + 1] if filled else []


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
    defined = next(iter(_titled(titles, "defined")), None)
    space = None if "x" in letters else letters
    columns = Columns(tuple(found[0] for found in axes), defined=defined, space=space)
    for title in _NAME_TITLES + _NUMBERING_TITLES:
        if named := [column for column in _titled(titles, title) if column not in columns.axes]:
            return replace(columns, name=named[0], name_may_count_rows=title in _NUMBERING_TITLES)
    return columns


def _words(title: str) -> list[str]:
    """Lower-case words without a unit: "posX (mm)" gives pos and x."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).lower())
    return [word for word in words if word not in _UNITS]


def _titled(titles: Sequence[list[str]], word: str) -> list[int]:
    """The columns titled by that word alone or, failing that, by it and one more."""
    exact = [column for column, words in enumerate(titles) if words == [word]]
    return exact or [column for column, words in enumerate(titles) if word in words and len(words) == 2]


def _under_header(header: Row, columns: Columns, body: list[Row]) -> tuple[Columns, list[Row]]:
    body = [row for row in body if row.cells != header.cells]
    if all(len(row.cells) == len(header.cells) + 1 and row.cells[-1] for row in body):
        leading = [row.cells[0] for row in body]
        if _counts_rows(leading) or not any(map(is_number, leading)):
            header = Row(header.place, ["", *header.cells])  # R gives its row names no title
            columns = from_header(header) or columns
    if body and _is_unit_row(body[0], columns):
        body = _body(body[1:])
    if len(body) > 1 and body[-1].cells[0].lower() in _SUMMARIES:
        body = _body(body[:-1])
    _refuse_longer_than(header, body)
    if columns.name is None:
        columns = _with_untitled_names(columns, header, [row for row in body if any(row.cells)])
    return columns, body


def _is_unit_row(row: Row, columns: Columns) -> bool:
    units = [cell_at(row, axis) for axis in columns.axes]
    # Dashes say "no unit" only where a point would have had a name.
    nameless = columns.name is not None and not cell_at(row, columns.name)
    return {unit.strip("()[]").lower() for unit in units} <= _UNITS or (nameless and set(units) == {"-"})


def _with_untitled_names(columns: Columns, header: Row, rows: Sequence[Row]) -> Columns:
    """Names from a column whose title says nothing, as with R's row names or a foreign word."""
    for column in range(min(columns.axes)):
        cells = [cell_at(row, column) for row in rows]
        if len(set(cells)) == len(cells) and not (header.cells[column] and any(map(is_number, cells))):
            return replace(columns, name=column)
    return columns


def _without_numbered_titles(rows: list[Row]) -> list[Row]:
    """pandas titles unnamed columns 0, 1, 2, and puts its index before them, which may only count rows."""
    if len(rows) < 2:
        return rows
    (corner, *titles), body = rows[0].cells, _body(rows[1:])
    index = [cell_at(row, 0) for row in body if any(row.cells)]
    is_header = corner.lower() in ("", *_NAME_TITLES, *_NUMBERING_TITLES) and _counts_rows(titles)
    if not (is_header and all(index)):
        return rows
    if all(map(str.isdecimal, index)):
        return [Row(row.place, row.cells[1:]) for row in body]
    return body


def _from_contents(rows: Sequence[Row]) -> Columns:
    """The columns of a table without titles: two or three of numbers, and perhaps one of names."""
    first = rows[0]
    table = ([cell_at(row, column) for row in rows] for column in range(len(first.cells)))
    filled = {column: [cell for cell in cells if cell] for column, cells in enumerate(table) if any(cells)}
    numeric = [column for column, cells in filled.items() if 2 * sum(map(is_coordinate, cells)) >= len(cells)]
    text = [column for column in filled if column not in numeric]
    labelled = len(numeric) > 2 and _are_labels(filled[numeric[0]], filled[numeric[1]])
    if labelled and len(numeric) == 4:
        return Columns(tuple(numeric[1:]), text[0] if text else numeric[0])
    could_be_numbered_2d = labelled and len(rows) > 4 and _counts_rows(filled[numeric[0]])
    fractions = any(not _is_whole(cell) for column in numeric for cell in filled[column])
    could_be_numbered_titles = fractions and [cell for cell in first.cells if cell] == ["0", "1", "2"]
    if len(numeric) not in (2, 3) or could_be_numbered_2d or could_be_numbered_titles:
        raise InputError(
            f"{first.place}: cannot tell which of the {len(numeric)} columns of numbers are coordinates; "
            "put a header such as name,x,y,z above the first point"
        )
    named = [column for column in text if column < numeric[0] or len(set(filled[column])) == len(rows)]
    return Columns(tuple(numeric), max(named, key=lambda column: len(set(filled[column])), default=None))


def _are_labels(cells: Sequence[str], neighbours: Sequence[str]) -> bool:
    distinct = all(cell.isdecimal() for cell in cells) and len(set(cells)) == len(cells)
    return distinct and (_counts_rows(cells) or not all(map(_is_whole, neighbours)))


def _counts_rows(cells: Sequence[str]) -> bool:
    return any(list(cells) == [str(start + row) for row in range(len(cells))] for start in (0, 1))


def _is_whole(cell: str) -> bool:
    return "." not in cell and "," not in cell


def _refuse_longer_than(first: Row, body: Sequence[Row]) -> None:
    for row in body:
        if any(map(is_number, row.cells[len(first.cells) :])):
            raise InputError(
                f"{row.place}: has more cells than {first.place}; "
                "put quotes around names and numbers that hold the separator"
            )
