"""Places on a surface, and surfaces as clouds of oriented points."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Bools, Floats, Ints, dot, length, unit
from .cloud import Cloud
from .surface import Surface

CREASE = 0.8  # cosine beyond which a large face keeps its own normal
MAX_ADDED = 400_000  # points added to fill large faces


@dataclass(frozen=True, eq=False)
class Places:
    """Points tied to a surface's triangles, so that they can be found on any mesh of that topology."""

    triangle: Ints  # (k,)
    shares: Floats  # (k, 3) barycentric

    def __len__(self) -> int:
        return len(self.triangle)

    def __getitem__(self, chosen: Ints | Bools) -> "Places":
        return Places(self.triangle[chosen], self.shares[chosen])

    def blend(self, surface: Surface) -> csr_matrix:
        """(k, m): multiplies values at the surface's vertices into values at the places."""
        rows = np.arange(0, 3 * len(self) + 1, 3)
        columns = surface.triangles[self.triangle].ravel()
        return csr_matrix((self.shares.ravel(), columns, rows), (len(self), len(surface.vertices)))


def scatter(counts: Ints) -> Places:
    """`counts[t]` evenly spread places in each triangle t; a single one is the centre."""
    triangle = np.repeat(np.arange(len(counts)), counts)
    rank = np.arange(len(triangle)) - (np.cumsum(counts) - counts)[triangle]
    # A golden-ratio lattice, folded onto the triangle so that equal areas get equal shares.
    reach, across = np.sqrt((rank + 4 / 9) / counts[triangle]), (0.5 + rank * 0.6180339887) % 1
    return Places(triangle, np.stack([1 - reach, reach * across, reach * (1 - across)], axis=1))


def fill(surface: Surface, spacing: float) -> tuple[Places, Floats]:
    """Places within the faces too large for their corners to stand for them, and the area of each."""
    areas = length(surface.area_vectors)
    share = max(0.5 * spacing**2, float(areas[areas > spacing**2].sum()) / MAX_ADDED)
    counts = np.where(areas > 1.4 * share, np.rint(areas / share), 0).astype(np.intp)
    places = scatter(counts)
    return places, areas[places.triangle] / counts[places.triangle]


def as_cloud(surface: Surface, filling: tuple[Places, Floats], values: Floats | None = None) -> Cloud:
    """The vertices followed by the places of `filling`, with a row of `values` for each."""
    places, areas = filling
    if values is None:
        values = np.zeros((len(surface.vertices) + len(places), 0))
    if not len(places):
        return Cloud(surface.vertices, surface.normals, surface.vertex_areas, values)
    blend = places.blend(surface)
    smooth, flat = unit(blend @ surface.normals), unit(surface.area_vectors[places.triangle])
    normals = np.where((dot(smooth, flat) > CREASE)[:, None], smooth, flat)
    # A corner of filled faces keeps the weight of one place.
    left = np.maximum(surface.vertex_areas - blend.T @ areas, np.minimum(surface.vertex_areas, areas.mean()))
    points = np.r_[surface.vertices, blend @ surface.vertices]
    return Cloud(points, np.r_[surface.normals, normals], np.r_[left, areas], values)
