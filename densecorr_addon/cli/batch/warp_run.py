"""`warp` as the parent runs it: from the words on the command line to the reports."""

from argparse import Namespace
from collections import Counter
from contextlib import closing
from pathlib import Path

from ....core.formats.atomic import sweep
from ...controls import HEAD
from ..console import Console
from ..crew.protocol import Outcome, Team
from ..outputs import prepare
from .ledger import Ledger
from .morphs import Morph
from .naming import result_stems
from .reports import report_files, row_of, settings_of, write_reports
from .subjects import marker_files
from .targets import find_targets
from .warp_files import Outputs, model_and_reference, model_name


def warp_all(options: Namespace, team: Team, console: Console) -> int:
    ledger = Ledger(options.output)
    targets = find_targets(options.targets, ledger, console)
    stems = _reserve(options, targets, ledger)
    tasks = [{"target": target, "stem": stem} for target, stem in zip(targets, stems, strict=True)]
    outcomes: dict[int, Outcome] = {}
    verdicts = Counter[object]()
    try:
        with closing(team):
            for index, outcome in team.run(tasks):
                outcomes[index], row = outcome, row_of(targets[index], outcome)
                verdicts[row["verdict"]] += 1
                name = row["target"] if "failure" in outcome else stems[index]
                line = f"[{len(outcomes)}/{len(tasks)}] {name}: {row['verdict']}. {row['reason']}"
                console.say(line + " (unchanged, skipped)" * ("skipped" in outcome))
                if row.get("notes"):
                    console.say(f"  {row['notes']}")
    finally:  # an interrupted batch still reports what it finished
        if finished := [(targets[index], outcomes[index]) for index in sorted(outcomes)]:
            facts = settings_of(Namespace(**{**vars(options), "model": model_name(options)}))
            if len(finished) < len(tasks):
                facts["Interrupted"] = f"after {len(finished)} of {len(tasks)} targets"
            write_reports(options.output, "Warp report", facts, finished)
        ledger.sweep()
    if options.morph:
        usable = [row_of(*each)["verdict"] != "failed" for each in finished]
        _write_morph(options, [s for s, use in zip(stems, usable, strict=True) if use], len(stems), console)
    counts = f"{verdicts['good']} good, {verdicts['check']} to check, {verdicts['failed']} failed"
    console.say(f"{counts}: {' and '.join(map(str, report_files(options.output)))}")
    return 1 if verdicts["failed"] else 0


def _reserve(options: Namespace, targets: list[Path], ledger: Ledger) -> list[str]:
    """The results' stems, once it is certain that they can be written and replace no input."""
    meshes = [*targets, *filter(None, [options.reference])]
    model = None if options.model in (None, HEAD) else Path(options.model)
    inputs = [*meshes, *filter(None, [model, options.markers, options.landmarks])]
    inputs += marker_files(options.target_markers, meshes)
    stems = result_stems(ledger, targets, inputs)
    outputs = [path for stem in stems for path in Outputs.of(options, stem) if path]
    prepare([*report_files(options.output), *outputs], inputs)
    for stem in stems:
        ledger.check_free(stem, filter(None, Outputs.of(options, stem)))
    if options.morph:
        prepare([options.morph], inputs)
    return stems


def _write_morph(options: Namespace, stems: list[str], targets: int, console: Console) -> None:
    if not stems:
        console.warn(f"Every target failed, so {options.morph} was not written")
        return
    from ..morph_file import write  # late, since loading bpy takes a second

    ledger = Ledger(options.output)
    morphs = [Morph.load(stem, ledger.file(stem, ".npz")) for stem in stems]
    for remark in write(options.morph, model_and_reference(options)[1], options.reference, morphs):
        console.say(remark)
    ledger.note_scene(options.morph)
    sweep(options.morph.parent)
    console.say(f"Wrote {options.morph}, with {len(morphs)} of {targets} targets as shape keys")
