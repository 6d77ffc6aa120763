"""Tables for a spreadsheet."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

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


def write_rows(path: Path, rows: Sequence[Mapping[str, str | float]]) -> None:
    """With every column that any row has."""
    write_table(path, list(dict.fromkeys(column for row in rows for column in row)), rows)


def write_vertex_table(path: Path, columns: Mapping[str, NDArray[Any]]) -> None:
    """A row for each vertex, counted from 0."""
    names, values = ("vertex", *columns), zip(count(), *(each.tolist() for each in columns.values()))
    write_table(path, names, (dict(zip(names, row, strict=True)) for row in values))


def _cell(value: str | float, digits: int) -> str:
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    return str(value) if isinstance(value, int) else f"{value:.{digits}g}"
