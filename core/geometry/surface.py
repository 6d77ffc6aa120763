"""The welded, outward-facing triangles behind a user's mesh."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Bools, Floats, Ints, length, sum_by, unit
from ..errors import InputError
from .mesh import Mesh
from .topology import Edges, area_vectors, bulge, find_edges, label_components, wound_alike

WELD_DISTANCE = 1e-3  # of a typical edge
CONTAINERS = 4  # the largest components, in which cavities are looked for


@dataclass(frozen=True, eq=False)
class Surface:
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

    def _gathered(self, by_triangle: Floats) -> Floats:
        columns = np.asfortranarray(by_triangle)
        a, b, c = (sum_by(corner, columns, len(self.vertices)) for corner in self.triangles.T.astype(np.intp))
        return a + b + c

    def picking(self, chosen: Ints) -> csr_matrix:
        """(k, m): multiplies values at the vertices into those at the chosen ones."""
        return csr_matrix(
            (np.ones(len(chosen)), chosen, np.arange(len(chosen) + 1)), (len(chosen), len(self.vertices))
        )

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
    triangles = index[wound_alike(triangles, edges)]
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
    places = np.clip((vertices[boundary] - vertices[boundary[0]]) / cell + grid_offset + 0.25, -1e18, 1e18)
    _, first, place = np.unique(_hashed(np.floor(places)), return_index=True, return_inverse=True)
    if len(first) == len(boundary):
        return None
    twin = np.arange(len(vertices), dtype=np.int32)
    twin[boundary] = boundary[first[place]]
    return twin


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
