"""Patches drawn into an image."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints, Progress, batches
from ..geometry.raster import rasterise
from ..threads import in_threads
from .patches import Patches
from .texels import Words, as_bytes, pad, sample

BATCH = 10_000  # patches


def paint(
    patches: Patches, filling: Floats, images: Sequence[Words], size: int, progress: Progress
) -> NDArray[np.uint8]:
    """(size, size, 4), padded. `filling`, RGBA from 0 to 1 at each node, shows where trust is lacking."""
    canvas, covered = np.zeros((size, size), np.uint32), np.zeros((size, size), bool)
    trust, sight = patches.trust[:, None], patches.sight
    below = np.c_[(1 - trust) * filling[:, :3], filling[:, 3]] * 255 + 0.5
    plain = below + np.pad(255 * trust * sight.colour, ((0, 0), (0, 1)))
    mapped = np.c_[below, trust, sight.uv]

    def draw(chosen: Ints) -> None:
        image = patches.image[chosen[0]]
        values = (plain if image < 0 else mapped)[patches.triangles[chosen]]
        for spans in rasterise(patches.uvs[chosen], size):
            found, texels = spans.interpolate(values), spans.texels()
            if image >= 0:
                found[:3] += found[4] * sample(images[image], found[5], found[6])[:3]
            words = np.empty(len(texels), np.uint32)
            for channel in range(4):
                as_bytes(words)[:, channel] = found[channel].clip(0, 255)
            canvas.ravel()[texels], covered.ravel()[texels] = words, True

    groups = (np.flatnonzero(patches.image == image) for image in np.unique(patches.image))
    jobs = [group[some] for group in groups for some in batches(len(group), BATCH)]
    for done, _ in enumerate(in_threads(draw, jobs)):
        progress("Painting", done / len(jobs))
    pad(canvas, covered)
    return as_bytes(canvas)
