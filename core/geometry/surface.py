"""The welded, outward-facing triangles behind a user's mesh, and which of them share which edges."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix
from scipy.sparse.csgraph import connected_components

from ..arrays import Bools, Floats, Ints, batches, dot, length, sum_by, unit
from ..errors import InputError
from .mesh import Mesh

BATCH = 50_000
WELD_DISTANCE = 1e-3  # of a typical edge
CONTAINERS = 4  # the largest components, in which cavities are looked for


@dataclass(frozen=True, eq=False)
class Edges:
    """Half-edge 3t + c runs from corner c of triangle t to the next corner."""

    ends: Ints  # (e, 2) the vertices of every edge
    twins: Ints  # (p, 2) the half-edges of each edge that has exactly two
    boundary: Ints  # half-edges that are alone
    crowded: bool  # some edge has more than two


@dataclass(frozen=True, eq=False)
class Surface:
    """A mesh's triangles, welded and facing outward, with the way back to its own vertices."""

    vertices: Floats  # (m, 3), each used by a triangle
    triangles: Ints  # (t, 3)
    edges: Ints  # (e, 2)
    of_vertex: Ints  # (n,) the surface's vertex for each of the mesh's; -1 where no triangle uses it
    source: Ints  # (m,) one of the mesh's vertices for each of the surface's
    source_triangle: Ints  # (t,) index into the mesh's triangles

    @cached_property
    def area_vectors(self) -> Floats:
        return area_vectors(self.vertices, self.triangles)

    @cached_property
    def vertex_areas(self) -> Floats:
        return self._gathered(length(self.area_vectors)[:, None] / 3)[:, 0]

    @cached_property
    def normals(self) -> Floats:
        return unit(self._gathered(self.area_vectors))

    @cached_property
    def diameter(self) -> float:
        """That of the sphere with the same area: the size to which all lengths are relative."""
        return float(np.sqrt(self.vertex_areas.sum() / np.pi))

    @cached_property
    def half_edges(self) -> Edges:
        return find_edges(self.triangles)

    @cached_property
    def components(self) -> Ints:
        """(m,) which connected component each vertex belongs to."""
        return label_components(self.edges, len(self.vertices))

    @cached_property
    def slopes(self) -> Floats:
        """(t, 3, 3) the gradient of each corner's barycentric weight."""
        corners, normals = self.vertices[self.triangles], self.area_vectors
        across = np.cross(normals[:, None], corners[:, [2, 0, 1]] - corners[:, [1, 2, 0]])
        return across / (2 * dot(normals, normals) + 1e-30)[:, None, None]

    def _gathered(self, by_triangle: Floats) -> Floats:
        columns = np.asfortranarray(by_triangle)
        a, b, c = (sum_by(corner, columns, len(self.vertices)) for corner in self.triangles.T.astype(np.intp))
        return a + b + c

    def picking(self, chosen: Ints) -> csr_matrix:
        """(k, m): multiplies values at the vertices into those at the chosen ones."""
        count = len(chosen)
        return csr_matrix((np.ones(count), chosen, np.arange(count + 1)), (count, len(self.vertices)))

    def moved_to(self, vertices: Floats) -> "Surface":
        return replace(self, vertices=vertices)


def weld(mesh: Mesh, keep: Bools | None = None) -> Surface:
    """The mesh with seams shut and normals outward, less non-finite vertices and those not in `keep`."""
    usable = np.isfinite(mesh.vertices).all(axis=1) & (True if keep is None else keep)
    kept: Ints = np.arange(len(mesh.triangles))
    if not usable.all():
        kept = kept[usable[mesh.triangles].all(axis=1)]
    joined: Ints = np.arange(len(mesh.vertices), dtype=np.int32)
    kept, triangles, edges = _proper(mesh, joined, kept)
    # A seam can straddle the cells of one grid, but hardly those of two.
    for grid_offset in (0.0, 0.5):
        if (twin := _seam_twins(mesh.vertices, triangles, edges, grid_offset)) is not None:
            joined = twin[joined]
            kept, triangles, edges = _proper(mesh, joined, kept)
    if edges.crowded:  # double-sided faces would cancel each other's normals
        kept = kept[np.sort(np.unique(_hashed(np.sort(triangles)), return_index=True)[1])]
        kept, triangles, edges = _proper(mesh, joined, kept)
    used = np.zeros(len(joined), bool)
    used[triangles] = True
    source = np.flatnonzero(used)
    index = np.where(used, np.cumsum(used, dtype=np.int32) - 1, -1)
    boundary = index[triangles.ravel()[edges.boundary]]
    triangles = index[_wound_alike(triangles, edges)]
    surface = Surface(mesh.vertices[source], triangles, index[edges.ends], index[joined], source, kept)
    if not surface.diameter > 0:
        raise InputError(f"{mesh.name}: its faces have no area")
    return _facing_outward(surface, boundary)


