"""Tables for a spreadsheet."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from .atomic import atomic

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_table(
    path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, str | float]], digits: int = 6
) -> None:
    """A CSV file. A value that a row lacks is left empty."""
    with (
        atomic(path) as scratch,
        scratch.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows({column: _cell(value, digits) for column, value in row.items()} for row in rows)


def _cell(value: str | float, digits: int) -> str:
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    return str(value) if isinstance(value, int) else f"{value:.{digits}g}"
