"""Points on a surface: scattered over it or closest to others, with their colour, and as a cloud."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix
from scipy.spatial import cKDTree

from ..arrays import Bools, Floats, Ints, batches, dot, length, unit
from ..threads import limit
from .cloud import Cloud, kd_tree
from .mesh import Mesh
from .surface import Surface, area_vectors

CREASE = 0.8  # cosine beyond which a large face keeps its own normal
MAX_ADDED = 400_000  # points added to fill large faces
CANDIDATES = 8
BATCH = 30_000


@dataclass(frozen=True, eq=False)
class SurfacePoints:
    """Points tied to a surface's triangles, so that they can be found on any mesh of that topology."""

    triangle: Ints  # (k,)
    weights: Floats  # (k, 3) barycentric

    def __len__(self) -> int:
        return len(self.triangle)

    def __getitem__(self, chosen: Ints | Bools) -> "SurfacePoints":
        return SurfacePoints(self.triangle[chosen], self.weights[chosen])

    def interpolation(self, surface: Surface) -> csr_matrix:
        """(k, m): multiplies values at the surface's vertices into values at these points."""
        rows = np.arange(0, 3 * len(self) + 1, 3)
        columns = surface.triangles[self.triangle].ravel()
        return csr_matrix((self.weights.ravel(), columns, rows), (len(self), len(surface.vertices)))


def scatter(counts: Ints) -> SurfacePoints:
    """`counts[t]` evenly spread points in each triangle t; a single one is the centre."""
    triangle = np.repeat(np.arange(len(counts)), counts)
    rank = np.arange(len(triangle)) - (np.cumsum(counts) - counts)[triangle]
    # A golden-ratio lattice, folded onto the triangle so that equal areas get equal shares.
    reach, across = np.sqrt((rank + 4 / 9) / counts[triangle]), (0.5 + rank * 0.6180339887) % 1
    return SurfacePoints(triangle, np.stack([1 - reach, reach * across, reach * (1 - across)], axis=1))


def random_points(vertices: Floats, triangles: Ints, count: int, rng: np.random.Generator) -> Floats:
    """(count, 3) points drawn by area from the finite triangles, or none if those have no area."""
    areas = np.zeros(len(triangles))
    with np.errstate(invalid="ignore"):
        for some in batches(len(triangles), BATCH):
            areas[some] = np.nan_to_num(length(area_vectors(vertices, triangles[some])), posinf=0)
    if not areas.any():
        return np.zeros((0, 3))
    chosen = triangles[rng.choice(len(areas), count, p=areas / areas.sum())]
    return np.einsum("nc,ncd->nd", rng.dirichlet(np.ones(3), count), vertices[chosen])


def fill(surface: Surface, spacing: float) -> tuple[SurfacePoints, Floats]:
    """Points within the faces too large for their corners to stand for them, and the area of each."""
    areas = length(surface.area_vectors)
    share = max(0.5 * spacing**2, float(areas[areas > spacing**2].sum()) / MAX_ADDED)
    counts = np.where(areas > 1.4 * share, np.rint(areas / share), 0).astype(np.intp)
    surface_points = scatter(counts)
    return surface_points, areas[surface_points.triangle] / counts[surface_points.triangle]


def as_cloud(surface: Surface, filling: tuple[SurfacePoints, Floats], values: Floats | None = None) -> Cloud:
    """The vertices followed by the points of `filling`, with a row of `values` for each."""
    surface_points, areas = filling
    if values is None:
        values = np.zeros((len(surface.vertices) + len(surface_points), 0))
    if not len(surface_points):
        return Cloud(surface.vertices, surface.normals, surface.vertex_areas, values)
    interpolation = surface_points.interpolation(surface)
    smooth, flat = unit(interpolation @ surface.normals), unit(surface.area_vectors[surface_points.triangle])
    normals = np.where((dot(smooth, flat) > CREASE)[:, None], smooth, flat)
    # A corner of filled faces keeps the weight of one point.
    least = np.minimum(surface.vertex_areas, areas.mean())
    left = np.maximum(surface.vertex_areas - interpolation.T @ areas, least)
    points = np.r_[surface.vertices, interpolation @ surface.vertices]
    return Cloud(points, np.r_[surface.normals, normals], np.r_[left, areas], values)


class Locator:
    """Finds the closest surface point among the triangles nearest to a point."""

    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        areas = length(surface.area_vectors)
        # Large triangles stand more than once, or their small neighbours would crowd them out.
        share = max(float(np.median(areas)), float(areas.mean()) / 3)
        self._stand_ins = scatter(np.maximum(np.rint(areas / share), 1).astype(np.intp))

    @cached_property
    def _tree(self) -> cKDTree:
        return kd_tree(self._stand_ins.interpolation(self.surface) @ self.surface.vertices)

    def closest(self, points: Floats, normals: Floats | None = None) -> SurfacePoints:
        """With `normals`, a triangle that faces the same way is preferred to one that merely touches."""
        pieces = batches(len(points), BATCH)
        found = [self._closest(points[some], None if normals is None else normals[some]) for some in pieces]
        return SurfacePoints(*map(np.concatenate, zip(*found, strict=True)))

    def _closest(self, points: Floats, normals: Floats | None) -> tuple[Ints, Floats]:
        count = min(CANDIDATES, len(self._stand_ins))
        gaps, near = self._tree.query(points, range(1, count + 1), workers=limit())
        triangle: Ints = self._stand_ins.triangle[near]
        corners = self.surface.vertices.take(self.surface.triangles.take(triangle, axis=0), axis=0)
        weights, cost = closest_in_triangles(corners - points[:, None, None])
        if normals is not None:
            alike = dot(unit(self.surface.area_vectors.take(triangle, axis=0)), normals[:, None])
            cost = cost + gaps[:, -1:] ** 2 * np.clip(0.3 - alike, 0, 1)
        rows, best = np.arange(len(points)), cost.argmin(axis=1)
        return triangle[rows, best], weights[rows, best]


