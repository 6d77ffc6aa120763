"""report.csv and report.html."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path

from ....core.formats.page import write_page
from ....core.formats.report import write_table
from ....core.views.report_page import Entry, report_page
from ..crew.protocol import Outcome
from . import Row, version

_FIRST_COLUMNS = ("target", "verdict", "reason", "notes", "file", "result")
_NO_SETTINGS = ("command", "fault", "targets", "output", "fits", "jobs", "scheduler")


def report_files(folder: Path) -> tuple[Path, Path]:
    return folder / "report.csv", folder / "report.html"


def settings_of(options: Namespace) -> dict[str, str]:
    """The options that bear on the results, as the command line spells them."""
    shown = {}
    for name, value in vars(options).items():
        if name not in _NO_SETTINGS and value is not None and value is not False and value != []:
            words = ", ".join(value) if isinstance(value, list) else "yes" if value is True else str(value)
            shown[f"--{name.replace('_', '-')}"] = "automatic" if (name, value) == ("texture", 0) else words
    return {"Version": f"DenseCorr {version()}", **shown}


def row_of(target: Path, outcome: Outcome) -> Row:
    row = {"verdict": "failed", "reason": outcome["failure"]} if "failure" in outcome else outcome["row"]
    return {**row, "target": target.stem, "file": str(target)}


def write_reports(
    folder: Path, title: str, facts: Mapping[str, str], finished: Sequence[tuple[Path, Outcome]]
) -> None:
    table, page = report_files(folder)
    rows = [row_of(target, outcome) for target, outcome in finished]
    write_table(table, list(dict.fromkeys([*_FIRST_COLUMNS, *(name for row in rows for name in row)])), rows)
    entries = [
        Entry(
            **{column: str(row.get(column, "")) for column in _FIRST_COLUMNS},
            severity=outcome.get("severity"),
            pictures=outcome.get("pictures", ()),
        )
        for row, (_, outcome) in zip(rows, finished, strict=True)
    ]
    write_page(page, report_page(title, facts, entries))
