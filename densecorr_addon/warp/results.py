"""The results of warps: kept in the scene, checked against its meshes, and written as landmarks."""

import hashlib
import io
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core import InputError, Landmarks, Verdict, write_landmarks
from ...core.arrays import Floats, mean_by
from ...core.geometry.mesh import moved
from ...core.transfer.landmarks import landmarks_on_fit
from ...core.warp.fit import MEASURES
from ..files.ledger import numbered
from ..files.outputs import OVERWRITE, Output, Outputs, distinct_stems
from ..markers.objects import subject
from ..runtime.steps import Steps, part, remote
from ..scene.read import GEOMETRY_TYPES, displayed_positions, in_scene, rest_geometry, world_matrix
from .properties import StoredResult, WarpSettings

_RUNS, _ROUNDING = 1024, 2e-6  # of an outline; of its largest coordinate


@dataclass(frozen=True, eq=False)
class Outcome:
    """A result, checked against the meshes as they are now."""

    reference: bpy.types.Object
    target: bpy.types.Object | None  # None once it is deleted
    name: str
    verdict: str
    offsets: Floats  # (n, 3) from the reference's basis to the fitted shape, in its own coordinates
    on_target: Floats  # (n, 3) in world space, on the target where it stands now
    matrix: Floats  # the target's, or the one that it had
    measures: dict[str, Floats]  # (n,) each
    expression: Mapping[str, float]
    neutral: Floats  # (n, 3) `offsets` without that
    neutral_on_target: Floats

    def without_expression(self) -> "Outcome":
        return replace(self, offsets=self.neutral, on_target=self.neutral_on_target, expression={})


class NewResult(NamedTuple):
    """A fit on its way into the scene. One that was refused has no arrays."""

    name: str
    target: bpy.types.Object
    verdict: Verdict
    notes: Sequence[str] = ()
    arrays: bytes = b""
    target_digest: str = ""
    expression: Mapping[str, float] = {}


def packed(
    offsets: Floats, placed: Floats, matrix: Floats, shown: Floats, measures: Mapping[str, Floats]
) -> bytes:
    """`offsets` as in Outcome, vertices `placed` in the target's coordinates, its `matrix` and outline.

    With the `measures` come both again, as "neutral" and "neutral_placed", if the fit has an expression.
    """
    arrays: dict[str, Any] = {"offsets": offsets, "placed": placed, "shown": shown, **measures}
    np.savez(content := io.BytesIO(), matrix=matrix, **{k: v.astype(np.float32) for k, v in arrays.items()})
    return content.getvalue()


def store(
    settings: WarpSettings,
    reference: bpy.types.Object,
    found: Sequence[NewResult],
    made_by: Mapping[str, str],
) -> None:
    """The worst comes first. A result replaces only that of the same two objects.

    `made_by` has the properties that these results share.
    """
    results, batch = settings.results, 1 + max((result.batch for result in settings.results), default=0)
    for new in found:
        for index, old in reversed(list(enumerate(results))):
            if (old.reference, old.target) == (reference, new.target):
                batch = old.batch if len(found) == 1 else batch
                results.remove(index)
        if namesake := results.get(new.name):  # scripts look for the latest under its target's name
            other = f"{new.name} ({namesake.reference.name})" if namesake.reference else new.name
            namesake.name = next(name for name in numbered(other) if name not in results)
        result = results.add()
        result.name, result.notes, result.arrays = new.name, "\n".join(new.notes), new.arrays
        result.reference, result.batch = reference, batch
        for name, value in made_by.items():
            setattr(result, name, value)
        result.target, result.target_digest = new.target, new.target_digest
        result.verdict, result.reason = new.verdict.grade, new.verdict.reason
        result.severity, result.expression = new.verdict.severity, json.dumps(new.expression)
        result.place = new.verdict.place.vertex if new.verdict.place else -1
        results.move(len(results) - 1, sum(other.severity >= result.severity for other in results) - 1)
    settings.active_result = min(results.find(new.name) for new in found)


