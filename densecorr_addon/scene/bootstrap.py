"""Bootstrapping on objects, in world space."""

from collections.abc import Mapping
from typing import Any

import bpy

from ...core.bootstrapping.job import bootstrap_job
from ...core.formats.packed import PackedModel
from ..inputs import solver_settings
from ..steps import Status, Steps, part, remote
from .jobs import check_reference, members_of, subject
from .read import GEOMETRY_TYPES
from .training import labels_for


def bootstrap_on(
    collection: bpy.types.Collection,
    reference: bpy.types.Object | None,
    options: Mapping[str, Any],
    labels: str,
) -> Steps[tuple[PackedModel, str, list[str]]]:
    """The model, a line on how it went, and a remark on each scan that was left out."""
    name, objects = collection.name, members_of(collection, GEOMETRY_TYPES)
    table, notes = labels_for(objects, labels)
    own = None
    if reference:
        check_reference(reference)
        own = yield from subject(reference, [options["exclude"]], at_rest=True, keep_groups=True)
    scans = []
    for index, obj in enumerate(objects):
        yield Status(f"Reading {obj.name}", 0.02 * index / len(objects))
        ignored = options["target_exclude"] * (options["target_exclude"] in obj.vertex_groups)
        scans.append((yield from subject(obj, [ignored])))
    job = remote(bootstrap_job, scans, own, solver_settings(options), table, name)
    model, judged, more = yield from part(job, "", 0.02, 1)
    left_out = [
        f"Left out {scan.mesh.name}: {each.verdict}. {each.reason}"
        for scan, each in zip(scans, judged, strict=True)
        if each.verdict != "good"
    ]
    return (
        model,
        f"Learned from {len(scans) - len(left_out)} of {len(scans)} scans",
        [*left_out, *notes, *more],
    )
