"""`densecorr bootstrap`. Workers read the scans and make the first fits, and the rounds run here."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from ...core import InputError, Solver, Subject, save_model
from ...core.bootstrapping.bootstrap import ROUNDS, Bootstrap, check_count, first_solver, from_first_fits
from ...core.bootstrapping.choice import choose_reference
from ...core.bootstrapping.group import Specimen
from ...core.formats.mesh_file import stated_space
from ...core.formats.messages import digest, store, stored
from ...core.formats.obj import ObjWriter
from ...core.jobs import Target
from ...core.lazy import Lazy
from ...core.model.template import check_reference
from ...core.progress import Progress, silent, within
from ...core.threads import at_most
from ...core.views.report import Entry, Photographer
from .. import version
from ..controls import MODEL_SUFFIX
from ..files.batch import find_scans, result_stems
from ..files.inputs import marker_file, marker_files
from ..files.ledger import Ledger, Remembered, content, kept_note
from ..files.outputs import Outputs
from ..files.read import read_subject
from ..runtime.pool import FileTask, Job, Pool
from ..runtime.steps import Call, Steps
from .arguments import BootstrapCommand
from .console import Console
from .models import labels_in
from .report import Report


@dataclass(frozen=True)
class Read:
    """What a worker says of one scan. Meshes and fits travel as files of the work folder."""

    key: str  # of its contents
    file: Path | None = None  # of its first fit, with pictures
    failure: str = ""
    kept: bool = False  # the fit was there from an interrupted run


class FirstFitter:
    """A worker's part. The reference is not known at first, since it may be one of the scans."""

    def __init__(self, command: BootstrapCommand) -> None:
        self._command = command
        self._tools: tuple[Subject, Solver, Photographer] | None = None

    def read(self, source: Path, copy: Path | None, progress: Progress = silent) -> Read:
        subject = self._subject(source)
        if copy:
            store(copy, subject)
        return Read(digest(subject).hex())

    def fit(self, source: Path, reference: Path, progress: Progress = silent) -> Steps[Read]:
        key = digest(subject := self._subject(source)).hex()
        if stored(file := reference.with_suffix(f".{key}")):
            return Read(key, file, kept=True)
        yield None
        try:
            base, solver, photographer = self._tools = self._tools or self._tools_for(stored(reference))
            fit = (target := Target.of(base, subject)).fitted_by(solver)
        except InputError as error:
            return Read(key, failure=str(error))
        yield None
        pictures = photographer.pictures(target.scan, fit) if self._command.fits else []
        store(file, (Specimen.of(target, fit), pictures))
        return Read(key, file)

    def _subject(self, source: Path) -> Subject:
        marks = marker_file(self._command.target_markers, source)
        return read_subject(source, marks, self._command.target_exclude)

    def _tools_for(self, base: Subject) -> tuple[Subject, Solver, Photographer]:
        return base, first_solver(base, self._command.settings), Photographer(base.mesh)


def run(command: BootstrapCommand, console: Console, pool: Pool) -> int:
    ledger, name = Ledger(command.output.parent), command.output.name
    scans = find_scans(command.targets, Ledger(command.fits) if command.fits else ledger, console.warn)
    marks = _reference_marks(command)
    outputs = Outputs(_inputs(command, scans, marks), command.force)
    model_file = outputs.named(command.output, MODEL_SUFFIX)
    fits = Fits(command.fits, outputs, scans) if command.fits else None
    check_count(len(scans))
    labels = labels_in(command.labels, scans, console)
    base = read_subject(command.reference, marks, command.exclude, True) if command.reference else None
    if base:
        check_reference(base.mesh)
    settings, rounds, job = command.settings, command.rounds or ROUNDS, Job(Call(FirstFitter, (command,)))
    wanted = (
        version(),
        base,
        settings,
        rounds,
        command.labels and content(command.labels),
        fits and fits.paths,
    )

    def on_workers(
        sources: list[Path], step: str, method: Callable[..., object], file: Path | None
    ) -> list[Read]:
        reads = {}
        for index, read in pool.run(job, [FileTask(each, Call(method, (each, file))) for each in sources]):
            reads[index] = Read("", failure=str(read)) if isinstance(read, InputError) else read
            if step:
                console.progress(step, 0.05 + 0.15 * len(reads) / len(sources))
        return [reads[index] for index in range(len(sources))]

    def key(reads: list[Read]) -> str:
        return digest((wanted, [read.key for read in reads])).hex()

    def candidate(index: int) -> Subject:
        if failure := on_workers([scans[index]], "", FirstFitter.read, work / "copy")[0].failure:
            raise InputError(failure)
        return cast(Subject, stored(work / "copy"))

    work = ledger.file(name, ".work")
    may_be_done = ledger.record(name) and command.output not in ledger.edited(name)
    if may_be_done and (
        ending := ledger.finished(name, key(on_workers(scans, "Reading", FirstFitter.read, None)))
    ):
        console.say("Nothing has changed since the last run, so it was skipped")
    else:
        with _kept_if_interrupted(work), at_most(command.jobs):
            base = base or choose_reference(Lazy(len(scans), candidate), within(console.progress, 0, 0.05))
            store(reference := work / digest((version(), base, settings, bool(fits))).hex()[:16], base)
            with closing(pool):
                reads = on_workers(scans, "Warping", FirstFitter.fit, reference)
            if kept := sum(read.kept for read in reads):
                console.warn(f"The first fits of {kept} scans were kept from an interrupted run")
            firsts = [stored(read.file) if read.file else (InputError(read.failure), ()) for read in reads]
            specimens, pictures = zip(*firsts, strict=True)
            found = from_first_fits(base, specimens, settings, rounds, labels, console.progress)
            with model_file.writing() as path:
                save_model(found.model, path)
            written = fits.write(command, found, pictures) if fits else []
            ending = _ending(found, scans, command.output)
            ledger.enter(name, key(reads), ending, [command.output, *written])
    ledger.sweep()
    for line in (*kept_note(fits.edited() if fits else []), *ending["lines"]):
        console.say(line)
    return int(ending["failed"])