def _proper(mesh: Mesh, joined: Ints, kept: Ints) -> tuple[Ints, Ints, Edges]:
    """Those of the kept triangles that have three different vertices, and their edges."""
    triangles = joined[mesh.triangles.take(kept, axis=0)]
    a, b, c = triangles.T
    proper = (a != b) & (b != c) & (c != a)
    if not proper.any():
        raise InputError(f"{mesh.name}: it has no usable faces")
    if not proper.all():
        kept, triangles = kept[proper], triangles[proper]
    return kept, triangles, find_edges(triangles)


def _hashed(rows: Ints) -> Ints:
    a, b, c = rows.astype(np.int64).T
    return a * 0x5851F42D4C957F2D + b * 0x2545F4914F6CDD1D + c * 0x14057B7EF767814F


def _seam_twins(vertices: Floats, triangles: Ints, edges: Edges, grid_offset: float) -> Ints | None:
    """For each vertex the first one at its place. Only boundaries join, so touching lips stay apart."""
    on_boundary = np.zeros(len(vertices), bool)
    on_boundary[triangles.ravel()[edges.boundary]] = True
    boundary = np.flatnonzero(on_boundary)
    some = edges.ends[:: 1 + len(edges.ends) // 5000]
    cell = WELD_DISTANCE * np.median(length(vertices[some[:, 0]] - vertices[some[:, 1]]))
    if not len(boundary) or not cell > 0:
        return None
    cells = np.clip((vertices[boundary] - vertices[boundary[0]]) / cell + grid_offset + 0.25, -1e18, 1e18)
    _, first, label = np.unique(_hashed(np.floor(cells)), return_index=True, return_inverse=True)
    if len(first) == len(boundary):
        return None
    twin = np.arange(len(vertices), dtype=np.int32)
    twin[boundary] = boundary[first[label]]
    return twin


def _wound_alike(triangles: Ints, edges: Edges) -> Ints:
    """The triangles, each turned to agree with most of its connected sheet."""
    start = triangles.ravel()
    clash = start[edges.twins[:, 0]] == start[edges.twins[:, 1]]
    if not clash.any():
        return triangles
    turn = agreeing_turns(edges.twins // 3, clash, len(triangles))
    return np.where(turn[:, None], triangles[:, ::-1], triangles)


def _facing_outward(surface: Surface, boundary: Ints) -> Surface:
    components = surface.components
    volumes = bulge(surface.vertices, surface.normals * surface.vertex_areas[:, None], components)
    # A closed component that faces inward within a larger one is the wall of a cavity, and stays so.
    closed = np.bincount(components[boundary], minlength=len(volumes)) == 0
    sizes, inward = np.abs(volumes), volumes < 0
    for outer in np.argsort(-sizes)[: min(len(sizes) - 1, CONTAINERS)][::-1]:
        hull = surface.vertices[components == outer]
        beyond = ((surface.vertices < hull.min(axis=0)) | (surface.vertices > hull.max(axis=0))).any(axis=1)
        inward[closed & (np.bincount(components, beyond) == 0) & (sizes < sizes[outer])] = volumes[outer] < 0
    if not inward.any():
        return surface
    turn = inward[components[surface.triangles[:, 0]]]
    triangles = np.where(turn[:, None], surface.triangles[:, ::-1], surface.triangles)
    return replace(surface, triangles=triangles)


def find_edges(triangles: Ints) -> Edges:
    start, end = triangles.ravel(), triangles[:, [1, 2, 0]].ravel()
    keys = (np.minimum(start, end).astype(np.int64) << 32) | np.maximum(start, end)
    order = np.argsort(keys).astype(np.int32)
    keys = keys[order]
    first = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
    uses = np.diff(first, append=len(keys))
    paired, keys = first[uses == 2], keys[first]
    ends = np.stack([(keys >> 32).astype(np.int32), keys.astype(np.int32)], axis=1)
    twins = np.stack([order[paired], order[paired + 1]], axis=1)
    return Edges(ends, twins, order[first[uses == 1]], bool((uses > 2).any()))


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
    totals = np.bincount(components, areas)[:, None] + 1e-300
    centres = sum_by(components, points * areas[:, None], count) / totals
    return sum_by(components, dot(points - centres[components], area_normals)[:, None], count)[:, 0]
