"""Heads to try everything on, made from the bundled model."""

from dataclasses import dataclass, replace

import numpy as np

from .arrays import Floats, dot, length, unit
from .formats.model_file import head_model
from .geometry.mesh import Mesh
from .geometry.sampling import SurfacePoints
from .geometry.surface import weld
from .progress import Progress, silent


@dataclass(frozen=True, eq=False)
class Example:
    """The mean head, a new head to fit it to, and a collection to train on."""

    mean: Mesh
    stranger: Mesh  # none of the members
    scan: Mesh  # the stranger with other vertices and faces
    members: list[Mesh]


def example(members: int, progress: Progress = silent) -> Example:
    progress("Making heads", 0)
    people, rng = head_model(), np.random.default_rng(0)

    def oddness(head: Mesh) -> Floats:
        return length(head.vertices - people.mesh.vertices).mean()

    # The least average of some new heads, so that the morph is easy to see.
    stranger = max((people.draw(rng) for _ in range(20)), key=oddness)
    drawn = [replace(people.draw(rng), groups={}) for _ in range(members)]
    return Example(people.mesh, replace(stranger, uvs=None, groups={}), _rescanned(stranger), drawn)


def _rescanned(head: Mesh) -> Mesh:
    """The dual of the head's triangles: a vertex within each, and a polygon around each old vertex."""
    surface = weld(head)
    corners = surface.triangles.ravel()
    centres = SurfacePoints(np.arange(len(surface.triangles)), np.full((len(surface.triangles), 3), 1 / 3))
    interpolation, normals = centres.interpolation(surface), surface.normals[corners]
    points = interpolation @ surface.vertices
    spokes = points.repeat(3, axis=0) - surface.vertices[corners]
    across = unit(np.cross(normals, (0.3, 0.5, 0.8)))
    angles = np.arctan2(dot(spokes, np.cross(normals, across)), dot(spokes, across))
    order = np.lexsort((angles, corners))
    order = order[~np.isin(corners[order], corners[surface.half_edges.boundary])]
    sizes = np.unique(corners[order], return_counts=True)[1]
    colours = None if head.colours is None else interpolation @ head.colours[surface.source]
    return Mesh(points, sizes, order // 3, colours=colours)
