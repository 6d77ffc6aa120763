"""`densecorr warp`."""

from argparse import Namespace
from collections import Counter
from pathlib import Path

from ...core.formats.obj import texture_files
from ...core.formats.report import write_table
from ..controls import HEAD, LANDMARK_FORMATS
from .batch import Batch, Row, Task
from .console import Console
from .marker_files import marker_file
from .outputs import distinct_stems, prepare

_FIRST_COLUMNS = ("target", "verdict", "reason", "notes", "file", "result")


def run(options: Namespace, console: Console) -> int:
    tasks = _tasks(options)
    report = options.output / "report.csv"
    model_file = None if options.model in (None, HEAD) else Path(options.model)
    inputs = [model_file, options.reference, options.markers, options.landmarks]
    inputs += [path for task in tasks for path in (task.target, task.markers)]
    outputs = [path for task in tasks for path in (task.result, task.measures, task.landmarks) if path]
    if options.texture is not None:
        outputs += [path for task in tasks for path in texture_files(task.result)]
    prepare([report, *outputs], filter(None, inputs))
    if options.morph:
        prepare([options.morph], filter(None, inputs))

    batch = Batch(options, console.progress)
    rows: dict[Task, Row] = {}
    try:
        for task, row in batch.fit_all(tasks):
            rows[task] = row
            console.say(f"[{len(rows)}/{len(tasks)}] {row['target']}: {row['verdict']}. {row['reason']}")
            if row.get("notes"):
                console.say(f"  {row['notes']}")
    finally:  # an interrupted batch still reports what it finished
        if finished := [rows[task] for task in tasks if task in rows]:
            columns = dict.fromkeys([*_FIRST_COLUMNS, *(column for row in finished for column in row)])
            write_table(report, list(columns), finished)
    if options.morph:
        _write_morph(options, batch, tasks, console)
    verdicts = Counter(row["verdict"] for row in rows.values())
    console.say(
        f"{verdicts['good']} good, {verdicts['check']} to check, {verdicts['failed']} failed: {report}"
    )
    return 1 if verdicts["failed"] else 0


def _write_morph(options: Namespace, batch: Batch, tasks: list[Task], console: Console) -> None:
    if not (morphs := [batch.morphs[task] for task in tasks if task in batch.morphs]):
        console.warn(f"Every target failed, so {options.morph} was not written")
        return
    from .morph_file import write  # late, since loading bpy takes a second

    for remark in write(options.morph, batch.reference, options.reference, morphs):
        console.say(remark)
    console.say(f"Wrote {options.morph}, with {len(morphs)} of {len(tasks)} targets as shape keys")


def _tasks(options: Namespace) -> list[Task]:
    suffix = LANDMARK_FORMATS[(options.landmark_format or "csv").upper()][0]
    return [
        Task(
            target,
            marker_file(options.target_markers, target),
            options.output / f"{stem}.obj",
            options.output / f"{stem}.vertices.csv" if options.per_vertex else None,
            options.output / f"{stem}.landmarks{suffix}"
            if options.landmarks or options.landmark_format
            else None,
        )
        for target, stem in zip(options.targets, distinct_stems(options.targets), strict=True)
    ]
