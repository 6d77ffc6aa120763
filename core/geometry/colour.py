"""A mesh's colour at its vertices and within its faces, and the sRGB curve."""

import numpy as np

from ..arrays import Floats, Ints
from .mesh import Mesh
from .sampling import SurfacePoints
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


def cloud_colours(mesh: Mesh, surface: Surface, surface_points: SurfacePoints) -> Floats | None:
    """(m + k, 3) sRGB at the vertices and then at the points, where textures show finer detail."""
    if (colours := vertex_colours(mesh)) is None:
        return None
    at_vertices = colours[surface.source]
    at_points = surface_points.interpolation(surface) @ at_vertices
    if mesh.textures and mesh.uvs is not None:
        triangle = surface.source_triangle[surface_points.triangle]
        corners = mesh.triangle_corners[triangle]
        turned = (
            surface.of_vertex[mesh.corners[corners[:, 0]]] != surface.triangles[surface_points.triangle, 0]
        )
        weights = np.where(turned[:, None], surface_points.weights[:, ::-1], surface_points.weights)
        polygon = np.searchsorted(np.cumsum(mesh.face_sizes - 2), triangle, side="right")
        seen = _looked_up(mesh, polygon, np.einsum("kc,kcd->kd", weights, mesh.uvs[corners]))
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


def to_linear(srgb: Floats) -> Floats:
    return np.where(srgb < 0.04045, srgb / 12.92, ((np.maximum(srgb, 0) + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: Floats) -> Floats:
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * np.maximum(linear, 0) ** (1 / 2.4) - 0.055)


def srgb_slope(srgb: Floats) -> Floats:
    """The derivative of `to_linear`."""
    return np.where(srgb < 0.04045, 1 / 12.92, 2.4 / 1.055 * ((np.maximum(srgb, 0) + 0.055) / 1.055) ** 1.4)
