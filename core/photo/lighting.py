"""Phong's illumination, and the sRGB curve."""

import numpy as np

from ..arrays import Floats, dot, unit
from .scene import Camera, Light


def shading(
    light: Light,
    camera: Camera,
    points: Floats,
    normals: Floats,
    sunlit: Floats | float = 1.0,
    sky: Floats | float = 1.0,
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


def to_linear(srgb: Floats) -> Floats:
    return np.where(srgb < 0.04045, srgb / 12.92, ((np.maximum(srgb, 0) + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: Floats) -> Floats:
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * np.maximum(linear, 0) ** (1 / 2.4) - 0.055)


def srgb_slope(srgb: Floats) -> Floats:
    """The derivative of `to_linear`."""
    return np.where(srgb < 0.04045, 1 / 12.92, 2.4 / 1.055 * ((np.maximum(srgb, 0) + 0.055) / 1.055) ** 1.4)
