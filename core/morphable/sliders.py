"""A model as sliders, each of which adds its own change of shape and colour, and their fit to a scan."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..formats.packed import PackedModel
from ..geometry.mesh import Mesh
from ..geometry.similarity import Similarity
from ..model.expressions import Attached
from ..model.model import Attribute
from ..progress import Progress, silent
from ..warp.verdict import Verdict
from .face import Face, change_of
from .morphable import Morphable

REGION_SLIDERS = 8


@dataclass(frozen=True, eq=False)
class Slider:
    """What one standard deviation does."""

    name: str
    kind: str  # attribute, shape, colour or region
    direction: Face
    offsets: Floats | None  # (n, 3)
    tint: Floats | None  # (n, 3) sRGB
    region: str = ""


@dataclass(frozen=True, eq=False)
class FittedFace:
    """The plain values of a `ModelFit`."""

    face: Face
    pose: Similarity
    completed: Mesh
    uncertainty: Floats
    unseen: Floats
    verdict: Verdict


def all_sliders(
    packed: PackedModel, progress: Progress = silent
) -> tuple[Mesh, tuple[Attribute, ...], list[Slider]]:
    progress("Reading the model", 0)
    model, mean, sliders = packed.model, Morphable(packed.model).mean, []
    for each in model.attributes:
        tint = change_of(model.colour, each.colour) if each.colour.any() else None
        offsets = change_of(model.shape, each.shape)
        sliders.append(Slider(each.name, "attribute", Face(each.shape, each.colour), offsets, tint))
    units = (mean.plus(row) for row in np.eye(len(mean.weights)))
    for number, offsets in enumerate(model.shape.offsets, 1):
        sliders.append(Slider(f"Shape {number}", "shape", next(units), offsets, None))
    for number, tint in enumerate(model.colour.offsets, 1):
        sliders.append(Slider(f"Colour {number}", "colour", next(units), None, tint))
    return model.mesh, model.attributes, sliders


def attached_sliders(packed: PackedModel, progress: Progress = silent) -> Mesh | None:
    """The model's attachments, with a key for each slider of its shape and for each expression."""
    if not packed.model.attachments:
        return None
    attached, sliders = Attached(packed.model), all_sliders(packed, progress)[2]
    keys = {each.name: attached.following(each.offsets) for each in sliders if each.offsets is not None}
    return replace(attached.mesh, keys={**keys, **attached.mesh.keys})


def sliders_of_region(
    packed: PackedModel, name: str, weights: Floats, progress: Progress = silent
) -> list[Slider]:
    """The principal components of the shape within one region."""
    progress("Measuring the region", 0)
    morphable, shape, sliders = Morphable(packed.model, {name: weights}), packed.model.shape, []
    areas = np.append(morphable.surface.vertex_areas, 0)[morphable.surface.of_vertex] * weights
    inside = np.flatnonzero(areas > 0)
    rows = (shape.offsets[:, inside] * np.sqrt(areas[inside, None])).reshape(len(shape), -1)
    for number, axis in enumerate(np.linalg.eigh(rows @ rows.T)[1].T[::-1][:REGION_SLIDERS], 1):
        direction = Face(axis * np.sign(axis[np.abs(axis).argmax()]), morphable.mean.colour)
        offsets = morphable.confined(name, change_of(shape, direction.shape))
        sliders.append(Slider(f"{name} {number}", "region", direction, offsets, None, name))
    return sliders


def fit_face(
    model: PackedModel, scan: Mesh, regions: Mapping[str, Floats], progress: Progress = silent
) -> FittedFace:
    fit = Morphable(model.model, regions).fit(scan, progress)
    if (verdict := fit.warped.verdict).grade == "failed":
        raise InputError(f"The model does not fit '{scan.name}'. {verdict.reason}")
    unseen = np.asarray(fit.warped.unseen, float)
    return FittedFace(
        fit.face, fit.pose, replace(fit.completed, groups={}, keys={}), fit.uncertainty, unseen, verdict
    )
