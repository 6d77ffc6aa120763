"""The morphable model of Blanz and Vetter: faces from weights, and weights from meshes and scans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix, diags

from ..arrays import Bools, Floats, batches, dot
from ..errors import InputError
from ..geometry.cloud import kd_tree
from ..geometry.linear import Operator, factorised
from ..geometry.mesh import Mesh
from ..geometry.sampling import vertex_colours
from ..geometry.similarity import Similarity, procrustes
from ..geometry.smoothing import Springs, filled
from ..geometry.surface import Surface, weld
from ..model.model import Model
from ..progress import Progress, silent, within
from ..transfer.colour_bake import bake_colour, has_colour
from ..warp.fit import Fit
from ..warp.solver import Solver
from .face import BATCH, Face, change_of, vertex_variances, weights_of

SPREAD = 0.035  # diameters over which a step falls to a third
# What the components cannot explain is alike at neighbouring vertices, so a whole scan counts for only this
# many independent points.
SAMPLES = 100
REGION_SHARE = 0.5  # of those, for a region that is seen whole, however small it is
SLIDING = 4.0  # a warp errs this many times as much along the surface as across it
FINEST = 1e-4  # diameters, or of white: no scan is taken to be more exact
REACH = 0.1  # diameters into a hole, over which the scan's own detail fades
CAUTION = 4.0  # on the posterior's variance, which takes the model itself for exact
POSE = 7  # unknowns: shift, turn and growth
ROUNDS = 3


class Morphable:
    """A model's faces. `regions` names vertex groups, or gives (n,) weights, that vary by themselves."""

    def __init__(self, model: Model, regions: Sequence[str] | Mapping[str, Floats] = ()) -> None:
        if not len(model.shape):
            raise InputError(f"{model.mesh.name}: the model has no components; train it on several meshes")
        self.model = model
        self.regions = regions if isinstance(regions, Mapping) else _named_regions(model.mesh, regions)
        for name, weights in self.regions.items():
            if np.shape(weights) != (len(model.mesh.vertices),) or not np.max(weights) > 0:
                raise InputError(f"The region {name!r} is empty, or lacks a weight for each of the vertices")

    @cached_property
    def surface(self) -> Surface:
        return weld(self.model.mesh)

    @property
    def mean(self) -> Face:
        return Face(np.zeros(len(self.model.shape)), np.zeros(len(self.model.colour)))

    def random(self, rng: np.random.Generator, spread: float = 1, labels: Mapping[str, float] = {}) -> Face:
        """A draw from the prior, `spread` times as wide, that shows the given values of attributes."""
        attributes, mean = self.model.attributes, self.mean
        if unknown := labels.keys() - {each.name for each in attributes}:
            known = ", ".join(repr(each.name) for each in attributes) or "none"
            raise InputError(f"The model has no attribute named {min(unknown)!r}; it has {known}")

        def draw() -> Face:
            return mean.plus(spread * rng.standard_normal(len(mean.weights))).labelled(attributes, labels)

        face = draw()
        # Only shape is drawn again, since skin does not change its colour from one region to the next.
        regions = {name: Face(draw().shape - face.shape, mean.colour) for name in self.regions}
        return replace(face, regions=regions)

    def mesh(self, face: Face) -> Mesh:
        """In the model's own place and unit."""
        mesh, shape, colour = self.model.mesh, self.model.shape, self.model.colour
        moved, tinted = change_of(shape, face.shape), change_of(colour, face.colour)
        for name, own in face.regions.items():
            if name not in self.regions:
                raise InputError(f"{name!r} is not one of the regions that this Morphable was given")
            moved = moved + self.confined(name, change_of(shape, own.shape))
            if own.colour.any():
                tinted = tinted + self.confined(name, change_of(colour, own.colour), carrying=False)
        colours = None if mesh.colours is None else np.clip(mesh.colours + tinted, 0, 1)
        return replace(mesh, vertices=mesh.vertices + moved, colours=colours)

    def project(self, mesh: Mesh) -> Face:
        """The face nearest to a mesh that is in correspondence with the model, in any pose and unit."""
        mean = self.model.mesh
        if mesh.vertices.shape != mean.vertices.shape or not np.isfinite(mesh.vertices).all():
            raise InputError(f"{mesh.name}: it needs the model's {len(mean.vertices):,} vertices, all finite")
        moved = procrustes(mean.vertices, mesh.vertices).inverse()(mesh.vertices) - mean.vertices
        colours = vertex_colours(mesh)
        tinted = 0 * moved if colours is None or mean.colours is None else colours - mean.colours
        return Face(weights_of(self.model.shape, moved), weights_of(self.model.colour, tinted))

    def fit(self, scan: Mesh, progress: Progress = silent) -> "ModelFit":
        """The likeliest face behind a scan in any pose, which may be partial."""
        progress("Preparing", 0)
        warped = self._solver.fit(scan, progress=within(progress, 0.1, 0.8))
        progress("Fitting the model", 0.8)
        return _fit_model(self, scan, warped)

    def confined(self, name: str, change: Floats, *, carrying: bool = True) -> Floats:
        """The (n, 3) change, within one region. If `carrying`, loose parts move with what is next to them."""
        surface, (laplacian, solve) = self.surface, self._membrane
        weights, values = self.regions[name][surface.source, None].astype(float), change[surface.source]
        # For each vertex, the sum over its edges of the step in weight times the edge's mean value.
        steps = laplacian @ (weights * values) - weights * (laplacian @ values)
        easing = solve(-(steps + values * (laplacian @ weights)) / 2)
        if carrying:
            one, other = surface.edges.T
            border = one[weights[one, 0] != weights[other, 0]]
            bordered = np.isin(surface.components, surface.components[border])
            easing = filled(surface, easing, bordered) if bordered.any() else easing
        return self.regions[name][:, None] * change + np.r_[easing, np.zeros((1, 3))][surface.of_vertex]

    @cached_property
    def _membrane(self) -> tuple[csr_matrix, Operator]:
        """The surface's Laplacian, and the solver that spreads a step at a region's border."""
        springs = Springs(self.surface)
        laplacian = springs.laplacian.astype(np.float64)
        return laplacian, factorised(laplacian + diags(springs.areas / (SPREAD * self.surface.diameter) ** 2))

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self.model)


