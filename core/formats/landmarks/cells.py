"""Lines of a table split into cells, whichever separator they use."""

import csv
from collections.abc import Sequence

from ...errors import InputError
from .coordinates import Row, is_coordinate

# Commas come late because they also serve as decimal marks, and spaces last because names hold them.
SEPARATORS = "\t;|, "
_LINES_TO_JUDGE = 200


def split(place: str, line: str, separator: str) -> Row:
    if separator == " ":
        line = " ".join(line.split())
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"{place}: {error}") from error
    return Row(place, [cell.strip() for cell in cells])


def split_all(lines: Sequence[tuple[str, str]]) -> list[Row]:
    """Rows under the separator that lays bare the most coordinates."""

    def coordinates_under(separator: str) -> int:
        rows = (split(*line, separator) for line in lines[:_LINES_TO_JUDGE])
        # Counting three at most keeps numbers inside a description from outvoting the coordinates.
        return sum(min(3, sum(map(is_coordinate, row.cells))) for row in rows)

    separator = max(SEPARATORS, key=coordinates_under)
    return [split(*line, separator) for line in lines]


def cell_at(row: Row, column: int) -> str:
    """Spreadsheets may leave off a row's empty cells at the end."""
    return row.cells[column] if column < len(row.cells) else ""
