"""A UV map on another mesh, cut along that mesh's edges wherever the map has a seam."""

import numpy as np

from ..arrays import Floats, Ints, dot, length, sum_by, unit
from ..geometry.mesh import Mesh
from ..geometry.sampling import Places
from ..geometry.surface import Surface
from ..geometry.topology import label_parts

STRETCH = 2.0  # how much farther than the map's scale suggests a corner may lie from its face's middle


def carried_uvs(
    source: Surface, uvs: Floats, mesh: Mesh, vertex: Ints, at_vertices: Places, at_faces: Places
) -> Floats:
    """(c, 2) for the corners of `mesh`, from (t, 3, 2) `uvs` of the source's triangles.

    `vertex` (c,) gives each corner's row in `at_vertices`. A face belongs where its middle lies; a corner
    that falls across a seam continues the map beyond that seam.
    """
    face = np.repeat(np.arange(len(mesh.face_sizes)), mesh.face_sizes)
    points = mesh.vertices[mesh.corners]
    arms = points - (sum_by(face, points, len(mesh.face_sizes)) / mesh.face_sizes[:, None])[face]

    corners, areas = source.vertices[source.triangles], length(source.area_vectors)
    slopes = np.cross(unit(source.area_vectors)[:, None], corners[:, [2, 0, 1]] - corners[:, [1, 2, 0]])
    maps = (uvs - uvs[:, :1]).transpose(0, 2, 1) @ slopes / (2 * areas + 1e-30)[:, None, None]
    # A sliver's own slope can be any size, so the scale is that of its outline.
    scales = length(uvs - uvs[:, [1, 2, 0]]).sum(axis=1) / length(corners - corners[:, [1, 2, 0]]).sum(axis=1)

    def looked_up(places: Places) -> Floats:
        return np.einsum("kc,kcd->kd", places.shares, uvs[places.triangle])

    middle, own, under = looked_up(at_faces)[face], looked_up(at_vertices)[vertex], at_faces.triangle[face]
    feet = [places.blend(source) @ source.vertices for places in (at_vertices, at_faces)]
    span = np.clip(length(feet[0][vertex] - feet[1][face]), length(arms), 2 * length(arms))
    allowed = STRETCH * np.maximum(scales[under], scales[at_vertices.triangle[vertex]]) * span
    across = np.flatnonzero(length(own - middle) > allowed)

    steps = np.einsum("kij,kj->ki", maps[under[across]], arms[across])
    most = STRETCH * scales[under[across]] * length(arms[across])
    beyond = middle[across] + steps * np.minimum(1, most / (length(steps) + 1e-30))[:, None]
    own[across] = _rejoined(beyond, vertex[across], allowed[across])
    # Beyond the map's bounds an image repeats, or another tile begins.
    own[across] = own[across].clip(np.floor(uvs.min(axis=(0, 1))), np.ceil(uvs.max(axis=(0, 1))))
    return own


def _rejoined(uvs: Floats, vertex: Ints, allowed: Floats) -> Floats:
    """Corners of one vertex on one side of a seam share their mean, so that the island stays in one piece."""
    order = np.argsort(vertex, kind="stable")
    links = [np.zeros((0, 2), np.intp)]
    for step in range(1, 8):
        one, other = order[:-step], order[step:]
        gaps = uvs[one] - uvs[other]
        alike = (vertex[one] == vertex[other]) & (
            dot(gaps, gaps) < np.minimum(allowed[one], allowed[other]) ** 2
        )
        links.append(np.c_[one, other][alike])
    labels = label_parts(np.concatenate(links), len(uvs))
    means: Floats = sum_by(labels, uvs, len(uvs))[labels] / np.bincount(labels)[labels, None]
    return means
