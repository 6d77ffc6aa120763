"""`bootstrap` as the parent runs it. Workers read the scans and make the first fits."""

import shutil
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ....core import InputError, save_model
from ....core.arrays import within
from ....core.bootstrapping.bootstrap import ROUNDS, Bootstrap, check_count, from_first_fits
from ....core.bootstrapping.choice import choose_reference
from ....core.bootstrapping.job import labelled
from ....core.formats.labels import read_labels
from ....core.jobs import Subject
from ....core.lazy import Lazy
from ....core.model.template import check_reference
from ....core.morphable.labels import checked_table
from ....core.threads import at_most
from ....core.worker.messages import digest
from ...inputs import solver_settings
from ..console import Console
from ..crew.protocol import Outcome, Team
from . import version
from .bootstrap_files import reference_marks, reserve, write_fits
from .bootstrap_job import store, stored, work_folder
from .ledger import Ledger, content
from .subjects import read_subject
from .targets import find_targets


def bootstrap_all(options: Namespace, team: Team, console: Console) -> int:
    ledger, name = Ledger(options.output.parent), options.output.name
    scans = find_targets(options.targets, Ledger(options.fits) if options.fits else ledger, console)
    fits = reserve(options, scans)
    check_count(len(scans))
    labels = read_labels(options.labels) if options.labels else {}
    for note in checked_table(labels, [path.name for path in scans])[1] if options.labels else ():
        console.warn(note)
    base = options.reference and read_subject(
        options.reference, reference_marks(options), options.exclude, True
    )
    if base:
        check_reference(base.mesh)
    settings, rounds = solver_settings(vars(options)), options.rounds or ROUNDS
    wishes = (
        version(),
        base,
        settings,
        rounds,
        options.labels and content(options.labels),
        list(map(str, fits)),
    )

    def key(outcomes: list[Outcome]) -> str:
        return digest((wishes, [outcome.get("key") for outcome in outcomes])).hex()

    if ledger.knows(name) and (ending := ledger.finished(name, key(_each(scans, team, console)))):
        console.say("Nothing has changed since the last run, so it was skipped")
    else:
        with _kept_if_interrupted(work_folder(options.output)) as work, at_most(options.jobs):
            base = base or _chosen(scans, team, work, console)
            reference = work / digest((version(), base, settings, bool(fits))).hex()[:16]
            store(reference, base)
            with closing(team):
                firsts = _each(scans, team, console, reference=reference)
            specimens = []
            for first in firsts:
                fitted = (InputError(first["failure"]), ()) if "failure" in first else stored(first["file"])
                specimens.append(fitted[0])
                first["pictures"] = fitted[1]
            found = from_first_fits(base, specimens, settings, rounds, console.progress)
            model, notes = labelled(found, labels)
            save_model(model, options.output)
            written = write_fits(options, found, scans, fits, firsts) if fits else []
            ending = _ending(found, scans, notes, options.output)
            ledger.enter(name, key(firsts), [options.output, *written], ending)
    ledger.sweep()
    for line in ending["lines"]:
        console.say(line)
    return int(ending["failed"])


def _each(scans: list[Path], team: Team, console: Console, **wish: Path) -> list[Outcome]:
    outcomes: dict[int, Outcome] = {}
    for index, outcome in team.run([{"target": scan, **wish} for scan in scans]):
        outcomes[index] = outcome
        console.progress("Warping" if wish else "Reading", 0.05 + 0.15 * len(outcomes) / len(scans))
    if skipped := sum("skipped" in outcome for outcome in outcomes.values()):
        console.warn(f"The first fits of {skipped} scans were kept from an interrupted run")
    return [outcomes[index] for index in range(len(scans))]


def _chosen(scans: list[Path], team: Team, work: Path, console: Console) -> Subject:
    def read(index: int) -> Subject:
        ((_, outcome),) = team.run([{"target": scans[index], "copy": work / "copy"}])
        if "failure" in outcome:
            raise InputError(outcome["failure"])
        subject: Subject = stored(outcome["file"])
        return subject

    return choose_reference(Lazy(len(scans), read), within(console.progress, 0, 0.05))


@contextmanager
def _kept_if_interrupted(work: Path) -> Iterator[Path]:
    try:
        yield work
    except InputError:
        shutil.rmtree(work, ignore_errors=True)
        with suppress(OSError):  # unless it holds the records of other runs
            work.parent.rmdir()
        raise
    shutil.rmtree(work, ignore_errors=True)


def _ending(found: Bootstrap, scans: list[Path], notes: list[str], output: Path) -> Outcome:
    """What the command prints at its end, and whether a scan failed."""
    judged = list(zip(scans, found.scans, strict=True))
    slid = ", ".join(f"{share:.2%}" for share in found.sliding)
    lines = [
        *(f"Left out {path.name}: {s.verdict}. {s.reason}" for path, s in judged if s.verdict != "good"),
        *notes,
        *(f"{path.name}: {note}" for path, scan in judged for note in scan.notes),
        f"Sliding in each round, as a share of the diameter: {slid}" + "; not settled" * (not found.settled),
        f"Learned from {found.model.members} of {len(scans)} scans, on {found.reference}: {output}",
    ]
    return {"lines": lines, "failed": any(scan.verdict == "failed" for scan in found.scans)}
