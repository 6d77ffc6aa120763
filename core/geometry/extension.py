"""Continues anything given on a surface into the space around it."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix, diags, identity

from ..arrays import Floats, length
from .closest import Locator
from .kernels import BATCH, RADII, Kernels
from .sampling import as_cloud, fill
from .surface import Surface

RIDGE = 0.03


class Scaffold:
    """Kernels at every scale around a surface whose lengths are in diameters."""

    def __init__(self, surface: Surface) -> None:
        self.surface = surface

    @cached_property
    def kernels(self) -> list[Kernels]:
        spacing = RADII[-1] / 5
        cloud = as_cloud(self.surface, fill(self.surface, spacing)).thinned(spacing)
        return [Kernels.on(cloud, radius) for radius in RADII]

    @cached_property
    def at_vertices(self) -> list[csr_matrix]:
        return [scale.at(self.surface.vertices) for scale in self.kernels]

    @cached_property
    def locator(self) -> Locator:
        return Locator(self.surface)


class Extension:
    """A multi-scale kernel expansion of (m, c) values, exact on the surface and fading far from it."""

    def __init__(self, scaffold: Scaffold, values: Floats) -> None:
        from scipy.sparse.linalg import splu  # most fits never need it

        self._scaffold, self._alphas = scaffold, []
        areas = scaffold.surface.vertex_areas.astype(np.float32)
        rest = values.astype(np.float32)
        for scale, at_vertices in zip(scaffold.kernels, scaffold.at_vertices, strict=True):
            means = (at_vertices.T @ (areas[:, None] * rest)) / (at_vertices.T @ areas + 1e-12)[:, None]
            system = scale.gram + RIDGE * identity(len(means), np.float32)
            self._alphas.append(splu(system.tocsc()).solve(means.astype(np.float32)))
            rest -= at_vertices @ self._alphas[-1]
        self._rest = rest

    def at(self, points: Floats, normals: Floats | None = None) -> Floats:
        """(q, c). With `normals`, a point between surfaces that touch goes with the one facing its way."""
        values = np.empty((len(points), self._rest.shape[1]), np.float32)
        for start in range(0, len(points), BATCH):
            some = slice(start, start + BATCH)
            values[some] = self._at(points[some], None if normals is None else normals[some])
        return values

    def _at(self, points: Floats, normals: Floats | None) -> Floats:
        surface = self._scaffold.surface
        blend = self._scaffold.locator.closest(points, normals).blend(surface)
        # What the kernels are too smooth to hold is taken from the closest place, and reaches less far.
        fade = np.exp(-((2 * length(points - blend @ surface.vertices) / RADII[-1]) ** 2))
        values: Floats = (diags(fade) @ blend).astype(np.float32) @ self._rest
        for scale, alphas in zip(self._scaffold.kernels, self._alphas, strict=True):
            values += scale.at(points) @ alphas
        return values
