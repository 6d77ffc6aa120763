"""The reference's markers on each target, as files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core import InputError
from ...core.formats.landmarks import write_landmarks
from ...core.geometry.landmarks import Landmarks
from ...core.transfer.landmarks import landmarks_job
from ..cli.outputs import distinct_stems
from ..steps import Steps, part, remote
from .combine import moved
from .jobs import subject
from .read import world_matrix
from .result import outcome


def export_landmarks(
    scene: Any,  # noqa: ANN401
    targets: Sequence[str],
    folder: Path,
    suffix: str,
    overwrite: bool,
) -> Steps[list[str]]:
    """Each file is in its target's own coordinates. Nothing is written until all are found."""
    if not targets:
        raise InputError("Every fit has failed, so there are no landmarks to write")
    stems = distinct_stems([Path(f"{bpy.path.clean_name(name)}.csv") for name in targets])
    paths = [folder / f"{stem}.landmarks{suffix}" for stem in stems]
    if not overwrite and (taken := next(filter(Path.exists, paths), None)):
        raise InputError(f"{taken} exists; choose another folder, or turn on Overwrite")
    own = yield from subject(scene.densecorr.results[targets[0]].reference, at_rest=True)
    found, notes = [], list[str]()
    for index, name in enumerate(targets):
        fit = outcome(scene.densecorr.results[name])
        to_own = np.linalg.inv(world_matrix(fit.target)) if fit.target else np.eye(4)
        job = remote(landmarks_job, own.landmarks, own.mesh, fit.on_target, fit.measures)
        marks, remarks = yield from part(job, "", index / len(targets), (index + 1) / len(targets))
        found.append(Landmarks(moved(marks.points, to_own), marks.names))
        notes += [f"{name}: {remark}" for remark in remarks]
    for path, marks, name in zip(paths, found, targets, strict=True):
        write_landmarks(path, marks, name)
    return notes
