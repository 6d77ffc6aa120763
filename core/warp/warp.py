"""The result of a fit as a map of space."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats
from ..geometry.similarity import Similarity
from ..model.template import Template
from .extension import Extension


@dataclass(frozen=True, eq=False)
class Warp:
    """A displacement of the reference's surface, then a similarity into the target's coordinates."""

    template: Template
    displacement: Floats  # (m, 3) of the welded reference, in diameters
    pose: Similarity

    @cached_property
    def _extension(self) -> Extension:
        return Extension(self.template, self.displacement)

    def move(self, points: Floats, normals: Floats | None = None) -> Floats:
        """Where (q, 3) points in the reference's coordinates go, on or off its surface."""
        start = self.template.to_unit(np.asarray(points, float))
        return self.pose(start + self._extension.at(start, normals))

    @cached_property
    def vertices(self) -> Floats:
        """(n, 3) where the reference's own vertices go, including those that no face uses."""
        surface = self.template.surface
        moved = self.pose(surface.vertices + self.displacement)[surface.of_vertex]
        if (loose := surface.of_vertex < 0).any():
            moved[loose] = self.move(self.template.mesh.vertices[loose])
        return moved
