"""`densecorr fit`."""

from argparse import Namespace
from pathlib import Path

import numpy as np

from ...core import InputError
from ...core.formats.obj import ObjWriter
from ...core.formats.report import write_table
from ...core.morphable.fitting import ModelFit
from ...core.morphable.morphable import Morphable
from ..files.read import read_mesh
from ..inputs import model_path, named_model
from .console import Console
from .faces import face_columns
from .outputs import distinct_stems, prepare

_ENDINGS = ("model.obj", "completed.obj", "uncertainty.csv")


def run(options: Namespace, console: Console) -> int:
    morphable = Morphable(named_model(options.model), options.region)
    stems, report = distinct_stems(options.targets), options.output / "fits.csv"
    outputs = {stem: [options.output / f"{stem}.{ending}" for ending in _ENDINGS] for stem in stems}
    results = (path for paths in outputs.values() for path in paths)
    prepare([report, *results], [*options.targets, model_path(options.model)])
    rows: list[dict[str, str | float]] = []
    try:
        for target, stem in zip(options.targets, stems, strict=True):
            try:
                fit = morphable.fit(read_mesh(target), console.progress)
                _write(morphable, fit, options.caricature, *outputs[stem])
                row = _row(morphable, fit)
            except InputError as error:  # one bad scan must not cost the rest
                row = {"verdict": "failed", "reason": str(error)}
            rows.append({"target": stem, **row})
            console.say(f"[{len(rows)}/{len(stems)}] {stem}: {row['verdict']}. {row['reason']}")
    finally:
        if rows:
            write_table(report, list(dict.fromkeys(column for row in rows for column in row)), rows)
    console.say(f"Verdicts and weights: {report}")
    return int(any(row["verdict"] == "failed" for row in rows))


def _write(
    morphable: Morphable, fit: ModelFit, factor: float, alone: Path, completed: Path, table: Path
) -> None:
    writer, mesh = ObjWriter(fit.mesh), morphable.mesh(fit.face.caricature(factor))
    writer.write(fit.pose(mesh.vertices), alone, colours=mesh.colours)
    writer.write(fit.completed.vertices, completed, colours=fit.completed.colours)
    columns = ("vertex", "uncertainty", "unseen")
    values = zip(
        range(len(mesh.vertices)), fit.uncertainty.tolist(), (fit.warped.unseen * 1).tolist(), strict=True
    )
    write_table(table, columns, (dict(zip(columns, row, strict=True)) for row in values))


def _row(morphable: Morphable, fit: ModelFit) -> dict[str, str | float]:
    verdict = fit.warped.verdict
    return {
        "verdict": verdict.grade,
        "reason": verdict.reason,
        "notes": " ".join(fit.warped.notes),
        "coverage": verdict.measures["coverage"],
        "residual": fit.residual,
        "uncertainty": float(np.median(fit.uncertainty)),
        **face_columns(morphable.model, fit.face),
    }
