"""The holes that a base mesh has for eyes and mouth, closed with a skin as a scanner closes them."""

import numpy as np
from scipy.sparse import csr_matrix, vstack

from ..arrays import Bools, Ints, length
from .surface import Surface, label_components

EDGE = 0.14  # of the way to a hole's middle, where a ring of vertices lets its colour change
WIDEST, MOST_CORNERS = 0.45, 2000  # diameters across a hole, beyond which it is where the mesh ends


def capped(surface: Surface, inside: Bools, vertices: Ints) -> tuple[csr_matrix, Ints]:
    """The chosen triangles and a skin over each hole among them, and its vertices from the surface's."""
    index = np.full(len(surface.vertices), -1)
    index[vertices] = np.arange(len(vertices))
    edges = surface.half_edges.boundary
    starts, ends = surface.triangles.ravel()[edges], surface.triangles[:, [1, 2, 0]].ravel()[edges]
    loops = label_components(np.c_[starts, ends], len(index))[starts]
    rows, triangles, count = [surface.picking(vertices)], [index[surface.triangles[inside]]], len(vertices)
    main = surface.components[starts] == np.bincount(surface.components, surface.vertex_areas).argmax()
    for loop in np.setdiff1d(loops, loops[~inside[edges // 3] | ~main]):
        one, other = starts[loops == loop], ends[loops == loop]
        ring, size = np.zeros(len(index), int), len(one)
        ring[one] = count + np.arange(size)
        wide = length(np.ptp(surface.vertices[one], axis=0)) > WIDEST * surface.diameter
        if wide or size > MOST_CORNERS or not ring[other].all():
            continue
        inward = np.r_[(1 - EDGE) * np.eye(size) + EDGE / size, np.full((1, size), 1 / size)]
        rows.append(csr_matrix(inward) @ surface.picking(one))
        a, b, c, d = index[one], index[other], ring[one], ring[other]
        triangles += [np.c_[b, a, c], np.c_[b, c, d], np.c_[d, c, np.full(size, count + size)]]
        count += size + 1
    return vstack(rows, format="csr"), np.concatenate(triangles)