def _named_regions(mesh: Mesh, names: Sequence[str]) -> dict[str, Floats]:
    """The mesh's vertex groups, which share a vertex where they overlap."""
    for name in names:
        if name not in mesh.groups:
            known = ", ".join(map(repr, mesh.groups)) or "none"
            raise InputError(f"The model has no vertex group named {name!r}; it has {known}")
    total = np.maximum(sum(mesh.groups[name] for name in set(names)), 1)
    return {name: mesh.groups[name] / total for name in names}


@dataclass(frozen=True, eq=False)
class ModelFit:
    """The face behind a scan. Meshes have the model's vertices, and lie on the scan in its coordinates."""

    face: Face
    pose: Similarity  # from the model's coordinates to the scan's
    mesh: Mesh  # the model alone, without the scan's expression
    completed: Mesh  # the scan where it shows something, and the model elsewhere
    uncertainty: Floats  # (n,) the root mean square error to expect of `completed`, in the scan's unit
    residual: float  # root mean square distance of `mesh` from the scan, where that is seen
    warped: Fit  # the warp that found the correspondence, with its verdict and what is unseen


def _fit_model(morphable: Morphable, scan: Mesh, warped: Fit) -> ModelFit:
    model, surface = morphable.model, morphable.surface
    # Half by area and half by vertex: meshes are dense where their makers care about the result.
    shares = np.zeros(len(model.mesh.vertices))
    shares[surface.source] = (surface.vertex_areas / surface.vertex_areas.sum() + 1 / len(surface.source)) / 2
    # A failed warp may have seen nothing, and then all of it is believed, next to not at all.
    seen = ~warped.unseen | warped.unseen.all()
    counts = SAMPLES * shares * seen * (warped.confidence + 1e-6)
    floor = FINEST * surface.diameter

    face, pose = morphable.mean, procrustes(model.mesh.vertices, warped.neutral_vertices, counts)
    for _ in range(ROUNDS):
        shape = morphable.mesh(face).vertices
        normals = surface.moved_to(shape[surface.source]).normals[surface.of_vertex]
        basis = np.concatenate([_motions(shape, surface.diameter), model.shape.offsets])
        gaps = pose.inverse()(warped.neutral_vertices) - shape
        step, covariance = _update(basis, face.shape, gaps, counts, floor, normals)
        face = replace(face, shape=face.shape + step[POSE:])
        nudged = shape + np.tensordot(step[:POSE], basis[:POSE], 1)
        pose = pose.after(procrustes(shape, nudged))

    tones = None
    if has_colour(scan) and warped.verdict.grade != "failed":
        bare = replace(model.mesh, uvs=None)  # without UVs no image is painted
        tones = bake_colour(bare, warped.vertices, scan, warped.unseen, repack=False).colours
    if tones is not None and model.mesh.colours is not None:
        step = _update(model.colour.offsets, face.colour, tones - model.mesh.colours, counts, FINEST)[0]
        face = replace(face, colour=step)

    for name, weights in morphable.regions.items():
        own = counts * weights * max(1, REGION_SHARE / (shares @ weights + 1e-9))
        mesh, tint = morphable.mesh(face), 0 * face.colour
        gaps = pose.inverse()(warped.neutral_vertices) - mesh.vertices
        step = _update(model.shape.offsets, 0 * face.shape, gaps, own, floor, normals)[0]
        if tones is not None and mesh.colours is not None:
            tint = _update(model.colour.offsets, tint, tones - mesh.colours, own, FINEST)[0]
        face = replace(face, regions={**face.regions, name: Face(step, tint)})

    alone = morphable.mesh(face)
    alone = replace(alone, vertices=pose(alone.vertices), name=scan.name)
    depths = kd_tree(model.mesh.vertices[seen]).query(model.mesh.vertices)[0]
    kept = np.exp(-depths / (REACH * surface.diameter))
    if tones is not None and alone.colours is not None:
        tones = _joined(surface, alone.colours, tones, seen, kept).clip(0, 1)
    expression = warped.vertices - warped.neutral_vertices
    vertices = _joined(surface, alone.vertices + expression, warped.vertices, seen, kept)
    completed = replace(alone, vertices=vertices, colours=alone.colours if tones is None else tones)
    gaps = warped.neutral_vertices - alone.vertices
    missed = float(np.average(dot(gaps, pose.turn(normals)) ** 2, weights=counts))
    # Where the warp, which is freer, and the model disagree, either may be the one that is wrong.
    variance = CAUTION * pose.scale**2 * vertex_variances(basis, covariance) + missed + dot(gaps, gaps)
    return ModelFit(face, pose, alone, completed, np.sqrt(variance), missed**0.5, warped)


