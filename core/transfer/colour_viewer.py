"""Looks at a target from a surface that was fitted to it, and judges what it sees."""

import numpy as np

from ..arrays import Floats, unit
from ..geometry.mesh import Mesh
from ..geometry.surface import Surface
from .colour_source import PointColours, Sight, SurfaceColours

RIM = 0.002  # diameters, over which colour fades beyond the target's rim
TRIALS = 1000


class Viewer:
    def __init__(self, target: Mesh, surface: Surface) -> None:
        self.source: PointColours | SurfaceColours = (
            PointColours(target.vertices, target.colours)
            if target.colours is not None and not len(target.face_sizes)
            else SurfaceColours(target)
        )
        self._diameter = surface.diameter
        # An open target may be inside out, and only the fit can tell.
        some = slice(None, None, 1 + len(surface.vertices) // TRIALS)
        sights = (self.source.look(surface.vertices[some], side * surface.normals[some]) for side in (1, -1))
        outward, inward = (np.sum(seen.facing / (seen.gap + RIM * self._diameter)) for seen in sights)
        self._side = 1 if outward >= inward else -1

    def look(self, nodes: Floats) -> tuple[Sight, Floats]:
        """The sight from each node, and from 0 to 1 that it is of the node's own place.

        A node is a position, a normal, and the distance in diameters within which the target must lie.
        """
        sight = self.source.look(nodes[:, :3], self._side * unit(nodes[:, 3:6]))
        near = 2 - 2 * sight.gap / (nodes[:, 6] * self._diameter + 1e-300)
        over = 1.2 - sight.aside / (RIM * self._diameter)
        return sight, (nodes[:, 6] > 0) * near.clip(0, 1) * over.clip(0, 1) * (4 * sight.facing + 1).clip(
            0, 1
        )