def closest_in_triangles(corners: Floats) -> tuple[Floats, Floats]:
    """For (..., 3, 3) triangles, the nearest point to the origin: barycentric weights, squared distance."""
    a, b, c = corners[..., 0, :], corners[..., 1, :], corners[..., 2, :]
    aa, bb, cc, ab, bc, ca = dot(a, a), dot(b, b), dot(c, c), dot(a, b), dot(b, c), dot(c, a)
    uu, vv, uv, au, av = bb - 2 * ab + aa, cc - 2 * ca + aa, bc - ab - ca + aa, ab - aa, ca - aa
    area = np.maximum(uu * vv - uv * uv, 1e-300)
    s, t = (uv * av - vv * au) / area, (uv * au - uu * av) / area
    inside = (s >= 0) & (t >= 0) & (s + t <= 1) & (area > 1e-12 * uu * vv)
    s, t = np.where(inside, s, 0), np.where(inside, t, 0)
    best = np.where(inside, aa + s * au + t * av, np.inf)
    on_ab, on_ac = np.clip(-au / (uu + 1e-300), 0, 1), np.clip(-av / (vv + 1e-300), 0, 1)
    on_bc = np.clip((bb - bc) / (np.abs(bb - 2 * bc + cc) + 1e-300), 0, 1)
    for edge_s, edge_t in ((on_ab, 0 * s), (0 * s, on_ac), (1 - on_bc, on_bc)):
        square = aa + edge_s * (2 * au + edge_s * uu + 2 * edge_t * uv) + edge_t * (2 * av + edge_t * vv)
        nearer = square < best
        s, t, best = np.where(nearer, edge_s, s), np.where(nearer, edge_t, t), np.minimum(square, best)
    return np.stack([1 - s - t, s, t], axis=-1), np.maximum(best, 0)


def vertex_colours(mesh: Mesh) -> Floats | None:
    """(n, 3) sRGB, or None for a mesh without colour."""
    if not mesh.textures or mesh.uvs is None:
        return mesh.colours
    colours = np.full((len(mesh.vertices), 3), np.nan) if mesh.colours is None else mesh.colours.astype(float)
    seen = _looked_up(mesh, np.repeat(np.arange(len(mesh.face_sizes)), mesh.face_sizes), mesh.uvs)
    shown = ~np.isnan(seen[:, 0])
    if not shown.any():
        return mesh.colours
    colours[mesh.corners[shown]] = seen[shown]
    return np.where(np.isnan(colours), seen[shown].mean(axis=0), colours)


def cloud_colours(mesh: Mesh, surface: Surface, surface_points: SurfacePoints) -> Floats | None:
    """(m + k, 3) sRGB at the vertices and then at the points, where textures show finer detail."""
    if (colours := vertex_colours(mesh)) is None:
        return None
    at_vertices = colours[surface.source]
    at_points = surface_points.interpolation(surface) @ at_vertices
    if mesh.textures and mesh.uvs is not None:
        corners = mesh.triangle_corners[surface.source_triangle]
        turned = surface.of_vertex[mesh.corners[corners[:, 0]]] != surface.triangles[:, 0]
        uvs = mesh.uvs[np.where(turned[:, None], corners[:, ::-1], corners)]
        polygon = np.searchsorted(np.cumsum(mesh.face_sizes - 2), surface.source_triangle, side="right")
        spots = np.einsum("kc,kcd->kd", surface_points.weights, uvs.take(surface_points.triangle, axis=0))
        seen = _looked_up(mesh, polygon[surface_points.triangle], spots)
        at_points = np.where(np.isnan(seen), at_points, seen)
    return np.r_[at_vertices, at_points]


def _looked_up(mesh: Mesh, polygon: Ints, uvs: Floats) -> Floats:
    """The texel under each UV, or NaN where its polygon shows no texture."""
    colours = np.full((len(uvs), 3), np.nan)
    for texture in mesh.textures:
        shown = texture.polygons[polygon]
        height, width = texture.pixels.shape[:2]
        spots = np.nan_to_num(uvs[shown])
        spots = np.where(spots == 1, 1 - 1e-6, spots % 1)  # images repeat, but their far edge is their own
        column, row = np.minimum((spots * [width, height]).astype(np.intp), [width - 1, height - 1]).T
        colours[shown] = texture.pixels[row, column] / 255
    return colours
