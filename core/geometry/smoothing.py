"""Smoothing and filling that follow a surface's edges, and so never cross a gap."""

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix, diags
from scipy.sparse.csgraph import dijkstra

from ..arrays import Bools, Floats, Ints, length, sum_by
from .cloud import kd_tree
from .linear import factorised
from .surface import Surface


class Springs:
    """A spring along each edge of a surface, as a Laplacian and as a mean over neighbours."""

    def __init__(self, surface: Surface) -> None:
        self.areas = areas = surface.vertex_areas + 1e-3 * surface.vertex_areas.mean()
        one, other = surface.edges.T
        self.lengths = length(surface.vertices[one] - surface.vertices[other])
        # As in a membrane, short edges are stiff; the limits keep slivers from spoiling a solve.
        rates = np.clip((areas[one] + areas[other]) / (3 * self.lengths**2 + 1e-30), 0.1, 10)
        links = coo_matrix((np.r_[rates, rates], (np.r_[one, other], np.r_[other, one])), (len(areas),) * 2)
        degrees = np.asarray(links.sum(axis=1)).ravel()
        self.averaging = csr_matrix(diags(1 / degrees) @ links, dtype=np.float32)
        self.laplacian = csr_matrix(diags(degrees) - links, dtype=np.float32)


def filled(surface: Surface, values: Floats, known: Bools) -> Floats:
    """(m, c) values with those not `known` made as smooth as can be. At least one must be known.

    They spread along edges, never across a gap such as that between lips. Only a connected component
    on which nothing is known takes the mean of the known values nearest to it.
    """
    result, components = values.astype(np.float64), surface.components
    alone = np.bincount(components, known)[components] == 0
    if alone.any():
        nearest = kd_tree(surface.vertices[known]).query(surface.vertices[alone], eps=0.5)[1]
        own, sizes = components[alone], np.bincount(components)
        result[alone] = sum_by(own, result[known][nearest], len(sizes))[own] / sizes[own, None]
    if (free := ~known & ~alone).any():
        rows = Springs(surface).laplacian.astype(np.float64).tocsr()[free]
        system = rows[:, free]
        solve = factorised(system + diags(1e-9 * system.diagonal() + 1e-30))
        result[free] = solve(-(rows[:, known] @ result[known]))
    return result


def diffused(surface: Surface, amounts: Floats, reach: float) -> Floats:
    """(m, c) amounts at the vertices, spread about `reach` along the surface, as amounts per area."""
    springs = Springs(surface)
    system = diags(springs.areas) + reach**2 * springs.laplacian.astype(float)
    # Rounded rates do not add up to nothing, which would make the result depend on the origin.
    system -= diags(system @ np.ones(len(amounts)) - springs.areas)
    return factorised(system)(amounts)


def along(surface: Surface, sources: Ints, limit: float = np.inf) -> Floats:
    """(m,) the distance along edges from the nearest of some vertices; infinite past the limit."""
    points, (one, other) = surface.vertices, surface.edges.T
    graph = csr_matrix((length(points[one] - points[other]) + 1e-12, (one, other)), (len(points),) * 2)
    distances: Floats = dijkstra(graph, False, sources, limit=limit, min_only=True)
    return distances
