"""What a command says: lines and progress on the console, report.csv, and report.html."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...core import InputError, Model
from ...core.formats.page import write_page
from ...core.formats.table import write_rows
from ...core.morphable.face import Face
from ...core.views.report import Entry, report_page
from ...core.warp.verdict import tally
from .. import version
from .arguments import Batch
from .console import Console

_COLUMNS = ("target", "verdict", "reason", "notes", "file", "result")
_NO_SETTINGS = ("targets", "output", "fits", "jobs", "scheduler")


class Report:
    """Entries may come in any order, and are written in that of the inputs."""

    def __init__(self, folder: Path, sources: Sequence[Path]) -> None:
        self.table, self.page = folder / "report.csv", folder / "report.html"
        self._sources, self.entries = sources, dict[int, Entry]()

    def add(self, index: int, entry: Entry | InputError, target: str = "") -> Entry:
        if isinstance(entry, InputError):
            entry = Entry("failed", str(entry))
        source = self._sources[index]
        self.entries[index] = replace(entry, target=target or source.stem, file=str(source))
        return self.entries[index]

    def announce(self, console: Console, entry: Entry, remark: str = "") -> None:
        name = Path(entry.result).stem or entry.target
        count = f"[{len(self.entries)}/{len(self._sources)}]"
        console.say(f"{count} {name}: {entry.verdict}. {entry.reason}{remark}")
        if entry.notes:
            console.say(f"  {entry.notes}")

    def write_table(self) -> None:
        if entries := self._in_order():
            write_rows(self.table, [{c: getattr(e, c) for c in _COLUMNS} | dict(e.measures) for e in entries])

    def write(self, title: str, command: Batch, facts: Mapping[str, str] = {}) -> None:
        """An interrupted batch still reports what it finished."""
        self.write_table()
        if entries := self._in_order():
            facts = {"Version": f"DenseCorr {version()}", **_settings(command), **facts}
            if len(entries) < len(self._sources):
                facts["Interrupted"] = f"after {len(entries)} of {len(self._sources)} targets"
            write_page(self.page, report_page(title, facts, entries))

    def conclude(self, console: Console, *files: Path) -> int:
        """Returns the exit status."""
        verdicts = [entry.verdict for entry in self.entries.values()]
        console.say(f"{tally(verdicts)}: {' and '.join(map(str, files))}")
        return int("failed" in verdicts)

    def _in_order(self) -> list[Entry]:
        return [self.entries[index] for index in sorted(self.entries)]


def face_columns(model: Model, face: Face) -> dict[str, str | float]:
    """Labels are in their own units, and weights in standard deviations."""
    row: dict[str, str | float] = {"plausibility": face.plausibility, "distance": face.distance}
    row |= {f"label {name}": value for name, value in face.labels(model.attributes).items()}
    for prefix, own in (("", face), *((f"region {name} ", own) for name, own in face.regions.items())):
        for kind, weights in (("shape", own.shape), ("colour", own.colour)):
            row |= {f"{prefix}{kind} {number}": weight for number, weight in enumerate(weights.tolist(), 1)}
    return row


def _settings(command: Batch) -> dict[str, str]:
    """The options that bear on the results, as the command line spells them."""
    shown = {}
    for name, value in vars(command).items():
        if name not in _NO_SETTINGS and value is not None and value is not False and value != []:
            words = ", ".join(value) if isinstance(value, list) else "yes" if value is True else str(value)
            shown[f"--{name.replace('_', '-')}"] = "automatic" if (name, value) == ("texture", 0) else words
    return shown
