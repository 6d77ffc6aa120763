"""The error of a 4K colour bake onto the bundled head.

The target is another head of the model, subdivided, whose colour is a known pattern of position with a
period of 2 mm. The fit is the true one, so the error is the bake's alone.

    python benchmarks/colour.py [SUBDIVISIONS] [CHARTS]

With CHARTS, the target's texture is cut into CHARTS x CHARTS shuffled pieces, as photogrammetry leaves it.
"""

import sys
from dataclasses import replace

import numpy as np

from densecorr.core import Mesh, head_model
from densecorr.core.arrays import Floats
from densecorr.core.geometry.mesh import Texture
from densecorr.core.geometry.raster import rasterise
from densecorr.core.transfer.colour_bake import bake_colour, quartered
from densecorr.core.transfer.colour_source import as_bytes, pad

SIZE = 4096
PERIOD = 0.002


def pattern(points: Floats) -> Floats:
    return 127.5 + 100 * np.sin(2 * np.pi / PERIOD * points)


def scan(head: Mesh, uvs: Floats, subdivisions: int, charts: int, size: int = SIZE) -> Mesh:
    points, triangles, flat = head.vertices, head.triangles, uvs[head.triangle_corners]
    for _ in range(subdivisions):
        triangles, flat, middles = quartered(triangles, flat, points)
        points = np.r_[points, middles]
    if charts > 1:
        cell = np.floor(flat.mean(axis=1, keepdims=True) * charts)
        shuffled = np.random.default_rng(0).permutation(charts**2)[(cell @ [charts, 1]).astype(int)]
        flat = (0.6 * (flat * charts - cell) + 0.2 + np.stack(np.divmod(shuffled, charts), axis=-1)) / charts
    image, covered = np.zeros((size, size), np.uint32), np.zeros((size, size), bool)
    corners = points[triangles]
    for spans in rasterise(flat, size):
        as_bytes(image).reshape(-1, 4)[spans.texels(), :3] = pattern(spans.interpolate(corners)).T + 0.5
        covered.ravel()[spans.texels()] = True
    pad(image, covered)
    mesh = Mesh.from_faces(points, triangles, uvs=flat.reshape(-1, 2))
    return replace(mesh, textures=(Texture(as_bytes(image)[..., :3], np.ones(len(triangles), bool)),))


def main(subdivisions: int = 1, charts: int = 1) -> None:
    model = head_model()
    reference, head = model.mesh, model.draw(np.random.default_rng(1))
    assert reference.uvs is not None
    target = scan(head, reference.uvs, subdivisions, charts)
    pixels = bake_colour(reference, head.vertices, target, size=SIZE).pixels
    assert pixels is not None
    corners = head.vertices[head.triangles]
    errors = np.concatenate(
        [
            np.abs(pixels.reshape(-1, 4)[spans.texels(), :3] - pattern(spans.interpolate(corners)).T)[::7]
            for spans in rasterise(reference.uvs[reference.triangle_corners], SIZE)
        ]
    ).max(axis=1)
    print(
        f"{len(target.face_sizes):,} triangles: "
        f"error of 255: median {np.median(errors):.1f}, over 20 in {np.mean(errors > 20):.1%} of texels"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