def _motions(points: Floats, diameter: float) -> Floats:
    """(POSE, n, 3) how shifts, turns and growth move the points."""
    arms = points - points.mean(axis=0)
    shifts = np.broadcast_to(diameter * np.eye(3)[:, None], (3, *arms.shape))
    return np.concatenate([shifts, np.cross(np.eye(3)[:, None], arms), arms[None]], dtype=np.float32)


def _update(
    basis: Floats, known: Floats, gaps: Floats, counts: Floats, floor: float, normals: Floats | None = None
) -> tuple[Floats, Floats]:
    """The step that best explains the gaps, and its covariance.

    `known` are the weights so far on the last of the basis. Only those have the unit Gaussian as their prior.
    """
    size, free, used = len(basis), len(basis) - len(known), np.flatnonzero(counts)
    moments = np.zeros((size + 1, size + 1))
    for some in (used[batch] for batch in batches(len(used), BATCH)):
        rows = np.concatenate([basis[:, some], gaps[None, some]])
        if normals is not None:
            rows = (rows + (SLIDING - 1) * dot(rows, normals[some])[..., None] * normals[some]) / SLIDING
        rows = (rows * np.sqrt(counts[some, None])).reshape(size + 1, 3 * len(some))
        moments += rows @ rows.T
    costs, observed = np.where(np.arange(size) < free, 1e-2, 1), 3 * counts.sum() + 1e-12
    step, pull = np.zeros(size), np.r_[np.zeros(free), known]
    for _ in range(8):  # the noise is whatever the weights leave unexplained
        left = np.r_[step, -1]
        noise = max(float(left @ moments @ left) / observed, floor**2)
        covariance = np.linalg.inv(moments[:-1, :-1] / noise + np.diag(costs))
        step = covariance @ (moments[:-1, -1] / noise - pull)
    return step, covariance


def _joined(surface: Surface, modelled: Floats, observed: Floats, seen: Bools, kept: Floats) -> Floats:
    """The observed values where they are seen, and elsewhere the modelled ones, bent to meet them."""
    difference = filled(surface, (observed - modelled)[surface.source], seen[surface.source])
    return modelled + kept[:, None] * np.r_[difference, np.zeros((1, 3))][surface.of_vertex]
