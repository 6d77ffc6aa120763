"""The result of a fit as a map of space."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats
from ..geometry.extension import Extension, Scaffold
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..geometry.similarity import Similarity, procrustes, unit_frame
from ..geometry.surface import weld


@dataclass(frozen=True, eq=False)
class Warp:
    """A displacement of the reference's surface, then a similarity into the target's coordinates."""

    to_unit: Similarity  # from the reference's coordinates to diameters
    scaffold: Scaffold  # on the welded reference, in diameters
    displacement: Floats  # (m, 3) of that surface
    pose: Similarity

    @classmethod
    def between(cls, reference: Mesh, fitted: Floats) -> "Warp":
        """The warp that takes the reference's vertices to `fitted`, (n, 3)."""
        given = weld(reference)
        to_unit = unit_frame(given.vertices, given.vertex_areas)
        rest, goal = to_unit(given.vertices), np.asarray(fitted, float)[given.source]
        pose = procrustes(rest, goal, given.vertex_areas)
        return cls(to_unit, Scaffold(given.moved_to(rest)), pose.inverse()(goal) - rest, pose)

    @cached_property
    def _extension(self) -> Extension:
        return Extension(self.scaffold, self.displacement)

    def move(self, points: Floats, normals: Floats | None = None) -> Floats:
        """Where (q, 3) points in the reference's coordinates go, on or off its surface.

        Give their `normals` to keep points on surfaces that touch, such as lips, each with its own side.
        """
        start = self.to_unit(np.asarray(points, float))
        return self.pose(start + self._extension.at(start, normals))

    def move_landmarks(self, landmarks: Landmarks) -> Landmarks:
        """A missing one stays missing."""
        points, placed = np.full(landmarks.points.shape, np.nan), np.isfinite(landmarks.points).all(axis=1)
        points[placed] = self.move(landmarks.points[placed])
        return Landmarks(points, landmarks.names)

    def move_vertices(self, vertices: Floats) -> Floats:
        """The same for the reference's own (n, 3) vertices, which need no search if a face uses them."""
        surface = self.scaffold.surface
        moved = self.pose(surface.vertices + self.displacement)[surface.of_vertex]
        if (loose := surface.of_vertex < 0).any():
            moved[loose] = self.move(vertices[loose])
        return moved
