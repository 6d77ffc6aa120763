"""What a command says: lines and progress on the console, report.csv, and report.html."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...core import InputError, Model
from ...core.formats.page import write_page
from ...core.formats.table import write_rows
from ...core.morphable.face import Face
from ...core.views.report import Entry, report_page
from ...core.warp.verdict import tally
from .. import version
from ..files.ledger import Ledger
from ..files.outputs import Output, Outputs
from .arguments import Batch
from .console import Console

_COLUMNS = ("target", "verdict", "reason", "notes", "file", "result")
_NO_SETTINGS = ("targets", "output", "fits", "jobs", "scheduler", "force")


class Report:
    """Entries may come in any order, and are written in that of the inputs."""

    def __init__(
        self,
        outputs: Outputs,
        ledger: Ledger,
        sources: Sequence[Path],
        stems: Sequence[str],
        name: str = "report",
        *,
        paged: bool = False,
    ) -> None:
        def output(ending: str) -> Output:
            return outputs.derived([ledger.folder / f"{name}.{ending}"], f"{ledger.kind} report")

        self._table, self._earlier = output("csv"), output("earlier.csv")
        self._page = output("html") if paged else None
        self.files = [each.path for each in (self._table, self._page) if each]
        self._ledger, self._sources, self._stems, self.entries = ledger, sources, stems, dict[int, Entry]()

    def add(self, index: int, entry: Entry | InputError, target: str = "") -> None:
        """A source without a result loses that of an earlier run, which would pass for this one's."""
        source = self._sources[index]
        if isinstance(entry, InputError):
            entry = Entry("failed", str(entry))
        if not entry.result:
            entry = entry.noting(self._ledger.withdraw(self._stems[index], source))
        self.entries[index] = replace(entry, target=target or source.stem, file=str(source))

    def announce(self, console: Console, index: int, remark: str = "") -> None:
        entry, count = self.entries[index], f"[{len(self.entries)}/{len(self._sources)}]"
        console.say(f"{count} {self._stems[index]}: {entry.verdict}. {entry.reason}{remark}")
        if entry.notes:
            console.say(f"  {entry.notes}")

    def write_tables(self) -> None:
        """This run's rows, and apart from them those of the folder's other results."""
        if not self.entries:
            return
        if earlier := list(self._of_other_runs()):
            with self._earlier.writing() as path:
                write_rows(path, list(map(_row, earlier)))
        elif self._earlier.path.exists() and not self._earlier.foreign():
            self._earlier.path.unlink()
        with self._table.writing() as path:
            write_rows(path, list(map(_row, self._in_order())))

    def write(self, title: str, command: Batch, facts: Mapping[str, str] = {}) -> None:
        """An interrupted batch still reports what it finished."""
        self.write_tables()
        if self._page and (entries := self._in_order()):
            facts = {"Version": f"DenseCorr {version()}", **_settings(command), **facts}
            if len(entries) < len(self._sources):
                facts["Interrupted"] = f"after {len(entries)} of {len(self._sources)} targets"
            with self._page.writing() as path:
                write_page(path, report_page(title, facts, entries))

    def conclude(self, console: Console) -> int:
        """Returns the exit status."""
        verdicts = [entry.verdict for entry in self.entries.values()]
        console.say(f"{tally(verdicts)}: {' and '.join(map(str, self.files))}")
        return int("failed" in verdicts)

    def _in_order(self) -> list[Entry]:
        return [self.entries[index] for index in sorted(self.entries)]

    def _of_other_runs(self) -> Iterator[Entry]:
        reported = {self._stems[index].casefold() for index in self.entries}
        for stem, record in self._ledger.records():
            if stem not in reported and "source" in record and "outcome" in record:
                entry, source = Entry(**record["outcome"]), record["source"][0]
                if (self._ledger.folder / entry.result).exists():
                    yield replace(entry, target=Path(source).stem, file=source)


def _row(entry: Entry) -> dict[str, str | float]:
    return {column: getattr(entry, column) for column in _COLUMNS} | dict(entry.measures)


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
    shown: dict[str, str] = {}
    for name, value in vars(command).items():
        if name == "expressions":
            shown |= {} if value else {"--no-expressions": "yes"}
        elif name not in _NO_SETTINGS and value is not None and value is not False and value != []:
            words = ", ".join(value) if isinstance(value, list) else "yes" if value is True else str(value)
            shown[f"--{name.replace('_', '-')}"] = "automatic" if (name, value) == ("texture", 0) else words
    return shown
