"""The files that `bootstrap` reads and writes."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from ....core import InputError
from ....core.bootstrapping.bootstrap import Bootstrap
from ....core.formats.obj import ObjWriter
from ..crew.protocol import Outcome
from ..marker_files import marker_file
from ..outputs import prepare
from .ledger import Ledger
from .naming import result_stems
from .reports import report_files, settings_of, write_reports
from .subjects import marker_files


def reference_marks(options: Namespace) -> Path | None:
    pattern, reference = options.target_markers, options.reference
    marks: Path | None = options.markers or (reference and marker_file(pattern, reference))
    if pattern and reference and not marks:
        raise InputError(f"{reference} has no markers to pair with the scans'; give --markers")
    return marks


def reserve(options: Namespace, scans: list[Path]) -> list[Path]:
    """The files of `--fits`, once it is certain that all outputs can be written and replace no input."""
    marks = list(marker_files(options.target_markers, scans))
    if options.target_markers and not marks:
        raise InputError("No landmark file has the name of a scan")
    inputs = [*scans, *marks, *filter(None, (reference_marks(options), options.reference, options.labels))]
    prepare([options.output], inputs)
    if not options.fits:
        return []
    fits = [options.fits / f"{stem}.obj" for stem in result_stems(Ledger(options.fits), scans, inputs)]
    prepare([*report_files(options.fits), *fits], inputs)
    return fits


def write_fits(
    options: Namespace, found: Bootstrap, scans: list[Path], fits: list[Path], firsts: Sequence[Outcome]
) -> list[Path]:
    """Returns the files that were written."""
    writer, members, ledger = ObjWriter(found.model.mesh), iter(found.members), Ledger(options.fits)
    finished, written = [], list(report_files(options.fits))
    for path, fit, scan, first in zip(scans, fits, found.scans, firsts, strict=True):
        if good := scan.verdict == "good":
            member = next(members)
            ledger.claim(fit.stem, path, [fit])
            writer.write(member.vertices, fit, colours=member.colours)
            written.append(fit)
        row = {"verdict": scan.verdict, "reason": scan.reason, "notes": " ".join(scan.notes)}
        shown = {"pictures": first.get("pictures", ()), "severity": scan.severity}
        finished.append((path, {"row": {**row, "result": fit.name * good}, **shown}))
    facts = {**settings_of(options), "Reference": found.reference, "Pictures": "Of each scan's first fit"}
    write_reports(options.fits, "Bootstrap report", facts, finished)
    ledger.sweep()
    return written