def _reference_marks(command: BootstrapCommand) -> Path | None:
    pattern, reference = command.target_markers, command.reference
    marks = command.markers or (marker_file(pattern, reference) if reference else None)
    if pattern and reference and not marks:
        raise InputError(f"{reference} has no markers to pair with the scans'; give --markers")
    return marks


def _inputs(command: BootstrapCommand, scans: list[Path], reference_marks: Path | None) -> list[Path | None]:
    marks = list(marker_files(command.target_markers, scans))
    if command.target_markers and not marks:
        raise InputError("No landmark file has the name of a scan")
    return [*scans, *marks, reference_marks, command.reference, command.labels]


@contextmanager
def _kept_if_interrupted(work: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        shutil.rmtree(work, ignore_errors=True)
        with suppress(OSError):  # unless it holds the records of other runs
            work.parent.rmdir()
        raise
    shutil.rmtree(work, ignore_errors=True)


class Fits:
    """The folder of `--fits`, once it is certain that it can be written."""

    def __init__(self, folder: Path, outputs: Outputs, scans: list[Path]) -> None:
        self._ledger, self._scans = Ledger(folder, inputs=outputs.inputs), scans
        stems = result_stems(self._ledger, scans, outputs.inputs)
        self.paths = [folder / f"{stem}.obj" for stem in stems]
        outputs.results(self._ledger, {path.stem: [path] for path in self.paths})
        self._report = Report(outputs, self._ledger, scans, stems, paged=True)

    def edited(self) -> list[Path]:
        return [edited for path in self.paths for edited in self._ledger.edited(path.stem)]

    def write(
        self, command: BootstrapCommand, found: Bootstrap, pictures: Sequence[Sequence[str]]
    ) -> list[Path]:
        """Returns the files that now lie there."""
        writer, members, written = ObjWriter(found.model.mesh), iter(found.members), []
        for index, (source, path, scan) in enumerate(zip(self._scans, self.paths, found.scans, strict=True)):
            entry = Entry(scan.verdict, scan.reason, " ".join(scan.notes), severity=scan.severity)
            if scan.verdict == "good":
                member, entry, space = next(members), replace(entry, result=path.name), stated_space(source)
                with self._ledger.replacing(path.stem, source, [path]) as kept:
                    writer.write(member.vertices, path, colours=member.colours, space=space, kept=kept)
                self._ledger.enter(path.stem, "", vars(entry))
                written.append(path)
            self._report.add(index, replace(entry, pictures=pictures[index]))
        facts = {"Reference": found.reference, "Pictures": "Of each scan's first fit"}
        self._report.write("Bootstrap report", command, facts)
        self._ledger.sweep()
        return [*written, *self._report.files]


def _ending(found: Bootstrap, scans: list[Path], output: Path) -> Remembered:
    """What the command prints at its end, and whether a scan failed."""
    names, slid = [path.name for path in scans], ", ".join(f"{share:.2%}" for share in found.sliding)
    slid += "" if found.settled else "; not settled"
    lines = [
        *found.remarks(names),
        *(f"{name}: {note}" for name, scan in zip(names, found.scans, strict=True) for note in scan.notes),
        f"Sliding in each round, as a share of the diameter: {slid}",
        f"Learned from {found.model.members} of {len(scans)} scans, on {found.reference}: {output}",
    ]
    return {"lines": lines, "failed": any(scan.verdict == "failed" for scan in found.scans)}
