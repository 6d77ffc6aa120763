"""Whether a mesh's UVs can hold an image of its whole surface, and a layout of its islands that can."""

import numpy as np

from ..arrays import Floats, Ints, dot, length
from ..geometry.mesh import Mesh
from ..geometry.raster import rasterise, signed_areas
from ..geometry.surface import Surface, area_vectors, label_components

TRIAL_SIZE = 512
MOST_ASTRAY = 0.008  # share of the surface that may lie on other triangles, or have no room
MOST_ISLANDS = 2000  # any more, and the gaps between them take the image
GAP = 1 / 200  # between islands, in image widths


def own_layout(mesh: Mesh) -> Floats | None:
    """The mesh's (c, 2) UVs if they lie in one tile and give each place its own texels, in the first."""
    if mesh.uvs is None or not len(mesh.uvs) or not np.isfinite(mesh.uvs).all():
        return None
    uvs: Floats = mesh.uvs - np.floor(np.median(mesh.uvs, axis=0))
    return uvs if _is_usable(mesh, uvs) else None


def repacked(mesh: Mesh, importance: Floats) -> Floats | None:
    """(c, 2) UVs with the mesh's islands side by side, or None if some overlap themselves.

    Each island gets room for its area times the mean of the (n,) `importance` of its vertices.
    """
    if mesh.uvs is None or not len(mesh.uvs) or not np.isfinite(mesh.uvs).all():
        return None
    uvs, flat = mesh.uvs.astype(np.float64), signed_areas(mesh.uvs[mesh.triangle_corners])
    island = _islands(mesh, uvs, flat)
    if (count := int(island.max()) + 1) > MOST_ISLANDS:
        return None
    of_triangle = island[mesh.triangle_corners[:, 0]]
    room = length(area_vectors(mesh.vertices, mesh.triangles)) * importance[mesh.triangles].mean(axis=1)
    low, high = np.full((count, 2), np.inf), np.full((count, 2), -np.inf)
    np.minimum.at(low, island, uvs)
    np.maximum.at(high, island, uvs)
    # A thin island gets no more than a few times its room, counting its whole box.
    taken = np.maximum(np.bincount(of_triangle, np.abs(flat)), (high - low).max(axis=1) ** 2 / 50)
    scales = np.sqrt(np.bincount(of_triangle, room) / room.sum() / (taken + 1e-30))
    boxes = (high - low) * scales[:, None]
    for shrink in 0.97 ** np.arange(100):
        if (places := _shelved(shrink * boxes + GAP)) is not None:
            packed: Floats = (uvs - low[island]) * shrink * scales[island, None] + places[island] + GAP / 2
            packed /= packed.max(axis=0) + GAP / 2
            return packed if _is_usable(mesh, packed) else None
    return None


def laid_out(mesh: Mesh, surface: Surface, layout: Floats) -> tuple[Ints, Floats]:
    """The (t, 3) triangles of the mesh's welded surface, wound as in the mesh, and their (t, 3, 2) UVs."""
    corners = mesh.triangle_corners[surface.source_triangle]
    return surface.of_vertex[mesh.corners[corners]], layout[corners]


def image_size(wanted: float, least: int, most: int) -> int:
    """The power of two that has about as many texels along a side as are wanted, or more."""
    return int(2 ** np.ceil(np.log2(np.clip(0.9 * wanted, least, most))))


def uv_slopes(corners: Floats, uvs: Floats) -> Floats:
    """(t, 2, 3) the change with position, within (t, 3, 3) triangles, of their (t, 3, 2) UVs."""
    one, other = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    normal = np.cross(one, other)
    normal /= dot(normal, normal)[:, None] + 1e-300
    duals = np.stack([np.cross(other, normal), np.cross(normal, one)], axis=1)
    return (uvs[:, 1:] - uvs[:, :1]).transpose(0, 2, 1) @ duals


def _is_usable(mesh: Mesh, uvs: Floats) -> bool:
    triangles = uvs[mesh.triangle_corners]
    areas = length(area_vectors(mesh.vertices, mesh.triangles))
    roomless = (np.abs(triangles - 0.5) > 0.501).any(axis=(1, 2)) | (signed_areas(triangles) == 0)
    if areas[roomless].sum() > MOST_ASTRAY * areas.sum():
        return False
    covered, drawn = np.zeros(TRIAL_SIZE**2, bool), 0
    for spans in rasterise(triangles, TRIAL_SIZE):
        covered[spans.texels()] = True
        drawn += int(spans.count.sum())
        if drawn > 2 * len(covered):
            return False
    return bool(drawn * (1 - MOST_ASTRAY) < covered.sum())


def _islands(mesh: Mesh, uvs: Floats, flat: Floats) -> Ints:
    """(c,) labels. Mirrored halves that meet along an edge are told apart by the way their polygons run."""
    polygons = np.arange(len(mesh.face_sizes))
    of_corner = np.repeat(polygons, mesh.face_sizes)
    mirrored = np.bincount(np.repeat(polygons, mesh.face_sizes - 2), flat) < 0
    keys = np.c_[mesh.corners, mirrored[of_corner], np.rint(uvs * 1e5)]
    order = np.lexsort(keys.T)
    same = (keys[order[1:]] == keys[order[:-1]]).all(axis=1)
    links = of_corner[np.c_[order[1:][same], order[:-1][same]]]
    return label_components(links, len(polygons))[of_corner]


def _shelved(boxes: Floats) -> Floats | None:
    """The lower left corners of (k, 2) boxes in the unit square, tallest first, if they fit."""
    places = np.empty_like(boxes)
    shelves: list[list[float]] = []  # the free corner of each
    top = 0.0
    for index in np.argsort(-boxes[:, 1], kind="stable").tolist():
        width, height = boxes[index].tolist()
        shelf = next((shelf for shelf in shelves if shelf[0] + width <= 1), None)
        if shelf is None:
            shelves.append(shelf := [0.0, top])
            top += height
            if top > 1 or width > 1:
                return None
        places[index] = shelf
        shelf[0] += width
    return places
