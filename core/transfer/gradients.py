"""How a change of shape turns and scales the neighbourhood of each vertex."""

import numpy as np
from scipy.sparse import diags

from ..arrays import Floats, dot, length, sum_by, unit
from ..geometry.springs import Springs
from ..geometry.surface import Surface
from ..geometry.topology import area_vectors
from ..sparse import factorised

# A surface tells nothing of its normal direction, so the guess made for it counts only where all is flat.
NORMAL_WEIGHT = 0.03


def diffused(surface: Surface, amounts: Floats, reach: float) -> Floats:
    """(m, c) amounts at the vertices, spread about `reach` along the surface, as amounts per area."""
    springs = Springs(surface)
    system = diags(springs.areas) + reach**2 * springs.laplacian.astype(float)
    # Rounded rates do not add up to nothing, which would make the result depend on the origin.
    system -= diags(system @ np.ones(len(amounts)) - springs.areas)
    return factorised(system)(amounts)


def linear_maps(surface: Surface, moved: Floats, trust: Floats, reach: float) -> Floats:
    """(m, 3, 3) the maps that best take the surface within `reach` of each vertex to its `moved` shape.

    Neighbourhoods follow the surface, so they do not jump from one finger to the next. `trust` (m,) weighs.
    """
    areas, normals = length(surface.area_vectors), unit(surface.area_vectors)
    before, after = surface.vertices[surface.triangles], moved[surface.triangles]
    # The gradients of the three barycentric coordinates, times the triangle's area.
    slopes = np.cross(normals[:, None], before[:, [2, 0, 1]] - before[:, [1, 2, 0]]) / 2
    new_areas = area_vectors(moved, surface.triangles)
    lifted = unit(new_areas) * np.sqrt(length(new_areas) * areas)[:, None]
    images = (after - after[:, :1]).transpose(0, 2, 1) @ slopes
    images += NORMAL_WEIGHT * lifted[:, :, None] * normals[:, None]
    flat = dot(normals, normals)[:, None, None] * np.eye(3)
    spans = areas[:, None, None] * (flat - (1 - NORMAL_WEIGHT) * normals[:, :, None] * normals[:, None])
    moments = np.c_[images.reshape(-1, 9), spans.reshape(-1, 9)] * trust[surface.triangles].mean(1)[:, None]
    gathered = sum(sum_by(corner, moments, len(moved)) for corner in surface.triangles.T)
    images, spans = diffused(surface, np.asarray(gathered), reach).reshape(-1, 2, 3, 3).transpose(1, 0, 2, 3)
    floor = 1e-12 * np.eye(3)  # for parts without area
    maps: Floats = (images + floor) @ np.linalg.inv(spans + floor)
    return maps
