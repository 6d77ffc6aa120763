"""The one policy for outputs: a file is replaced only if it is our own, unchanged, or the user insists."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from ...core import InputError
from ...core.errors import listed
from ...core.formats.atomic import require_replaceable, scratch_in
from .ledger import FAILED, Ledger, holds_data, identity, numbered

FORCE, OVERWRITE = "add --force", "turn on Overwrite"  # how the user insists


def distinct_stems(paths: Sequence[Path]) -> list[str]:
    """Each path's stem, with -2, -3 and so on after repeats. Case is ignored, as some file systems do."""
    reserved = {path.stem.casefold() for path in paths}
    given: dict[str, str] = {}
    for path in paths:
        stem = path.stem
        if stem.casefold() in given:
            stem = next(name for name in numbered(path.stem) if name.casefold() not in reserved)
            reserved.add(stem.casefold())
        given[stem.casefold()] = stem
    return list(given.values())


class Output:
    """A file that may be written, with any others in its folder that go with it."""

    def __init__(self, paths: Sequence[Path], origin: str, refuse: Callable[[list[Path]], None]) -> None:
        self.path, self._paths, self._origin, self._refuse = paths[0], paths, origin, refuse
        self._ledger = Ledger(self.path.parent, "files")

    def foreign(self) -> list[Path]:
        """Those that hold anything but what we wrote, and with an origin, wrote from that."""
        ledger, name = self._ledger, self.path.name
        alike = not self._origin or ledger.record(name).get("source") == [self._origin]
        ours = set(ledger.claimed(name)).difference(ledger.edited(name)) if alike else set()
        return [path for path in self._paths if path not in ours and holds_data(path)]

    @contextmanager
    def writing(self) -> Iterator[Path]:
        self._refuse(self.foreign())  # again, as the user may have saved something there during the work
        with self._recorded(self._paths):
            yield self.path

    def withdraw(self) -> None:
        """There is nothing to write, so an earlier file must not pass for this run's."""
        if holds_data(self.path) and not self.foreign():
            with self._recorded([]):
                return

    def _recorded(self, paths: Sequence[Path]) -> AbstractContextManager[None]:
        # Names that differ only in case share a record, and must not push each other out.
        basis = "named" if paths and not self._origin else ""
        return self._ledger.writing(self.path.name, paths, basis, [self._origin])


class Outputs:
    """Every command and operator asks here before it works, so that little is refused once the work is done.

    Not even `force` lets an output be one of the `inputs`, read-only, or anything but a file.
    """

    def __init__(self, inputs: Iterable[Path | None] = (), force: bool = False, how: str = FORCE) -> None:
        self.inputs = [path for path in inputs if path]
        self._guarded, self._force, self._how = set(map(identity, self.inputs)) - {None}, force, how
        self._open: set[Path] = set()

    def named(self, path: Path, *suffixes: str) -> Output:
        """A file whose name the user gave. Without a check of its suffix, `-o *.ply` would replace a mesh."""
        if not path.name.lower().endswith(suffixes):
            raise InputError(f"{path}: this output needs a name that ends in {' or '.join(suffixes)}")
        return self.derived([path], "")

    def derived(self, paths: Sequence[Path], origin: str) -> Output:
        """Files whose names we made up. `origin` stands for their input: another's are not replaced."""
        output = Output(paths, origin, self._refuse)
        self._check(paths)
        self._refuse(output.foreign())
        self._open_folder(output.path.parent)
        return output

    def results(self, ledger: Ledger, files: Mapping[str, Sequence[Path]]) -> None:
        """A batch's files, by stem, whether they come to lie among the good or the failed."""
        foreign = []
        for stem, good in files.items():
            paths, claimed = (
                [*good, *(ledger.folder / FAILED / path.name for path in good)],
                ledger.claimed(stem),
            )
            self._check(paths, partial(ledger.edited, stem))
            foreign += [p for p in paths if p.parent != ledger.own and p not in claimed and holds_data(p)]
        self._refuse(foreign)
        self._open_folder(ledger.folder)

    def _check(self, paths: Iterable[Path], kept: Callable[[], list[Path]] = list) -> None:
        for path in paths:
            if identity(path) in self._guarded:
                raise InputError(f"{path} is an input and would be overwritten; choose another output")
            try:
                with _using(path.parent):
                    require_replaceable(path)
            except InputError:
                if path not in kept():
                    raise

    def _refuse(self, foreign: list[Path]) -> None:
        if foreign and not self._force:
            names = (
                f"{foreign[0]}, with {listed([p.name for p in foreign[1:]])}," if foreign[1:] else foreign[0]
            )
            raise InputError(
                f"{names} would be overwritten, but DenseCorr did not write it for this input, or it has "
                f"been changed since; choose another output, or {self._how}"
            )

    def _open_folder(self, folder: Path) -> None:
        if folder not in self._open:
            with _using(folder):
                folder.mkdir(parents=True, exist_ok=True)
                # On Windows, a TemporaryFile takes a refusal for a clash of names, and tries for hours.
                try:
                    (probe := scratch_in(folder)).touch(exist_ok=False)
                finally:
                    probe.unlink(missing_ok=True)
            self._open.add(folder)


@contextmanager
def _using(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{folder}: cannot be used as the output folder ({error.strerror})") from error
