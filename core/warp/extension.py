"""Continues anything given on the reference's surface into the space around it."""

import numpy as np
from scipy.sparse import diags, identity
from scipy.sparse.linalg import splu

from ..arrays import Floats, length
from ..geometry.kernels import BATCH, RADII
from ..model.template import Template

RIDGE = 0.03


class Extension:
    """A multi-scale kernel expansion of (m, c) values, exact on the surface and fading far from it."""

    def __init__(self, template: Template, values: Floats) -> None:
        self._template, self._alphas = template, []
        areas = template.surface.vertex_areas.astype(np.float32)
        rest = values.astype(np.float32)
        for scale, at_vertices in zip(template.kernels, template.vertex_kernels, strict=True):
            means = (at_vertices.T @ (diags(areas) @ rest)) / (at_vertices.T @ areas + 1e-12)[:, None]
            system = scale.gram + RIDGE * identity(len(means), np.float32)
            self._alphas.append(splu(system.tocsc()).solve(means.astype(np.float32)))
            rest -= at_vertices @ self._alphas[-1]
        self._rest = rest

    def at(self, points: Floats, normals: Floats | None = None) -> Floats:
        """(q, c). With `normals`, a point between two surfaces that touch goes with the one facing its way."""
        surface, values = self._template.surface, np.empty((len(points), self._rest.shape[1]), np.float32)
        for start in range(0, len(points), BATCH):
            some = slice(start, start + BATCH)
            blend = self._template.locator.closest(
                points[some], None if normals is None else normals[some]
            ).blend(surface)
            # What the kernels are too smooth to hold is taken from the closest place, and reaches less far.
            fade = np.exp(-((length(points[some] - blend @ surface.vertices) / (RADII[-1] / 2)) ** 2))
            values[some] = (diags(fade) @ blend).astype(np.float32) @ self._rest
            for scale, alphas in zip(self._template.kernels, self._alphas, strict=True):
                values[some] += scale.at(points[some]) @ alphas
        return values
