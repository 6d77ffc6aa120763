"""A mesh's colour at its vertices and within its faces, from textures or a colour attribute."""

import numpy as np

from ..arrays import Floats, Ints
from .mesh import Mesh
from .sampling import Places
from .surface import Surface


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


def cloud_colours(mesh: Mesh, surface: Surface, places: Places) -> Floats | None:
    """(m + k, 3) sRGB at the surface's vertices and then at the places, where textures show finer detail."""
    if (colours := vertex_colours(mesh)) is None:
        return None
    at_vertices = colours[surface.source]
    at_places = places.blend(surface) @ at_vertices
    if mesh.textures and mesh.uvs is not None:
        triangle = surface.source_triangle[places.triangle]
        corners = mesh.triangle_corners[triangle]
        turned = surface.of_vertex[mesh.corners[corners[:, 0]]] != surface.triangles[places.triangle, 0]
        shares = np.where(turned[:, None], places.shares[:, ::-1], places.shares)
        polygon = np.searchsorted(np.cumsum(mesh.face_sizes - 2), triangle, side="right")
        seen = _looked_up(mesh, polygon, np.einsum("kc,kcd->kd", shares, mesh.uvs[corners]))
        at_places = np.where(np.isnan(seen), at_places, seen)
    return np.r_[at_vertices, at_places]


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
