"""Lines of a table split into cells, whichever separator they use."""

import csv
import re
from collections.abc import Sequence

from ...errors import InputError
from .coordinates import Row, is_coordinate

# Commas come late because they also serve as decimal marks, and spaces last because names hold them.
SEPARATORS = "\t;|, "
_LINES_TO_JUDGE = 200
_THOUSANDS_SPACE = re.compile(r"(?<=[0-9])[\xa0\u202f](?=[0-9]{3})")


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


def cell_at(row: Row, column: int) -> str:
    """Spreadsheets may leave off a row's empty cells at the end."""
    return row.cells[column] if column < len(row.cells) else ""


def _split(lines: Sequence[tuple[str, str]], separator: str) -> tuple[list[Row], bool]:
    """The rows, and whether the last of them ended outside quotes."""
    texts = [_THOUSANDS_SPACE.sub("", line) for _, line in lines]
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