def outcome(result: StoredResult) -> Outcome:
    if not result.arrays:
        raise InputError(f"'{result.name}' could not be fitted. {result.reason}")
    if not in_scene(result.reference):
        raise InputError("The reference has been deleted since the warp")
    target = result.target if in_scene(result.target) else None
    for obj, then in ((result.reference, result.reference_digest), (target, result.target_digest)):
        if obj and digest(obj) != then:
            raise InputError(f"'{obj.name}' has been edited since the warp; warp again")
    arrays = np.load(io.BytesIO(result.arrays))
    if target and "shown" in arrays and not _alike(outline(target), arrays["shown"]):
        raise InputError(
            f"A shape key, modifier or pose has changed '{target.name}' since the warp; warp again"
        )
    matrix = world_matrix(target) if target else arrays["matrix"]
    measures = {name: arrays[name] for name in MEASURES if name in arrays}
    offsets, placed = arrays["offsets"], moved(arrays["placed"], matrix)
    neutral = (
        (arrays["neutral"], moved(arrays["neutral_placed"], matrix))
        if "neutral" in arrays
        else (offsets, placed)
    )
    moving = json.loads(result.expression or "{}"), *neutral
    return Outcome(
        result.reference, target, result.name, result.verdict, offsets, placed, matrix, measures, *moving
    )


def outline(obj: bpy.types.Object) -> Floats:
    """Means of runs of the displayed vertices. Unlike a hash, they bear another machine's rounding."""
    points = displayed_positions(obj)
    runs = min(len(points), _RUNS)
    return mean_by(np.arange(len(points)) * runs // max(len(points), 1), points, runs)


def _alike(now: Floats, then: Floats) -> bool:
    tolerance = _ROUNDING * np.abs(np.nan_to_num(then)).max(initial=0)
    return now.shape == then.shape and np.allclose(now, then, 0, tolerance, equal_nan=True)


def digest(obj: bpy.types.Object) -> str:
    return hashlib.sha256(rest_geometry(obj)).hexdigest() if obj.type in GEOMETRY_TYPES else ""


def export_landmarks(
    settings: WarpSettings,
    targets: Sequence[str],
    failed: Sequence[str],
    folder: Path,
    suffix: str,
    overwrite: bool,
) -> Steps[list[str]]:
    """Each file is in its target's own coordinates. Nothing is written until all are found.

    The `failed` lose any files of their earlier fits.
    """

    def output(name: str, outputs: Outputs) -> Output:
        return outputs.derived(
            [folder / f"{stems[name]}.landmarks{suffix}"], settings.results[name].target_digest
        )

    names = [*targets, *failed]
    stems = dict(
        zip(names, distinct_stems([Path(f"{bpy.path.clean_name(n)}.csv") for n in names]), strict=True)
    )
    outputs = Outputs(force=overwrite, how=OVERWRITE)
    files = [output(name, outputs) for name in targets]
    for name in failed:
        with suppress(InputError):  # then the file is not ours
            output(name, Outputs()).withdraw()
    if not targets:
        raise InputError("Every fit has failed, so there are no landmarks to write")
    fits = [outcome(settings.results[name]) for name in targets]
    own = yield from subject(fits[0].reference, at_rest=True)
    found, notes = [], list[str]()
    for index, fit in enumerate(fits):
        job = remote(landmarks_on_fit, own.landmarks, own.mesh, fit.on_target, fit.measures)
        marks, remarks = yield from part(job, "", index / len(targets), (index + 1) / len(targets))
        found.append(Landmarks(moved(marks.points, np.linalg.inv(fit.matrix)), marks.names))
        notes += [f"{fit.name}: {remark}" for remark in remarks]
    for file, marks, name in zip(files, found, targets, strict=True):
        with file.writing() as path:
            write_landmarks(path, marks, name)
    return notes
