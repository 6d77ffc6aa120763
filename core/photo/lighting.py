"""Phong's illumination."""

from typing import TypeAlias

import numpy as np

from ..arrays import Floats, dot, unit
from .scene import Camera, Light

Values: TypeAlias = Floats | float  # an array, or one number for all its entries


def shading(
    light: Light, camera: Camera, points: Floats, normals: Floats, sunlit: Values = 1.0, sky: Values = 1.0
) -> tuple[Floats, Floats]:
    """(n, 3) factor and added part: in linear RGB the photo shows albedo * factor + added.

    Points and unit normals are in the model's frame. `sunlit` and `sky` are the shares of the directed and
    of the ambient light that reach each point.
    """
    turned = normals @ camera.rotation.T
    cosine = turned @ light.direction
    mirrored = dot(2 * cosine[:, None] * turned - light.direction, -unit(camera.seen(points)))
    diffuse = sunlit * np.maximum(cosine, 0)
    shine = sunlit * light.gloss * np.maximum(mirrored, 0) ** light.shininess
    factor = np.outer(sky * np.ones(len(points)), light.ambient) + np.outer(diffuse, light.directed)
    return light.gain * factor, light.gain * np.outer(shine, light.directed) + light.offset
