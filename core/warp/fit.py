"""What a fit gives back: the vertices, how far to trust them, and the warp as a map of space."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ..arrays import Bools, Floats
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..geometry.rbf import Extension, RBFBasis
from ..geometry.similarity import Similarity, procrustes, unit_frame
from ..geometry.surface import Surface, weld
from .verdict import Verdict

# Given the reference's (n, 3) vertices in the target's coordinates, after each step of a fit.
Watch: TypeAlias = Callable[[Floats], None]
MEASURES = ("distance", "stretch", "confidence", "unseen", "error")


@dataclass(frozen=True, eq=False)
class Warp:
    """A displacement of the reference's surface, then a similarity into the target's coordinates."""

    to_unit: Similarity  # from the reference's coordinates to diameters
    rbf: RBFBasis  # on the welded reference, in diameters
    displacement: Floats  # (m, 3) of that surface
    pose: Similarity

    @classmethod
    def between(cls, reference: Mesh, fitted: Floats) -> "Warp":
        """The warp that takes the reference's vertices to `fitted`, (n, 3)."""
        given = weld(reference)
        to_unit = unit_frame(given.vertices, given.vertex_areas)
        rest, goal = to_unit(given.vertices), np.asarray(fitted, float)[given.source]
        pose = procrustes(rest, goal, given.vertex_areas)
        return cls(to_unit, RBFBasis(given.moved_to(rest)), pose.inverse()(goal) - rest, pose)

    @cached_property
    def _extension(self) -> Extension:
        return Extension(self.rbf, self.displacement)

    def move(self, points: Floats, normals: Floats | None = None) -> Floats:
        """Where (q, 3) points in the reference's coordinates go, on or off its surface.

        Give their `normals` to keep points on surfaces that touch, such as lips, each with its own side.
        """
        start = self.to_unit(np.asarray(points, float))
        return self.pose(start + self._extension.at(start, normals))

    @property
    def surface(self) -> Surface:
        """The fitted reference, in diameters and before its pose."""
        return self.rbf.surface.moved_to(self.rbf.surface.vertices + self.displacement)

    def move_landmarks(self, landmarks: Landmarks) -> Landmarks:
        """A missing one stays missing."""
        points, placed = np.full(landmarks.points.shape, np.nan), np.isfinite(landmarks.points).all(axis=1)
        points[placed] = self.move(landmarks.points[placed])
        return Landmarks(points, landmarks.names)

    def move_vertices(self, vertices: Floats) -> Floats:
        """The same for the reference's own (n, 3) vertices, which need no search if a face uses them."""
        surface = self.rbf.surface
        moved = self.pose(surface.vertices + self.displacement)[surface.of_vertex]
        if (loose := surface.of_vertex < 0).any():
            moved[loose] = self.move(vertices[loose])
        return moved


@dataclass(frozen=True, eq=False)
class Fit:
    """Arrays have a row for each of the reference's vertices, in its own order."""

    vertices: Floats  # (n, 3) on the target, in its coordinates
    shape: Floats  # (n, 3) the same shape in the reference's place and unit, skull on skull: the shape key
    warp: Warp  # moves any other point
    verdict: Verdict
    notes: tuple[str, ...]  # what the user should know about the input
    distance: Floats  # (n,) from the target, in its unit
    stretch: Floats  # (n,) the factor, 1 or more, by which the vertex's worst edge grew or shrank
    confidence: Floats  # (n,) 0 to 1
    unseen: Bools  # (n,) the target shows nothing here, so the shape is the model's guess
    error: Floats  # (n,) how far from its true place to expect each, in the target's unit
    expression: Mapping[str, float]  # the weight of each of the reference's keys, or of the model's
    neutral: Floats  # (n, 3) `shape` without that expression
    neutral_vertices: Floats  # (n, 3) `vertices` without it

    @property
    def measures(self) -> dict[str, Floats]:
        """The values per vertex by name, as numbers."""
        return {name: np.asarray(getattr(self, name), float) for name in MEASURES}
