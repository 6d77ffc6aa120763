"""Photographs of the bundled head, whose camera, light and colours are known."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from densecorr.core import head_model
from densecorr.core.arrays import to_linear, to_srgb
from densecorr.core.formats.images import encode_png
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.core.geometry.raster import z_buffer
from densecorr.core.photo.basis import Basis
from densecorr.core.photo.lighting import shading
from densecorr.core.photo.scene import Camera, Light, Photo

SIZE = 240, 300
BACKGROUND = 0, 60, 255
LIGHT = Light(np.full(3, 0.4), np.full(3, 0.7), np.array([0.6, 0, -0.8]), 0.0, 10.0, np.ones(3), np.zeros(3))


@cache
def basis():
    return Basis(head_model())


def portrait(yaw, colours=None):
    """The mean head's photo and its camera. `colours` are sRGB at the welded vertices."""
    surface, side = basis().surface, max(SIZE)
    turn = Rotation.from_euler("z", yaw, degrees=True).as_matrix()
    camera = Camera(np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]) @ turn, np.array([0, 0.02, 0.9]), 800, SIZE)
    factor, added = shading(LIGHT, camera, surface.vertices, surface.normals, sky=basis().sky)
    lit = to_srgb(to_linear(basis().colours if colours is None else colours) * factor + added)
    places = np.c_[(camera.project(surface.vertices) + 0.5) / side, -camera.seen(surface.vertices)[:, 2]]
    seen = 255 * z_buffer(places, surface.triangles, lit, side)[:, : SIZE[0]].clip(0, 1)
    pixels = np.rint(np.where(np.isnan(seen), BACKGROUND, seen)).astype(np.uint8)
    return Photo(pixels, Landmarks(camera.project(basis().marks))), camera


def save_portrait(folder, name, yaw=15):
    photo = portrait(yaw)[0]
    (folder / f"{name}.png").write_bytes(encode_png(photo.pixels[::-1]))
    rows = (f"{number},{x},{y}\n" for number, (x, y) in enumerate(photo.landmarks.points, 1))
    (folder / f"{name}.csv").write_text("name,x,y\n" + "".join(rows))
    return photo
