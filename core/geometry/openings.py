"""The openings that a base mesh has for eyes and mouth: found, and closed as a scanner closes them."""

import numpy as np
from scipy.sparse import csr_matrix, vstack

from ..arrays import Bools, Ints, length
from .surface import Surface, label_components

EDGE = 0.14  # of the way to a hole's middle, where a ring of vertices lets its colour change
MOST_HOLES = 12
WIDEST, MOST_CORNERS = 0.45, 2000  # diameters across a hole, beyond which it is where the mesh ends


def holes(surface: Surface) -> list[Ints]:
    """The half-edges around each of the largest holes in the main component."""
    edges = surface.half_edges.boundary
    starts, ends = surface.triangles.ravel()[edges], surface.triangles[edges // 3, (edges + 1) % 3]
    main = surface.components[starts] == np.bincount(surface.components, surface.vertex_areas).argmax()
    loops, found = label_components(np.c_[starts, ends], len(surface.vertices))[starts], []
    for loop in np.argsort(-np.bincount(loops[main]))[: min(MOST_HOLES, len(np.unique(loops[main])))]:
        own = loops == loop
        width = length(np.ptp(surface.vertices[starts[own]], axis=0))
        if own.sum() <= MOST_CORNERS and width < WIDEST * surface.diameter:
            found.append(edges[own])
    return found


def capped(surface: Surface, inside: Bools, vertices: Ints) -> tuple[csr_matrix, Ints]:
    """The chosen triangles and a skin over each hole among them, and its vertices from the surface's."""
    index = np.full(len(surface.vertices), -1)
    index[vertices] = np.arange(len(vertices))
    rows, triangles, count = [surface.picking(vertices)], [index[surface.triangles[inside]]], len(vertices)
    for edges in (each for each in holes(surface) if inside[each // 3].all()):
        one, other = surface.triangles.ravel()[edges], surface.triangles[edges // 3, (edges + 1) % 3]
        ring, size = np.zeros(len(index), int), len(one)
        ring[one] = count + np.arange(size)
        if not ring[other].all():
            continue
        inward = np.r_[(1 - EDGE) * np.eye(size) + EDGE / size, np.full((1, size), 1 / size)]
        rows.append(csr_matrix(inward) @ surface.picking(one))
        a, b, c, d = index[one], index[other], ring[one], ring[other]
        triangles += [np.c_[b, a, c], np.c_[b, c, d], np.c_[d, c, np.full(size, count + size)]]
        count += size + 1
    return vstack(rows, format="csr"), np.concatenate(triangles)
