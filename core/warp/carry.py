"""Carrying a model onto another mesh of its class, whatever that mesh's topology."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, length
from ..errors import InputError
from ..geometry.closest import Locator
from ..geometry.extension import Extension
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..geometry.similarity import Similarity, procrustes
from ..geometry.surface import weld
from ..model.components import Components
from ..model.model import Model
from ..model.template import check_reference
from .fitter import Fitter
from .settings import Settings

BEYOND = 0.08  # diameters from the model, at which a part of the mesh is something the model does not know


@dataclass(frozen=True, eq=False)
class Carried:
    model: Model  # its mean has the mesh's topology, and lies in the mesh's place and unit
    beyond: Floats  # (n,) 1 where the mesh has more than the model, such as a body below a head
    notes: tuple[str, ...] = ()


def carry(model: Model, mesh: Mesh) -> Carried:
    check_reference(mesh)
    ours = model.mesh
    if len(ours.vertices) == len(mesh.vertices) and np.array_equal(ours.corners, mesh.corners):
        onto = procrustes(ours.vertices, mesh.vertices)
        parts = model.shape.offsets, model.colour.offsets
        return Carried(
            _rebuilt(model, mesh, onto, ours.vertices, ours.colours, *parts), np.zeros(len(mesh.vertices))
        )

    # The mesh's own fine relief stays with it, so only the smooth warp is undone.
    fit = Fitter(model, ours, Settings(detail=0)).fit(mesh)
    if fit.verdict.grade == "failed":
        raise InputError(
            f"The model does not fit {mesh.name}, so it cannot be carried onto it. {fit.verdict.reason}"
        )
    warp, theirs = fit.warp, weld(mesh)
    normals = np.r_[warp.pose.inverse().turn(theirs.normals), np.zeros((1, 3))][theirs.of_vertex]
    points, rest = warp.pose.inverse()(mesh.vertices), warp.scaffold.surface
    fitted = rest.moved_to(rest.vertices + warp.displacement)
    blend = Locator(fitted).closest(points, normals).blend(fitted)
    gaps = length(points - blend @ fitted.vertices)
    home = points - np.exp(-((gaps / (2 * BEYOND)) ** 2))[:, None] * (blend @ warp.displacement)

    shape, colour = (part.offsets.transpose(1, 0, 2)[rest.source] for part in (model.shape, model.colour))
    values = np.hstack([warp.displacement, shape.reshape(len(shape), -1)])
    moved = Extension(warp.scaffold, values).at(home, normals).reshape(len(home), -1, 3)
    mean = warp.to_unit.inverse()(points - moved[:, 0])
    # Colour has no meaning off the surface, so it is simply the closest place's.
    colours = None if ours.colours is None else blend @ ours.colours[rest.source]
    tints = (blend.astype(np.float32) @ colour.reshape(len(colour), -1)).reshape(
        len(home), len(model.colour), 3
    )
    onto = warp.pose.after(warp.to_unit)
    carried = _rebuilt(
        model, mesh, onto, mean, colours, moved[:, 1:].transpose(1, 0, 2), tints.transpose(1, 0, 2)
    )
    doubt = f"The model fits {mesh.name} only roughly. {fit.verdict.reason}"
    return Carried(carried, np.clip(2 * gaps / BEYOND - 1, 0, 1), (doubt,) * (fit.verdict.grade != "good"))


def _rebuilt(
    model: Model,
    mesh: Mesh,
    onto: Similarity,
    mean: Floats,
    colours: Floats | None,
    shape: Floats,
    tints: Floats,
) -> Model:
    """The model with these arrays, which are in its own coordinates, taken to the mesh's by `onto`."""
    painted = mesh if colours is None else replace(mesh, colours=colours, textures=())
    marks = model.landmarks
    return replace(
        model,
        mesh=replace(painted, vertices=onto(mean)),
        shape=Components(
            shape @ (onto.scale * onto.rotation.T).astype(np.float32), model.shape.variance * onto.scale**2
        ),
        colour=Components(tints, model.colour.variance),
        statistics=tuple(stage.moved(onto) for stage in model.statistics),
        landmarks=marks and Landmarks(onto(marks.points), marks.names),
    )
