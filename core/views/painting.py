"""A fit's views as colours on the reference and on the target, with their legends."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, batches, length
from ..errors import InputError
from ..features.fields import NAMES, NORMAL, Fields
from ..features.pyramid import FINEST
from ..formats.packed import PackedModel
from ..geometry.mesh import Mesh
from ..geometry.sampling import Locator
from ..geometry.similarity import Similarity
from ..jobs import Subject, kept_solver
from ..progress import Progress, silent
from ..warp.fit import Warp
from ..warp.judging.measures import WRONG
from ..warp.scan import Scan
from ..warp.settings import Settings

# Both change steadily in lightness from their calm colour, and hold for the common colour deficiencies.
HEAT = ((0.2, 0.25, 0.6), (0.15, 0.6, 0.65), (0.55, 0.8, 0.4), (1.0, 0.92, 0.25))
SIGNED = ((0.1, 0.35, 0.85), (0.95, 0.95, 0.95), (0.9, 0.3, 0.1))
CHECKS = 16  # cells of the checker to a diameter
COVERED = 0.02  # diameters from the fitted mesh, beyond which the target is left grey
FAR = 0.005  # diameters: the top of the distance scale, about 1 mm on a head
OFF_SURFACE = 0.02  # diameters: the ends of the scale of signed distance


@dataclass(frozen=True)
class Legend:
    """A colour scale, and the words for it and for its two ends."""

    title: str
    low: str = ""
    high: str = ""
    colours: tuple[tuple[float, ...], ...] = ()  # sRGB, evenly spaced from low to high

    def of(self, shares: Floats) -> Floats:
        """(n, 3) colours of values that run from 0 at the low end to 1 at the high one."""
        stops = np.linspace(0, 1, len(self.colours))
        return np.stack([np.interp(shares, stops, channel) for channel in np.array(self.colours).T], axis=1)


@dataclass(frozen=True, eq=False)
class Painting:
    """One view of a fit, as colours on the reference and perhaps on the target."""

    # For each mesh, (n, 4): sRGB, or a position in the checker, and then 0 to 1 how far it applies.
    paints: list[Floats]
    legend: Legend


def paint(
    view: str,
    feature: str,
    fitted: Floats,
    measures: dict[str, Floats],
    reference: Mesh,
    target: Mesh | None = None,
    *,
    model: PackedModel | None = None,
    progress: Progress = silent,
) -> Painting:
    """`fitted` and `measures` are a fit's `vertices` and `measures`."""
    progress("Painting", 0)
    warp = Warp.between(reference, fitted)
    if view == "FEATURE":
        return _feature(feature, warp, reference, target)
    if view == "CHECKER":
        colours, legend = CHECKS * warp.to_unit(reference.vertices) + 0.5, Legend("Like cells correspond")
    elif view == "IMPORTANCE":
        legend = Legend(f"Importance: {feature}", "none", "most", HEAT)
        colours = legend.of(_importance(feature, reference, model))
    else:
        shares, legend = _measure(view, measures, warp)
        colours = legend.of(shares)
    seen = 1 - measures["unseen"]
    paints = [np.c_[colours, seen if view == "DISTANCE" else np.ones(len(seen))]]
    if target is not None:
        progress("Painting", 0.5)
        paints.append(_across(paints[0], warp, target))
    return Painting(paints, legend)


def _measure(view: str, measures: dict[str, Floats], warp: Warp) -> tuple[Floats, Legend]:
    if view == "DISTANCE":
        far = float(f"{FAR * warp.pose.scale:.1g}")
        legend = Legend("Distance (grey: unseen)", "0", f"{far:g} units or more", HEAT)
        return measures["distance"] / far, legend
    if view == "ERROR":
        if "error" not in measures:
            raise InputError("This result is from before errors were estimated; warp again")
        wrong = float(f"{WRONG * warp.pose.scale:.1g}")
        return measures["error"] / wrong, Legend("Expected error", "0", f"{wrong:g} units or more", HEAT)
    if view == "STRETCH":
        return np.log2(measures["stretch"]), Legend("Stretch", "none", "halved or doubled", HEAT)
    return measures["confidence"], Legend("Confidence", "none", "full", HEAT[::-1])


def _importance(feature: str, reference: Mesh, model: PackedModel | None) -> Floats:
    if model is None or not model.model.statistics:
        raise InputError("Without a trained model, each feature counts the same everywhere; choose a model")
    firmness = kept_solver(model, Subject(reference), Settings()).importance(reference.vertices)
    hold = length(firmness[:, NORMAL]) if feature == "normal" else firmness[:, NAMES.index(feature)]
    if not (top := float(np.quantile(hold, 0.98))) > 0:
        raise InputError(f"The model makes no use of {feature}")
    return hold / top


def _across(paints: Floats, warp: Warp, target: Mesh) -> Floats:
    """Each of the target's vertices takes the paint of the surface point that was fitted to it."""
    surface = warp.surface
    points = warp.pose.inverse()(np.nan_to_num(target.vertices, posinf=0, neginf=0))
    interpolation = Locator(surface).closest(points).interpolation(surface)
    theirs: Floats = interpolation @ paints[surface.source]
    theirs[:, 3] *= np.clip(2 - 2 * length(points - interpolation @ surface.vertices) / COVERED, 0, 1)
    return theirs


def _feature(feature: str, warp: Warp, reference: Mesh, target: Mesh | None) -> Painting:
    """The paper's figure 1. As in a warp, both meshes are measured in the reference's frame."""
    sides = [(reference, warp.to_unit), *([(target, warp.pose.inverse())] if target else [])]
    values = [_values(feature, mesh, frame) for mesh, frame in sides]
    if feature == "normal":
        legend = Legend("Normal: red, green and blue are the reference's X, Y and Z")
        colours = [0.5 + 0.5 * normals for normals in values]
    else:
        top = OFF_SURFACE if feature == "distance" else max(float(np.quantile(np.abs(values[0]), 0.9)), 1e-6)
        ends = {"distance": ("inside", "outside"), "colour": ("darker", "lighter")}
        legend = Legend(f"Feature: {feature}", *ends.get(feature, ("concave", "convex")), SIGNED)
        colours = [legend.of(0.5 + 0.5 * column / top) for column in values]
    return Painting([np.c_[rgb, np.ones(len(rgb))] for rgb in colours], legend)


def _values(feature: str, mesh: Mesh, frame: Similarity) -> Floats:
    fields = Fields(Scan(mesh).cloud(frame))
    columns = NORMAL if feature == "normal" else NAMES.index(feature)
    if not fields.present[columns].all():
        raise InputError(f"'{mesh.name}' has no {feature}")
    points = frame(np.nan_to_num(mesh.vertices, posinf=0, neginf=0))
    pieces = batches(len(points), 50_000)
    return np.concatenate([fields.at(points[some], FINEST).values[:, columns] for some in pieces])
