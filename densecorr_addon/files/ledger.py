"""What an output folder remembers of its results: their names, their sources, and that they are finished."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Any, TypeAlias

from ...core import InputError
from ...core.errors import listed
from ...core.formats.atomic import atomic, sweep
from ...core.formats.obj import is_result
from .inputs import find_files
from .outputs import identity

Remembered: TypeAlias = dict[str, Any]  # what a finished run said of a result, as JSON holds it


def content(path: Path) -> str | None:
    """A hash of the file, if it can be read."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


class Ledger:
    """A record for each result, by its stem. A record is written last, so it vouches for whole files."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.own = folder, folder / ".densecorr-batch"

    def file(self, stem: str, suffix: str) -> Path:
        return self.own / f"{stem.casefold()}{suffix}"

    def knows(self, stem: str) -> bool:
        return bool(self._record(stem))

    def finished(self, stem: str, key: str) -> Remembered | None:
        """The outcome, if it came from inputs with this key and its files are still as written."""
        record = self._record(stem)
        if record.get("key") != key:
            return None
        intact = all(content(self.folder / name) == written for name, written in record["files"].items())
        return record["outcome"] if intact else None

    def claim(self, stem: str, source: Path, files: Iterable[Path]) -> None:
        """Notes whose name this is, and which files go with it, before they appear."""
        record = self._record(stem)
        if set(self.names(source)).isdisjoint(record.get("source", ())):
            if (result := self.folder / f"{stem}.obj").exists():
                raise InputError(f"{result} was written by another run meanwhile; run this command again")
            record = {}
        claimed = sorted({*record.get("claimed", ()), *map(self._relative, files)})
        self._save(stem, {"source": self.names(source), "claimed": claimed})

    def enter(self, stem: str, key: str, files: Iterable[Path], outcome: Remembered) -> None:
        hashes = {self._relative(path): content(path) for path in files}
        self._save(stem, {**self._record(stem), "key": key, "files": hashes, "outcome": outcome})

    def objection(self, stem: str, path: Path) -> str:
        """To replacing what was not written for this stem, such as landmarks placed by hand."""
        if path.parent == self.own or self._relative(path) in self._record(stem).get("claimed", ()):
            return ""
        return "is no earlier result and would be overwritten; choose another output"

    def names(self, source: Path) -> list[str]:
        """Two paths, so that one still holds if the results are moved, alone or with the scans."""
        return [os.path.realpath(source), self._relative(source)]

    def owners(self) -> dict[str, list[str]]:
        """For each name of a source, the stems that it has had."""
        stems: dict[str, list[str]] = {}
        for path in self.own.glob("*.json"):
            for name in self._record(path.stem).get("source", ()):
                stems.setdefault(name, []).append(path.stem)
        return stems

    def has_files(self, stem: str) -> bool:
        return any((self.folder / name).exists() for name in self._record(stem).get("claimed", ()))

    def note_scene(self, path: Path) -> None:
        with atomic(self.file(str(content(path)), ".scene")) as scratch:
            scratch.touch()

    def wrote(self, path: Path) -> bool:
        """Whether a mesh file is a result, and no scan."""
        if path.suffix in (".blend", ".glb") and any(self.own.glob("*.scene")):
            return self.file(str(content(path)), ".scene").exists()
        return path.suffix == ".obj" and is_result(path)

    def sweep(self) -> None:
        sweep(self.folder, self.own)

    def _relative(self, path: Path) -> str:
        try:
            return os.path.relpath(os.path.realpath(path), os.path.realpath(self.folder))
        except ValueError:  # on another drive
            return os.path.realpath(path)

    def _save(self, stem: str, record: dict[str, Any]) -> None:
        with atomic(self.file(stem, ".json")) as scratch:
            scratch.write_text(json.dumps(record), "ascii")

    def _record(self, stem: str) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            record = json.loads(self.file(stem, ".json").read_bytes())
            if isinstance(record, dict):
                return record
        return {}


def result_stems(ledger: Ledger, sources: Sequence[Path], inputs: Iterable[Path]) -> list[str]:
    """A source keeps the stem that it had. Others get their own, or -2, -3 and so on if that is taken.

    Case is ignored, as some file systems do.
    """
    stems, given, owners = dict[Path, str](), set[str](), ledger.owners()
    for source in sources:
        own = source.stem.casefold()
        had = (stem for name in ledger.names(source) for stem in owners.get(name, ()))
        if stem := next((stem for stem in had if stem.startswith(own) and stem not in given), None):
            stems[source] = source.stem + stem.removeprefix(own)
            given.add(stem)

    wanted, guarded = {source.stem.casefold() for source in sources}, set(map(identity, inputs))
    present = {path.stem.casefold(): path for path in ledger.folder.glob("*.[oO][bB][jJ]")}

    def is_free(stem: str, numbered: bool) -> bool:
        if stem in given or (numbered and stem in wanted):
            return False
        if there := present.get(stem):
            # A raw input in a result's place would be taken for the result, so `Outputs` is to refuse it.
            return not numbered and identity(there) in guarded and not is_result(there)
        return not ledger.has_files(stem)

    for source in (source for source in sources if source not in stems):
        names = chain([source.stem], (f"{source.stem}-{number}" for number in count(2)))
        stems[source] = next(name for name in names if is_free(name.casefold(), name != source.stem))
        given.add(stems[source].casefold())
    return [stems[source] for source in sources]


def find_scans(words: Sequence[Path], ledger: Ledger, warn: Callable[[str], None]) -> list[Path]:
    """Each mesh file once, in the order given, without the results of earlier runs that lie among them."""
    found: dict[str, Path] = {}
    results = set[str]()
    for word in words:
        for path in find_files([word], "mesh"):
            found.setdefault(real := os.path.realpath(path), path)
            # A shell turns a pattern into names, so in the output folder not even a name counts as a wish.
            if (path != word or Path(real).parent == ledger.folder.resolve()) and ledger.wrote(path):
                results.add(real)
    if len(results) == len(found):  # then they are what is meant
        results.clear()
    if results:
        warn(f"Left out as results of earlier runs: {listed([found[real].name for real in sorted(results)])}")
    return [path for real, path in found.items() if real not in results]
