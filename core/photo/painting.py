"""What was lifted from photographs, drawn into a mesh's UV layout."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, batches, length
from ..geometry.mesh import Mesh
from ..geometry.raster import rasterise, signed_areas
from ..geometry.surface import Surface
from ..srgb import to_srgb
from ..transfer.texels import as_bytes, pad
from .lifting import Lift

SIZES = 256, 2048
_SRGB = np.rint(255 * to_srgb(np.linspace(0, 1, 4096))).astype(np.uint8)


def painted(
    mesh: Mesh, layout: Floats, surface: Surface, lifts: Sequence[Lift], shares: Floats, rest: Floats
) -> NDArray[np.uint8]:
    """A square sRGB image, bottom row first: each lift by its (m,) share, plus the (m, 3) linear `rest`."""
    corners = mesh.triangle_corners[surface.source_triangle]
    triangles, uvs = surface.of_vertex[mesh.corners[corners]], layout[corners]
    seen = shares.sum(axis=0)[triangles].mean(axis=1)
    density = np.sqrt(seen @ length(surface.area_vectors) / (seen @ np.abs(signed_areas(uvs)) + 1e-9))
    side = 0.9 * density * max(lift.sharpness.max() for lift in lifts)
    size = int(2 ** np.ceil(np.log2(np.clip(side, *SIZES))))
    linear, covered = np.zeros((3, size * size), np.float32), np.zeros(size * size, bool)
    base = rest + sum(share[:, None] * lift.offset for lift, share in zip(lifts, shares, strict=True))
    values = base[triangles]
    for spans in rasterise(uvs, size):
        texels = spans.texels()
        linear[:, texels], covered[texels] = spans.interpolate(values), True
    for lift, share in zip(lifts, shares, strict=True):
        used = share[triangles].max(axis=1) > 0.002
        values = np.c_[lift.places, share[:, None] * lift.gain][triangles[used]]
        for spans in rasterise(uvs[used], size):
            found = spans.interpolate(values)
            linear[:, spans.texels()] += found[2:] * lift.looked_up(found[0], found[1])
    image = np.zeros(size * size, np.uint32)
    for some in batches(len(image), 100_000):
        as_bytes(image)[some, :3] = _SRGB.take((linear[:, some].clip(0, 1) * 4095 + 0.5).astype(np.intp)).T
    pad(image.reshape(size, size), covered.reshape(size, size))
    return as_bytes(image.reshape(size, size))[..., :3]
