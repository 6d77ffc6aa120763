"""Bootstrapping as the worker runs it."""

from ..arrays import Progress, silent
from ..formats.packed import PackedModel
from ..jobs import Subject
from ..model.model import Model
from ..morphable.attributes import with_attributes
from ..morphable.labels import Labels, label_table
from ..warp.settings import Settings
from .bootstrap import Bootstrap, Judged, bootstrap


def labelled(found: Bootstrap, labels: Labels) -> tuple[Model, list[str]]:
    """The model with attributes, and remarks. Labels may have left with the bad fits; the model has not."""
    names = [member.name for member in found.members]
    if labels and label_table(labels, names)[0]:
        return with_attributes(found.model, found.members, labels), []
    return found.model, ["Too few of the good fits have labels, so the model has no attributes"] * bool(
        labels
    )


def bootstrap_job(
    scans: list[Subject],
    reference: Subject | None,
    settings: Settings,
    labels: Labels,
    name: str,
    progress: Progress = silent,
) -> tuple[PackedModel, list[Judged], list[str]]:
    found = bootstrap(scans, reference, settings, progress=progress)
    model, notes = labelled(found, labels)
    return PackedModel.of(model, name), found.scans, notes
