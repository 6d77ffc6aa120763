"""The morphable model of Blanz and Vetter: faces from weights, and weights from meshes and scans."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, Progress, silent, within
from ..errors import InputError
from ..geometry.colour import vertex_colours
from ..geometry.mesh import Mesh
from ..geometry.similarity import procrustes
from ..model.model import Model
from ..warp.solver import Solver
from .face import Face
from .fitting import ModelFit, fit_model
from .regions import Regions, named_regions
from .weights import change_of, weights_of


class Morphable:
    """`regions` names vertex groups of the model, or gives (n,) weights, that vary by themselves."""

    def __init__(self, model: Model, regions: Sequence[str] | Mapping[str, Floats] = ()) -> None:
        if not len(model.shape):
            raise InputError(f"{model.mesh.name}: the model has no components; train it on several meshes")
        self.model = model
        groups = regions if isinstance(regions, Mapping) else named_regions(model.mesh, regions)
        self.regions = Regions(model.mesh, groups) if groups else None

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
        names = self.regions.groups if self.regions else ()
        return replace(face, regions={name: Face(draw().shape - face.shape, mean.colour) for name in names})

    def mesh(self, face: Face) -> Mesh:
        """In the model's own place and unit."""
        mesh, shape, colour = self.model.mesh, self.model.shape, self.model.colour
        moved, tinted = change_of(shape, face.shape), change_of(colour, face.colour)
        for name, own in face.regions.items():
            if not self.regions or name not in self.regions.groups:
                raise InputError(f"{name!r} is not one of the regions that this Morphable was given")
            moved = moved + self.regions.confined(name, change_of(shape, own.shape))
            if own.colour.any():
                tinted = tinted + self.regions.confined(name, change_of(colour, own.colour), carrying=False)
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

    def fit(self, scan: Mesh, progress: Progress = silent) -> ModelFit:
        """The likeliest face behind a scan in any pose, which may be partial."""
        progress("Preparing", 0)
        warped = self._solver.fit(scan, progress=within(progress, 0.1, 0.8))
        progress("Fitting the model", 0.8)
        return fit_model(self, scan, warped)

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self.model)
