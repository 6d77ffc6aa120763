"""Which triangles share which edges, and which way they should face."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from ..arrays import Bools, Floats, Ints, batches, dot, length, sum_by

BATCH = 50_000


@dataclass(frozen=True, eq=False)
class Edges:
    """Half-edge 3t + c runs from corner c of triangle t to the next corner."""

    ends: Ints  # (e, 2) the vertices of every edge
    twins: Ints  # (p, 2) the half-edges of each edge that has exactly two
    boundary: Ints  # half-edges that are alone
    crowded: bool  # some edge has more than two


def find_edges(triangles: Ints) -> Edges:
    start, end = triangles.ravel(), triangles[:, [1, 2, 0]].ravel()
    keys = (np.minimum(start, end).astype(np.int64) << 32) | np.maximum(start, end)
    order = np.argsort(keys).astype(np.int32)
    keys = keys[order]
    first = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
    uses = np.diff(first, append=len(keys))
    paired, keys = first[uses == 2], keys[first]
    return Edges(
        np.stack([(keys >> 32).astype(np.int32), keys.astype(np.int32)], axis=1),
        np.stack([order[paired], order[paired + 1]], axis=1),
        order[first[uses == 1]],
        bool((uses > 2).any()),
    )


def label_components(links: Ints, count: int) -> Ints:
    """A label for each of `count` items, equal where the (k, 2) links connect them."""
    graph = coo_matrix((np.ones(len(links), bool), (links[:, 0], links[:, 1])), (count, count))
    labels: Ints = connected_components(graph, directed=False)[1]
    return labels


def area_vectors(vertices: Floats, triangles: Ints) -> Floats:
    """(t, 3) triangle normals, as long as the triangles' areas."""
    vectors = np.empty((len(triangles), 3))
    for some in batches(len(triangles), BATCH):
        a, b, c = (vertices.take(corner, axis=0) for corner in triangles[some].T)
        vectors[some] = np.cross(b - a, c - a) / 2
    return vectors


def wound_alike(triangles: Ints, edges: Edges) -> Ints:
    """The triangles, each turned to agree with most of its connected sheet."""
    start = triangles.ravel()
    clash = start[edges.twins[:, 0]] == start[edges.twins[:, 1]]
    if not clash.any():
        return triangles
    turn = agreeing_turns(edges.twins // 3, clash, len(triangles))
    return np.where(turn[:, None], triangles[:, ::-1], triangles)


def agreeing_turns(links: Ints, clash: Bools, count: int) -> Bools:
    """The fewest of `count` items to turn over so that none of the (k, 2) links clashes."""
    # Each item stands twice, as given and turned; an agreeing sheet is a component of this doubled graph.
    one, other = links.T
    doubled = np.r_[np.c_[one, other + count * clash], np.c_[one + count, other + count * ~clash]]
    given, turned = label_components(doubled, 2 * count).reshape(2, count)
    votes = np.bincount(given, minlength=2 * count) + np.arange(2 * count) / (2 * count)
    turn: Bools = votes[turned] > votes[given]
    return turn


def bulge(points: Floats, area_normals: Floats, components: Ints) -> Floats:
    """For each component, three times its volume about its own centre; negative if it is inside out."""
    count, areas = int(components.max()) + 1, length(area_normals)
    centres = sum_by(components, points * areas[:, None], count) / (
        np.bincount(components, areas)[:, None] + 1e-300
    )
    return sum_by(components, dot(points - centres[components], area_normals)[:, None], count)[:, 0]
