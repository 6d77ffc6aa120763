"""What an output folder remembers of its results: where each came from, and that it is finished."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

from ....core import InputError
from ....core.formats.atomic import atomic, sweep
from ....core.formats.obj import is_result
from ..crew.protocol import Outcome
from ..outputs import identity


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

    def finished(self, stem: str, key: str) -> Outcome | None:
        """The outcome, if it came from inputs with this key and its files are still as written."""
        record = self._record(stem)
        if record.get("key") != key:
            return None
        intact = all(content(self.folder / name) == written for name, written in record["files"].items())
        return record["outcome"] if intact else None

    def enter(self, stem: str, source: Path, key: str, files: Iterable[Path], outcome: Outcome) -> None:
        hashes = {self._relative(path): content(path) for path in files}
        record = {"source": self._names(source), "key": key, "files": hashes, "outcome": outcome}
        with atomic(self.file(stem, ".json")) as scratch:
            scratch.write_text(json.dumps(record), "ascii")

    def claim(self, stem: str, source: Path) -> None:
        """Notes whose name this is, before its files appear."""
        if not set(self._names(source)).isdisjoint(self._record(stem).get("source", ())):
            return
        if (result := self.folder / f"{stem}.obj").exists():
            raise InputError(f"{result} was written by another run meanwhile; run this command again")
        self.enter(stem, source, "", (), {})

    def stems(self, sources: Sequence[Path], inputs: Iterable[Path]) -> list[str]:
        """A source keeps the stem that it had. Others get their own, or -2, -3 and so on if it is taken."""
        own, guarded = {source.stem.casefold() for source in sources}, set(map(identity, inputs))
        present = {path.stem.casefold(): path for path in self.folder.glob("*.[oO][bB][jJ]")}
        earlier: dict[str, list[str]] = {}
        for path in self.own.glob("*.json"):
            for name in self._record(path.stem).get("source", ()):
                earlier.setdefault(name, []).append(path.stem)
        stems, given = dict[Path, str](), set[str]()
        for source in sources:
            had = [stem for name in self._names(source) for stem in earlier.get(name, ())]
            named = source.stem.casefold()
            if stem := next((s for s in had if s.startswith(named) and s not in given), None):
                stems[source] = source.stem + stem.removeprefix(named)
                given.add(stem)

        def is_free(stem: str, plain: bool) -> bool:
            there = present.get(stem)
            # A raw input in a result's place is for `prepare` to refuse: it would be taken for the result.
            clash = plain and there and identity(there) in guarded and not is_result(there)
            return stem not in given and (plain or stem not in own) and (not there or bool(clash))

        for source in (source for source in sources if source not in stems):
            names = chain([source.stem], (f"{source.stem}-{number}" for number in count(2)))
            stems[source] = next(name for name in names if is_free(name.casefold(), name == source.stem))
            given.add(stems[source].casefold())
        return [stems[source] for source in sources]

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

    def _names(self, source: Path) -> list[str]:
        """Both hold until the folders are moved, and one of them after that."""
        return [os.path.realpath(source), self._relative(source)]

    def _relative(self, path: Path) -> str:
        try:
            return os.path.relpath(os.path.realpath(path), os.path.realpath(self.folder))
        except ValueError:  # on another drive
            return os.path.realpath(path)

    def _record(self, stem: str) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            record = json.loads(self.file(stem, ".json").read_bytes())
            if isinstance(record, dict) and record.keys() == {"source", "key", "files", "outcome"}:
                return record
        return {}
