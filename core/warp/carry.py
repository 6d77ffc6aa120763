"""Carrying a model onto another mesh of its class, whatever that mesh's topology."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Floats, dot, length
from ..errors import InputError
from ..features.colour import is_plain
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh, mapped
from ..geometry.rbf import Extension
from ..geometry.sampling import Locator, vertex_colours
from ..geometry.similarity import Similarity, procrustes
from ..geometry.smoothing import Springs
from ..geometry.surface import Surface, weld
from ..model.components import Components
from ..model.model import Model
from ..model.template import check_reference
from .fit import Fit, Warp
from .motion.carrying import carried_keys

CLOSE = 0.003  # diameters from the model, within which a vertex has surely found its place
ALIKE = 0.7  # cosine between the normals, below which it has not
RELAXATIONS, RELAXING = 15, 0.8  # passes over the doubtful vertices, and how far each goes to its neighbours
CARRIED = 0.5  # of each component; at full size they slide a mesh along its surface more than they help
MEMBER = 0.2  # of its size: how far from the mean a mesh with its polygons may be, and still correspond
BEYOND = 0.08  # diameters from the model, at which a part of the mesh is something the model does not know


@dataclass(frozen=True, eq=False)
class Carried:
    """A model on another mesh."""

    model: Model  # its mean has the mesh's topology, and lies in the mesh's place and unit
    beyond: Floats  # (n,) 1 where the mesh has more than the model, such as a body below a head
    notes: tuple[str, ...] = ()


def carry(model: Model, mesh: Mesh, smooth_fit: Callable[[Model, Mesh], Fit]) -> Carried:
    check_reference(mesh)
    ours = model.mesh
    if onto := _in_correspondence(ours, mesh):
        shape = model.shape.offsets @ _linear(onto)
        mean = _painted(mesh, onto(ours.vertices), ours.colours, mapped(ours.keys, _linear(onto).T))
        return Carried(_rebuilt(model, mean, onto, shape, model.colour.offsets), np.zeros(len(mesh.vertices)))

    # The mesh's own fine relief stays with it, so only the smooth warp is undone.
    fit = smooth_fit(model, mesh)
    if fit.verdict.grade == "failed":
        advice = "warp that mesh without a model"
        raise InputError(f"The model does not fit {mesh.name}; {advice}. {fit.verdict.reason}")
    note = f"The model fits {mesh.name} only roughly. {fit.verdict.reason}"
    return replace(_across(model, mesh, fit.warp), notes=() if fit.verdict.grade == "good" else (note,))


def _across(model: Model, mesh: Mesh, warp: Warp) -> Carried:
    """Each vertex takes what the model has at the place that `warp` brings to it."""
    theirs, rest = weld(mesh), warp.rbf.surface
    points = warp.pose.inverse()(mesh.vertices)
    normals = np.r_[warp.pose.inverse().turn(theirs.normals), np.zeros((1, 3))][theirs.of_vertex]
    fitted = warp.surface
    interpolation = Locator(fitted).closest(points, normals).interpolation(fitted)
    gaps = length(points - interpolation @ fitted.vertices)
    home = points - np.exp(-((gaps / (2 * BEYOND)) ** 2))[:, None] * (interpolation @ warp.displacement)

    # Components run along the last axis here, as the solver keeps them, so that nothing large is copied.
    onto = warp.pose.after(warp.to_unit)
    shape = (model.shape.offsets @ _linear(onto)).transpose(1, 2, 0)[rest.source]
    values = np.concatenate([warp.displacement[:, :, None], shape], axis=2).reshape(len(shape), -1)
    moved = Extension(warp.rbf, values).at(home, normals)
    doubt = np.clip(gaps / CLOSE - 1, 0, 1) + (dot(normals, interpolation @ fitted.normals) < ALIKE)
    _relax(moved, theirs, doubt * (gaps < BEYOND))
    moved = moved.reshape(len(points), 3, -1)
    mean, offsets = warp.pose(points - moved[:, :, 0]), moved[:, :, 1:].transpose(2, 0, 1)
    own = vertex_colours(mesh) if model.mesh.keys else None
    if model.mesh.keys:
        # Lips and lids are found by the mesh's own shape and colour; the way to the mean is a component.
        mean, offsets = mesh.vertices, np.r_[CARRIED * offsets, [mean - mesh.vertices]].astype(np.float32)

    # Colour has no meaning off the surface, so it is simply the closest place's.
    colours = None
    if model.mesh.colours is not None and (own is None or is_plain(own)):
        colours = interpolation @ model.mesh.colours[rest.source]
    tints = np.array([interpolation @ tint[rest.source] for tint in model.colour.offsets], np.float32)
    keys = mapped(carried_keys(model, warp, theirs), _linear(onto).T)
    painted = _painted(mesh, mean, colours, keys)
    carried = _rebuilt(model, painted, onto, offsets, tints.reshape(-1, len(points), 3))
    return Carried(carried, np.clip(2 * gaps / BEYOND - 1, 0, 1))


def _in_correspondence(mean: Mesh, mesh: Mesh) -> Similarity | None:
    """The mean's pose on a mesh that shares its vertices, as a member does, and so needs no fit."""
    if not mean.has_polygons_of(mesh):
        return None
    onto = procrustes(mean.vertices, mesh.vertices)
    left = (onto(mean.vertices) - mesh.vertices).var(axis=0).sum()
    return onto if left < MEMBER**2 * mesh.vertices.var(axis=0).sum() else None


def _relax(values: Floats, surface: Surface, doubt: Floats) -> None:
    """Where model and mesh differ, as ears do, the closest place jumps about and would crumple the mesh."""
    averaging = Springs(surface).averaging
    mobility = np.append(np.minimum(2 * (averaging @ doubt[surface.source]), 1), 0)[surface.of_vertex]
    free = np.flatnonzero(mobility)
    # Only the free vertices and their neighbours are taken out, as the values may be very large.
    links = averaging[surface.of_vertex[free]]
    rows, inner = np.unique(np.r_[free, surface.source[links.indices]], return_inverse=True)
    links = csr_matrix((links.data, inner[len(free) :], links.indptr), (len(free), len(rows)))
    patch, own, steps = values[rows], inner[: len(free)], RELAXING * mobility[free, None].astype(np.float32)
    for _ in range(RELAXATIONS):
        patch[own] += steps * (links @ patch - patch[own])
    values[free] = patch[own]


def _linear(onto: Similarity) -> Floats:
    return (onto.scale * onto.rotation.T).astype(np.float32)


def _rebuilt(model: Model, mean: Mesh, onto: Similarity, shape: Floats, tints: Floats) -> Model:
    """The model with this mean and these components, and the rest of it taken there by `onto`."""
    marks = model.landmarks
    return replace(
        model,
        mesh=mean,
        shape=Components(shape, model.shape.variance * onto.scale**2),
        colour=Components(tints, model.colour.variance),
        statistics=tuple(stage.moved(onto) for stage in model.statistics),
        summary=None,
        attachments=(),
        landmarks=marks and Landmarks(onto(marks.points), marks.names),
    )


def _painted(mesh: Mesh, vertices: Floats, colours: Floats | None, keys: dict[str, Floats]) -> Mesh:
    mesh = replace(mesh, vertices=vertices, keys=keys)
    return mesh if colours is None else replace(mesh, colours=colours, textures=())
