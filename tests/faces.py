"""Scans of the bundled model's heads as they pull faces, with known truth. Lengths are in metres."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from densecorr.core import Mesh, Texture, head_model
from densecorr.core.geometry.raster import rasterise
from densecorr.core.geometry.sampling import fill
from densecorr.core.geometry.surface import weld

model = cache(head_model)
SMILE = {"mouthSmileLeft": 0.7, "mouthSmileRight": 0.7}
TURN = Rotation.from_rotvec([0.1, -0.05, 0.2])


@cache
def landmarks():
    """The vertex of each iBUG point, from 0."""
    return cKDTree(model().mesh.vertices).query(model().landmarks.points)[1]


def person(seed):
    return replace(model().draw(np.random.default_rng(seed)), colours=None)


def posed(points):
    return TURN.apply(points) + np.array([0.02, 0.01, -0.03])


def pores(points):
    """Grey skin with marks a few millimetres across."""
    rng = np.random.default_rng(1)
    waves = np.cos(points @ rng.normal(size=(3, 40)) / 0.0012 + rng.uniform(0, 7, 40))
    return np.repeat(0.6 + 0.006 * waves.sum(axis=1, keepdims=True), 3, axis=1)


def scan(head, expression, extra=0, skin=False):
    """A cloud of the front, with the true place of each vertex. `extra` are offsets that no key makes."""
    truth = head.vertices + head.expression(expression) + extra
    surface = weld(head)
    triangles = surface.triangles[(head.groups["inside mouth"][surface.triangles] < 0.5).all(axis=1)]
    front = replace(surface, triangles=triangles[head.vertices[triangles[:, 0], 1] < 0.01])
    if not skin:
        return Mesh.from_faces(posed(truth), front.triangles, name="scan"), posed(truth)
    places = fill(front, 0.0012)[0].interpolation(front)
    rest, points = (np.r_[each[np.unique(front.triangles)], places @ each] for each in (head.vertices, truth))
    lit = pores(rest) * (0.9 + 1.5 * rest[:, :1])
    return Mesh(posed(points), colours=lit, name="scan"), posed(truth)


def with_skin(head, size=1024):
    """With a texture of its pores."""
    pixels = np.full((size * size, 3), 153, np.uint8)
    for spans in rasterise(head.uvs[head.triangle_corners], size):
        pixels[spans.texels()] = 255 * pores(spans.interpolate(head.vertices[head.triangles]).T)
    return replace(
        head, textures=(Texture(pixels.reshape(size, size, 3), np.ones(len(head.face_sizes), bool)),)
    )


def gap(vertices, one, other):
    return np.linalg.norm(vertices[landmarks()[one]] - vertices[landmarks()[other]])


def missed(found, truth):
    """At brows, nose, eyes and mouth."""
    return np.linalg.norm(found - truth, axis=1)[landmarks()[17:]]
