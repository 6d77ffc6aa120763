"""What an output folder remembers of its results: where each came from, and that it is finished."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ....core import InputError
from ....core.formats.atomic import atomic, sweep
from ....core.formats.obj import is_result
from ..crew.protocol import Outcome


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

    def claim(self, stem: str, source: Path, files: Iterable[Path]) -> None:
        """Notes whose name this is, and which files go with it, before they appear."""
        record = self._record(stem)
        if set(self.names(source)).isdisjoint(record.get("source", ())):
            if (result := self.folder / f"{stem}.obj").exists():
                raise InputError(f"{result} was written by another run meanwhile; run this command again")
            record = {}
        claimed = sorted({*record.get("claimed", ()), *map(self._relative, files)})
        self._save(stem, {"source": self.names(source), "claimed": claimed})

    def enter(self, stem: str, key: str, files: Iterable[Path], outcome: Outcome) -> None:
        hashes = {self._relative(path): content(path) for path in files}
        self._save(stem, {**self._record(stem), "key": key, "files": hashes, "outcome": outcome})

    def check_free(self, stem: str, files: Iterable[Path]) -> None:
        """Refuses to replace what was not written for this stem, such as landmarks placed by hand."""
        claimed = self._record(stem).get("claimed", ())
        for path in files:
            if path.exists() and path.parent != self.own and self._relative(path) not in claimed:
                raise InputError(
                    f"{path} is no earlier result and would be overwritten; choose another output"
                )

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
