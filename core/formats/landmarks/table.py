"""CSV and its kin: a point to a row, with or without names and a header."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from ...errors import InputError
from ...geometry.landmarks import Landmarks
from ...geometry.mesh import Mesh
from .cells import cell_at, split_all
from .columns import Columns, counts_rows, from_contents, from_header, is_unit, with_untitled_names
from .coordinates import Row, gather, is_coordinate, is_number, missing, numbered_lines
from .patient_space import in_space_of

_COMMENT = re.compile(r"```|#(?!\d|N/A|[A-Z/0]+[!?])")  # a pasted fence too, but not #12, #N/A or #DIV/0!
_SUMMARIES = ("total", "sum", "mean", "average")
_ROWS_ABOVE_HEADER = 100


def parse_table(text: str, mesh: Mesh | None) -> Landmarks:
    # numpy's header is "# x y z", where the sign must not count as a column.
    rows = split_all(numbered_lines(re.sub(r"(?m)^# +(?=[^\W\d])", "#", text)))
    for index, row in enumerate(rows[:_ROWS_ABOVE_HEADER]):
        if columns := from_header(row):
            columns, body = _under_header(row, columns, _body(rows[index + 1 :]))
            break
    else:
        body = _body(list(dropwhile(lambda row: sum(map(is_coordinate, row.cells)) < 2, _body(rows))))
        if not body:
            raise InputError("holds no points; expected rows of x,y,z or name,x,y,z")
        columns = from_contents(body)
        _refuse_longer_than(body[0], body)
    landmarks = points_in(body, columns)
    return in_space_of(mesh, landmarks, columns.space) if columns.space else landmarks


def as_text(name: str) -> str:
    """Behind a spreadsheet's apostrophe, if the name could be taken for a formula, a comment or a sum."""
    return f"'{name}" if re.match(r"\W", name) or name.lower() in _SUMMARIES else name


def points_in(body: Sequence[Row], columns: Columns) -> Landmarks:
    filled = [row for row in body if any(row.cells)]
    names = [] if columns.name is None else [cell_at(row, columns.name).removeprefix("'") for row in filled]
    if not any(names) and len(filled) < len(body):
        # Without names the order is all there is, and skipping a missing point would shift the rest.
        place = next(row.place for row in body if not any(row.cells))
        raise InputError(f"{place}: is empty; delete it, or write NA in its cells if it is a missing point")
    if columns.name_may_count_rows and counts_rows(names):
        names = []
    return gather([_coordinates(row, columns) for row in filled], names, (len(columns.axes),))


def _coordinates(row: Row, columns: Columns) -> Row:
    if columns.defined is not None and cell_at(row, columns.defined).lower() in ("0", "false"):
        return missing(row.place, len(columns.axes))
    return Row(row.place, [cell_at(row, axis) for axis in columns.axes])


def _body(rows: Sequence[Row]) -> list[Row]:
    """The rows without comments, and without empty ones at either end."""
    kept = [row for row in rows if not _COMMENT.match(cell_at(row, 0))]
    filled = [index for index, row in enumerate(kept) if any(row.cells)]
    return kept[filled[0] : filled[-1] + 1] if filled else []


def _under_header(header: Row, columns: Columns, body: list[Row]) -> tuple[Columns, list[Row]]:
    body = [row for row in body if row.cells != header.cells]
    if all(len(row.cells) == len(header.cells) + 1 and row.cells[-1] for row in body):
        leading = [row.cells[0] for row in body]
        if counts_rows(leading) or not any(map(is_number, leading)):
            header = Row(header.place, ["", *header.cells])  # R gives its row names no title
            columns = from_header(header) or columns
    if body and _is_unit_row(body[0], columns):
        body = _body(body[1:])
    if len(body) > 1 and body[-1].cells[0].lower() in _SUMMARIES:
        body = _body(body[:-1])
    _refuse_longer_than(header, body)
    if columns.name is None:
        columns = with_untitled_names(columns, header, [row for row in body if any(row.cells)])
    return columns, body


def _is_unit_row(row: Row, columns: Columns) -> bool:
    units = [cell_at(row, axis) for axis in columns.axes]
    # Dashes say "no unit" only where a point would have had a name.
    nameless = columns.name is not None and not cell_at(row, columns.name)
    return all(map(is_unit, units)) or (nameless and set(units) == {"-"})


def _refuse_longer_than(first: Row, body: Sequence[Row]) -> None:
    for row in body:
        if any(map(is_number, row.cells[len(first.cells) :])):
            raise InputError(
                f"{row.place}: has more cells than {first.place}; "
                "put quotes around names and numbers that hold the separator"
            )
