"""A model as sliders, each of which adds its own change of shape and colour, and their fit to a scan."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..formats.packed import PackedModel
from ..geometry.mesh import Mesh
from ..geometry.similarity import Similarity
from ..geometry.surface import weld
from ..model.model import Attribute
from ..progress import Progress, silent
from ..warp.verdict import Verdict
from .face import Face, change_of
from .morphable import Morphable, Regions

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


def model_sliders(morphable: Morphable) -> Iterator[Slider]:
    model, mean = morphable.model, morphable.mean
    for each in model.attributes:
        tint = change_of(model.colour, each.colour) if each.colour.any() else None
        offsets = change_of(model.shape, each.shape)
        yield Slider(each.name, "attribute", Face(each.shape, each.colour), offsets, tint)
    units = (mean.plus(row) for row in np.eye(len(mean.weights)))
    for number, offsets in enumerate(model.shape.offsets, 1):
        yield Slider(f"Shape {number}", "shape", next(units), offsets, None)
    for number, tint in enumerate(model.colour.offsets, 1):
        yield Slider(f"Colour {number}", "colour", next(units), None, tint)


def region_sliders(morphable: Morphable, regions: Regions, name: str) -> Iterator[Slider]:
    """The principal components of the shape within one region."""
    shape, mean = morphable.model.shape, morphable.mean
    areas = _areas(morphable.model.mesh) * regions.groups[name]
    inside = np.flatnonzero(areas > 0)
    rows = (shape.offsets[:, inside] * np.sqrt(areas[inside, None])).reshape(len(shape), -1)
    for number, axis in enumerate(np.linalg.eigh(rows @ rows.T)[1].T[::-1][:REGION_SLIDERS], 1):
        direction = axis * np.sign(axis[np.abs(axis).argmax()])
        offsets = regions.confined(name, change_of(shape, direction))
        yield Slider(f"{name} {number}", "region", Face(direction, mean.colour), offsets, None, name)


def _areas(mesh: Mesh) -> Floats:
    surface = weld(mesh)
    return np.append(surface.vertex_areas, 0)[surface.of_vertex]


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
    model: PackedModel, progress: Progress = silent
) -> tuple[Mesh, tuple[Attribute, ...], list[Slider]]:
    progress("Reading the model", 0)
    return model.model.mesh, model.model.attributes, list(model_sliders(Morphable(model.model)))


def sliders_of_region(
    model: PackedModel, name: str, weights: Floats, progress: Progress = silent
) -> list[Slider]:
    progress("Measuring the region", 0)
    regions = Regions(model.model.mesh, {name: weights})
    return list(region_sliders(Morphable(model.model), regions, name))


def fit_face(
    model: PackedModel, scan: Mesh, regions: Mapping[str, Floats], progress: Progress = silent
) -> FittedFace:
    fit = Morphable(model.model, regions).fit(scan, progress)
    if (verdict := fit.warped.verdict).grade == "failed":
        raise InputError(f"The model does not fit '{scan.name}'. {verdict.reason}")
    unseen = np.asarray(fit.warped.unseen, float)
    return FittedFace(fit.face, fit.pose, replace(fit.completed, groups={}), fit.uncertainty, unseen, verdict)
