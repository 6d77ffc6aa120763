"""Continues anything given on a surface into the space around it."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix, diags, identity

from ..arrays import Floats, batches, length
from .closest import Locator
from .kernels import BATCH, RADII, Kernels
from .sampling import as_cloud, fill
from .surface import Surface

RIDGE = 0.03
ON_SURFACE = 0.003  # diameters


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
        self._values = values.astype(np.float32)
        rest = self._values.copy()
        for scale, at_vertices in zip(scaffold.kernels, scaffold.at_vertices, strict=True):
            means = (at_vertices.T @ (areas[:, None] * rest)) / (at_vertices.T @ areas + 1e-12)[:, None]
            system = scale.gram + RIDGE * identity(len(means), np.float32)
            self._alphas.append(splu(system.tocsc()).solve(means.astype(np.float32)))
            rest -= at_vertices @ self._alphas[-1]
        self._rest = rest

    def at(self, points: Floats, normals: Floats | None = None) -> Floats:
        """(q, c). With `normals`, a point between surfaces that touch goes with the one facing its way."""
        values = np.empty((len(points), self._rest.shape[1]), np.float32)
        for some in batches(len(points), BATCH):
            values[some] = self._at(points[some], None if normals is None else normals[some])
        return values

    def _at(self, points: Floats, normals: Floats | None) -> Floats:
        surface = self._scaffold.surface
        blend = self._scaffold.locator.closest(points, normals).blend(surface)
        gaps = length(points - blend @ surface.vertices)
        # On the surface the closest place says all, which spares a dense mesh the kernels.
        off = np.clip((gaps - ON_SURFACE) / (2 * ON_SURFACE), 0, 1).astype(np.float32)
        values: Floats = (diags(1 - off) @ blend).astype(np.float32) @ self._values
        far = np.flatnonzero(off)
        # What the kernels are too smooth to hold is taken from the closest place, and reaches less far.
        fade = np.exp(-((2 * gaps[far] / RADII[-1]) ** 2))
        expansion = (diags(fade) @ blend[far]).astype(np.float32) @ self._rest
        for scale, alphas in zip(self._scaffold.kernels, self._alphas, strict=True):
            expansion += scale.at(points[far]) @ alphas
        values[far] += off[far, None] * expansion
        return values
