"""Stretch and folds of a deformed surface."""

from collections.abc import Callable

import numpy as np

from ..arrays import Bools, Floats, dot, length, unit
from ..geometry.surface import Surface

STRETCHED = np.log(2)  # an edge that is halved or doubled
CREASED = np.radians(60)  # a hinge that has become so much sharper
NEARLY_STRETCHED, NEARLY_CREASED = 0.9 * STRETCHED, 0.8 * CREASED  # where a further step must stop
WORSE = 0.1  # logarithm or radians that a step may add to a place that was beyond those already
TIPPED = 0.5  # cosine by which a step may turn a triangle
SLIVER = 1e-6  # of the mean area; such a triangle has no direction to speak of


class Distortion:
    """Compares any shape of a surface with its shape at rest."""

    def __init__(self, rest: Surface) -> None:
        self._rest = rest
        twins = rest.half_edges.twins
        sound = length(rest.area_vectors) > SLIVER * length(rest.area_vectors).mean()
        twins = twins[sound[twins // 3].all(axis=1)]
        self._hinges = np.ascontiguousarray(twins.T // 3)
        self._hinge_ends = rest.triangles.ravel()[twins]
        self._lengths, self._angles = self._edge_lengths(rest), self._hinge_angles(rest)

    def stretch(self, surface: Surface) -> Floats:
        """(e,) the logarithm of each edge's growth, less that of the typical edge."""
        growth = np.log(self._edge_lengths(surface) / self._lengths)
        return growth - np.median(growth)

    def bend(self, surface: Surface) -> Floats:
        """By how many radians each hinge has become sharper."""
        return self._hinge_angles(surface) - self._angles

    def at_vertices(self, surface: Surface) -> Floats:
        """(m,) the factor by which each vertex's worst edge has grown or shrunk."""
        worst = np.zeros(len(surface.vertices))
        stretch = np.abs(self.stretch(surface))
        for end in self._rest.edges.T:
            np.maximum.at(worst, end, stretch)
        return np.exp(worst)

    def since(self, before: Surface) -> Callable[[Surface], Bools]:
        """A test for the vertices that a further step has brought near to tearing or folding."""
        most_stretch = np.maximum(NEARLY_STRETCHED, np.abs(self.stretch(before)) + WORSE)
        most_bend = np.maximum(NEARLY_CREASED, self.bend(before) + WORSE)
        facing = unit(before.area_vectors)

        def harmed(after: Surface) -> Bools:
            flags = np.zeros(len(after.vertices), bool)
            flags[self._rest.edges[np.abs(self.stretch(after)) > most_stretch]] = True
            flags[self._hinge_ends[self.bend(after) > most_bend]] = True
            flags[after.triangles[dot(facing, after.area_vectors) < TIPPED * length(after.area_vectors)]] = (
                True
            )
            return flags

        return harmed

    def _edge_lengths(self, surface: Surface) -> Floats:
        one, other = self._rest.edges.T
        return length(surface.vertices.take(one, axis=0) - surface.vertices.take(other, axis=0)) + 1e-9

    def _hinge_angles(self, surface: Surface) -> Floats:
        one, other = unit(surface.area_vectors).take(self._hinges, axis=0)
        return np.arccos(np.clip(dot(one, other), -1, 1))
