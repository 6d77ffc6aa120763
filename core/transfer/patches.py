"""The fitted surface, cut into triangles so small that colour is simple in each, and drawn as an image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints, batches, length
from ..geometry.raster import rasterise
from ..progress import Progress
from ..threads import in_threads
from .colour_source import Sight
from .texels import Words, as_bytes, pad, sample

MOST_SEARCHES = 350_000
SMALLEST = 2.5  # texels
BENT = 0.3  # error of a linear guess at the target's UVs, over the step, that means a seam lies between

_NEXT = [1, 2, 0]
_QUARTERS = [[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]]  # of three corners followed by three midpoints
BATCH = 10_000  # patches


@dataclass(frozen=True, eq=False)
class Patches:
    nodes: Floats  # (k, c) a position, then anything else that is interpolated
    sight: Sight  # from the nodes
    trust: Floats  # (k,) 0 to 1 that the sight is of the right place
    triangles: Ints  # (t, 3) nodes
    uvs: Floats  # (t, 3, 2) in the image that is baked
    image: Ints  # (t,) the target's image that the patch maps to linearly, or -1


def cut(
    nodes: Floats,
    triangles: Ints,
    uvs: Floats,
    look: Callable[[Floats], tuple[Sight, Floats]],
    size: int,
    longest: tuple[float, float],
) -> Patches:
    """`look` gives the sight and trust from nodes. `longest` is an edge over an image, and over none."""
    sight, trust = look(nodes)
    finished, budget = [], MOST_SEARCHES
    while len(triangles):
        steps = nodes[:, :3][triangles[:, _NEXT]] - nodes[:, :3][triangles]
        images, reach = sight.image[triangles], length(steps).max(axis=1)
        textured, trusted = images.max(axis=1) >= 0, trust[triangles].max(axis=1) > 0
        linear = textured & (images == images[:, :1]).all(axis=1)
        linear[linear] = _unbroken(sight, triangles[linear], steps[linear])
        coarse = (reach > longest[0]) | (trusted & np.where(textured, ~linear, reach > longest[1]))
        texels = size * length(uvs[:, _NEXT] - uvs).max(axis=1)
        chosen = np.flatnonzero(coarse & (texels > SMALLEST))
        chosen = chosen[np.argsort(-texels[chosen], kind="stable")[: max(budget // 2, 0)]]
        rest = np.ones(len(triangles), bool)
        rest[chosen] = False
        finished.append((triangles[rest], uvs[rest], np.where(linear & trusted, images[:, 0], -1)[rest]))
        triangles, uvs, middles = quartered(triangles[chosen], uvs[chosen], nodes)
        if len(middles):
            seen, trusting = look(middles)
            nodes, sight, trust = np.r_[nodes, middles], sight.followed_by(seen), np.r_[trust, trusting]
            budget -= len(middles)
    return Patches(nodes, sight, trust, *(np.concatenate(column) for column in zip(*finished, strict=True)))


def _unbroken(sight: Sight, triangles: Ints, steps: Floats) -> Bools:
    """Whether the UVs at each corner are about what the corner before it leads one to expect."""
    expected = np.einsum("tcud,tcd->tcu", sight.slope[triangles], steps)
    found = sight.uv[triangles[:, _NEXT]] - sight.uv[triangles]
    unbroken: Bools = length(found - expected).max(axis=1) <= BENT * length(expected).max(axis=1) + 1e-6
    return unbroken


def quartered(triangles: Ints, uvs: Floats, nodes: Floats) -> tuple[Ints, Floats, Floats]:
    """Four triangles for each, their UVs, and the nodes that they add."""
    start, end = triangles.astype(np.int64), triangles[:, _NEXT]
    edges, which = np.unique(np.minimum(start, end) << 32 | np.maximum(start, end), return_inverse=True)
    six = np.c_[triangles, len(nodes) + which.reshape(-1, 3)]
    flat = np.concatenate([uvs, (uvs + uvs[:, _NEXT]) / 2], axis=1)
    middles = (nodes[edges >> 32] + nodes[edges & 0xFFFFFFFF]) / 2
    return six[:, _QUARTERS].reshape(-1, 3), flat[:, _QUARTERS].reshape(-1, 3, 2), middles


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
