"""What an output folder remembers of the files that we wrote there, so that no other file is ever lost."""

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import Any, TypeAlias

from ...core import InputError
from ...core.errors import listed
from ...core.formats.atomic import atomic, sweep

FAILED, STALE = "failed", "stale"  # the subfolders for what must not lie among the good results
_RECORDS = ".densecorr-batch"

Remembered: TypeAlias = dict[str, Any]  # what a finished run said of a result, as JSON holds it


def content(path: Path) -> str | None:
    """A hash of the file, if it can be read."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def holds_data(path: Path) -> bool:
    """An empty file, as a crash or `mktemp` leaves it, is nobody's work."""
    with suppress(OSError):
        return path.stat().st_size > 0
    return False


def identity(path: Path) -> tuple[int, int] | str | None:
    """The same for all names of one file: links, other letter case, other spellings of the path."""
    try:
        status = path.stat()
    except OSError:
        return None
    # Some network drives give every file the number 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(os.path.realpath(path))


def numbered(stem: str) -> Iterator[str]:
    return chain([stem], (f"{stem}-{number}" for number in count(2)))


def kept_note(kept: Sequence[Path]) -> list[str]:
    names = listed([path.name for path in kept], most=len(kept))
    return [f"Kept, as changed since it was written: {names}. Delete it to get a new one."] if kept else []


class Ledger:
    """A record for each result, by its stem.

    A file is claimed before it is written, and gets its hash after. So one that is claimed is ours, unless
    it has a hash that it no longer matches: then the user has edited it, and it is never touched again.
    """

    def __init__(self, folder: Path, kind: str = "", inputs: Iterable[Path | None] = ()) -> None:
        """Each `kind` of result has its own records. The `inputs` of this run stay where they are."""
        self.folder, self.kind, self.own = folder, kind, folder / _RECORDS / kind
        self._inputs = [path for path in inputs if path]

    def file(self, stem: str, suffix: str) -> Path:
        name = os.fsencode(stem.casefold())
        fits = len(name + os.fsencode(suffix)) < 255
        return self.own / f"{stem.casefold() if fits else hashlib.sha256(name).hexdigest()}{suffix}"

    def folder_for(self, verdict: str) -> Path:
        return self.folder / FAILED if verdict == "failed" else self.folder

    def name_of(self, path: Path) -> str:
        """From the folder, so that it still holds when the folder is moved."""
        try:
            return Path(os.path.relpath(path, self.folder)).as_posix()
        except ValueError:  # on another drive
            return os.path.realpath(path)

    def names(self, source: Path) -> list[str]:
        """Two paths, so that one still holds if the results are moved, alone or with the scans."""
        real = os.path.realpath(source)
        with suppress(ValueError):
            return [real, os.path.relpath(real, os.path.realpath(self.folder))]
        return [real]

    def records(self) -> Iterator[tuple[str, dict[str, Any]]]:
        return ((path.stem, self.record(path.stem)) for path in sorted(self.own.glob("*.json")))

    def record(self, stem: str) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            record = json.loads(self.file(stem, ".json").read_bytes())
            if isinstance(record, dict):
                return record
        return {}

    def claimed(self, stem: str) -> list[Path]:
        return [self.folder / name for name in self.record(stem).get("claimed", ())]

    def edited(self, stem: str) -> list[Path]:
        hashes = {self.folder / name: written for name, written in self.record(stem).get("files", {}).items()}
        public = (path for path in hashes if path.parent != self.own and holds_data(path))
        return [path for path in public if content(path) != hashes[path]]

    def finished(self, stem: str, key: str) -> Remembered | None:
        """The outcome, if it came from inputs with this key and its files are all there."""
        record = self.record(stem)
        whole = record.get("key") == key and all(holds_data(self.folder / name) for name in record["files"])
        return record["outcome"] if whole else None

    def enter(self, stem: str, key: str, outcome: Remembered, files: Iterable[Path] = ()) -> None:
        """The last step of a result. It stands or falls with `files`, or else with those of its own."""
        record = self.record(stem)
        hashes = {self.name_of(path): content(path) for path in files} or record.get("files", {})
        self._save(stem, {**record, "key": key, "files": hashes, "outcome": outcome})

    @contextmanager
    def replacing(
        self, stem: str, source: Path, files: Collection[Path], basis: str = ""
    ) -> Iterator[list[Path]]:
        """For a block that writes a source's files. It is given those that it must leave, as edited."""
        if not self._is_of(stem, source):
            if taken := list(filter(holds_data, self.claimed(stem))):
                raise InputError(f"{taken[0]} was written by another run meanwhile; run this command again")
            self._save(stem, {})
        kept = self.edited(stem)
        with self.writing(stem, [path for path in files if path not in kept], basis, self.names(source)):
            yield kept

    @contextmanager
    def writing(self, stem: str, files: Collection[Path], basis: str, source: list[str]) -> Iterator[None]:
        """The stem's other files are set aside, unless they stem from the same `basis`, as from one fit."""
        before, names = self.record(stem), {self.name_of(path): path for path in files}
        hashes = {name: written for name, written in before.get("files", {}).items() if name not in names}
        claimed = sorted({*before.get("claimed", ()), *names})
        self._save(stem, record := {"source": source, "claimed": claimed, "files": hashes})
        if not basis or basis != before.get("basis"):
            self._set_aside(stem, [self.folder / name for name in claimed if name not in names])
        try:
            yield
        finally:  # also if it is interrupted, so that later edits are noticed
            hashes |= {name: content(path) for name, path in names.items()}
            there = [name for name in claimed if holds_data(self.folder / name)]
            hashes = {name: hashes[name] for name in there if name in hashes}
            self._save(stem, record | {"claimed": there, "files": hashes, "basis": basis})

    def withdraw(self, stem: str, source: Path) -> list[str]:
        """For a source that gives no result now. Returns notes on what became of its earlier files."""
        if not self._is_of(stem, source):
            return []
        before = [path for path in self.claimed(stem) if path.parent == self.folder and holds_data(path)]
        with self.replacing(stem, source, []) as kept:
            moved = not all(map(holds_data, before))
        return [*([f"Its earlier results were moved to {STALE}/."] if moved else []), *kept_note(kept)]

    def sweep(self) -> None:
        sweep(self.folder, self.folder / FAILED, self.own)

    def _is_of(self, stem: str, source: Path) -> bool:
        return not set(self.names(source)).isdisjoint(self.record(stem).get("source", ()))

    def _set_aside(self, stem: str, paths: list[Path]) -> None:
        """Good results are moved, not deleted, since the cause may be a slip or a drive that is away."""
        if not (paths := [path for path in paths if holds_data(path)]):
            return
        spared = set(map(identity, (*self._inputs, *self.edited(stem))))
        for path in (path for path in paths if identity(path) not in spared):
            try:
                if path.parent == self.folder:
                    (self.folder / STALE).mkdir(exist_ok=True)
                    places = (self.folder / STALE / f"{name}{path.suffix}" for name in numbered(path.stem))
                    path.rename(next(place for place in places if not os.path.lexists(place)))
                elif path.parent in (self.own, self.folder / FAILED):
                    path.unlink()
            except OSError as error:
                raise InputError(f"{path}: is out of date, but cannot be moved ({error.strerror})") from error
        with suppress(OSError):  # unless it holds others
            (self.folder / FAILED).rmdir()

    def _save(self, stem: str, record: dict[str, Any]) -> None:
        with atomic(self.file(stem, ".json")) as scratch:
            scratch.write_text(json.dumps(record), "ascii")
