"""`densecorr bootstrap`."""

from argparse import Namespace
from pathlib import Path

from ...core import InputError, save_model
from ...core.bootstrapping.bootstrap import ROUNDS, Bootstrap, bootstrap
from ...core.bootstrapping.job import labelled
from ...core.formats.labels import read_labels
from ...core.formats.landmarks import read_landmarks
from ...core.formats.obj import ObjWriter
from ...core.formats.report import write_table
from ...core.jobs import Subject
from ...core.lazy import Lazy
from ...core.morphable.labels import checked_table
from ..files.read import mesh_files, read_mesh
from ..inputs import group_weights, solver_settings
from .console import Console
from .marker_files import marker_file
from .outputs import distinct_stems, prepare

_COLUMNS = ("target", "verdict", "reason", "notes", "file", "result")


def run(options: Namespace, console: Console) -> int:
    paths = mesh_files(options.scans)
    marks = [marker_file(options.target_markers, path) for path in paths]
    if options.target_markers and not any(marks):
        raise InputError(f"{options.scans}: no landmark file has the name of a scan")
    own_marks = options.markers or (
        options.reference and marker_file(options.target_markers, options.reference)
    )
    if options.target_markers and options.reference and not own_marks:
        raise InputError(f"{options.reference} has no markers to pair with the scans'; give --markers")
    inputs = [path for path in (*paths, *marks, own_marks, options.reference, options.labels) if path]
    prepare([options.output], inputs)
    fits = [options.fits / f"{stem}.obj" for stem in distinct_stems(paths)] if options.fits else []
    if fits:
        prepare([options.fits / "report.csv", *fits], inputs)
    labels = read_labels(options.labels) if options.labels else {}
    for note in checked_table(labels, [path.name for path in paths])[1] if options.labels else ():
        console.warn(note)

    reference = options.reference and _subject(
        options.reference, own_marks, options.exclude, as_reference=True
    )
    scans = Lazy(len(paths), lambda index: _subject(paths[index], marks[index], options.target_exclude))
    settings, rounds = solver_settings(vars(options)), options.rounds or ROUNDS
    found = bootstrap(scans, reference, settings, rounds=rounds, progress=console.progress)
    model, notes = labelled(found, labels)
    save_model(model, options.output)
    if fits:
        _write_fits(found, paths, fits)

    for path, scan in zip(paths, found.scans, strict=True):
        if scan.verdict != "good":
            console.say(f"Left out {path.name}: {scan.verdict}. {scan.reason}")
        notes += [f"{path.name}: {note}" for note in scan.notes]
    for note in notes:
        console.say(note)
    slid = ", ".join(f"{share:.2%}" for share in found.sliding)
    console.say(
        f"Sliding in each round, as a share of the diameter: {slid}" + "; not settled" * (not found.settled)
    )
    console.say(f"Learned from {model.members} of {len(paths)} scans, on {found.reference}: {options.output}")
    return int(any(scan.verdict == "failed" for scan in found.scans))


def _subject(path: Path, marks: Path | None, exclude: list[str], as_reference: bool = False) -> Subject:
    mesh = read_mesh(path, groups=as_reference or bool(exclude), as_reference=as_reference)
    return Subject(mesh, read_landmarks(marks, mesh) if marks else None, group_weights(mesh, exclude))


def _write_fits(found: Bootstrap, paths: list[Path], fits: list[Path]) -> None:
    writer, members, rows = ObjWriter(found.model.mesh), iter(found.members), []
    for path, fit, scan in zip(paths, fits, found.scans, strict=True):
        if good := scan.verdict == "good":
            member = next(members)
            writer.write(member.vertices, fit, colours=member.colours)
        cells = path.stem, scan.verdict, scan.reason, " ".join(scan.notes), str(path), fit.name * good
        rows.append(dict(zip(_COLUMNS, cells, strict=True)))
    write_table(fits[0].with_name("report.csv"), _COLUMNS, rows)
