"""A target's colour on the reference that was fitted to it: at the vertices, and as an image."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints, batches, length
from ..errors import InputError
from ..formats.images import encode_png
from ..geometry.cloud import exposed
from ..geometry.mesh import Mesh
from ..geometry.raster import rasterise, signed_areas
from ..geometry.sampling import as_cloud, fill, vertex_colours
from ..geometry.smoothing import filled
from ..geometry.surface import Surface, weld
from ..progress import Progress, silent, within
from ..threads import in_threads
from .colour_source import Sight, Viewer, Words, as_bytes, pad, sample
from .uv_layout import image_size, laid_out, own_layout, repacked

# Lengths are in diameters.
FAR, NEAR = 0.04, 0.004  # how far off the target may be from a place that is in view, and from a hidden one
PATCH = 0.02
VIEW_SPACING = 0.01
LEAST_SEEN = 0.03  # share of a connected component, below which the target is taken not to show it
HIDDEN_ROOM = 0.05  # in a repacked layout, for a hidden place against one in view
AUTOMATIC_SIZES, SIZES = (512, 4096), (16, 8192)
MOST_SEARCHES = 350_000
BATCH = 10_000  # patches
SMALLEST = 2.5  # texels
BENT = 0.3  # error of a linear guess at the target's UVs, over the step, that means a seam lies between

_NEXT = [1, 2, 0]
_QUARTERS = [[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]]  # of three corners followed by three midpoints


@dataclass(frozen=True, eq=False)
class BakedColour:
    """A target's colour, moved onto the reference."""

    colours: Floats  # (n, 3) sRGB at the reference's vertices
    absent: Bools  # (n,) on a connected component that the fit found no partner for, such as teeth
    pixels: NDArray[np.uint8] | None = None  # (size, size, 4) sRGB, bottom row first; alpha is 0 where absent
    uvs: Floats | None = None  # (c, 2) the layout of the pixels, if it is not the reference's own


def has_colour(mesh: Mesh) -> bool:
    return mesh.colours is not None or any(texture.polygons.any() for texture in mesh.textures)


def bake_colour(
    reference: Mesh,
    fitted: Floats,
    target: Mesh,
    unseen: Bools | None = None,
    *,
    size: int | None = None,
    repack: bool = True,
    progress: Progress = silent,
) -> BakedColour:
    """The colour of `target` on `reference`, whose vertices lie on it at `fitted`, (n, 3).

    `unseen` is the fit's. Without a `size`, the image is as sharp as the target. UVs that overlap or
    span tiles are laid out anew if `repack` allows; where no layout can be had, there is no image.
    """
    if not has_colour(target):
        raise InputError(f"{target.name}: it has no texture or colours to bake")
    if size is not None and not SIZES[0] <= size <= SIZES[1]:
        raise InputError(f"A texture's size must be from {SIZES[0]} to {SIZES[1]}, not {size}")
    progress("Reading colour", 0.0)
    at_rest = weld(reference)
    surface = at_rest.moved_to(np.asarray(fitted, np.float64)[at_rest.source])
    viewer = Viewer(target, surface)
    absent = _absent(surface, unseen)
    # Absent parts keep the reference's colour. If it has none, what lies before them is the best guess.
    own = vertex_colours(reference) if absent.any() else None
    reach = np.where(_in_view(surface), FAR * (~absent | (own is None)), NEAR * ~absent)
    nodes = np.c_[surface.vertices, surface.normals, reach]
    sight, trust = viewer.look(nodes)
    if not (known := trust > 0.5).any():
        raise InputError(f"{reference.name} does not lie on {target.name}, so it can take no colour from it")
    progress("Filling unseen parts", 0.2)
    colours = filled(surface, sight.colour, known).clip(0, 1)
    if own is not None:
        colours[absent] = own[surface.source[absent]]
    used = surface.of_vertex >= 0
    baked = BakedColour(colours[surface.of_vertex], absent[surface.of_vertex] | ~used)

    layout = own_layout(reference)
    if layout is None and repack:  # from the reference alone, so that all its morphs share one layout
        layout = repacked(reference, np.where(_in_view(at_rest), 1, HIDDEN_ROOM)[surface.of_vertex])
        baked = replace(baked, uvs=layout)
    if layout is None:
        return baked
    progress("Matching colour", 0.3)
    triangles, uvs = laid_out(reference, surface, layout)
    # Of an image in which a texel is as small as the target's finest detail.
    side = np.sqrt(length(surface.area_vectors).sum() / np.abs(signed_areas(uvs)).sum()) / viewer.source.grain
    size = size or image_size(side, *AUTOMATIC_SIZES)
    patches = _cut(np.c_[nodes, colours, ~absent], triangles, uvs, viewer, size)
    return replace(baked, pixels=_paint(patches, viewer.source.images, size, within(progress, 0.6, 1)))


def bake_colour_file(
    reference: Mesh,
    fitted: Floats,
    target: Mesh,
    unseen: Bools,
    *,
    size: int | None,
    repack: bool = True,
    alpha: bool = True,
    progress: Progress = silent,
) -> tuple[BakedColour, NDArray[np.uint8] | None]:
    """`bake_colour`, with the bytes of a PNG file in place of the pixels."""
    baked = bake_colour(reference, fitted, target, unseen, size=size, repack=repack, progress=progress)
    if baked.pixels is None:
        return baked, None
    clear = alpha and baked.pixels[..., 3].min() < 255
    png = encode_png(baked.pixels if clear else baked.pixels[..., :3])
    return replace(baked, pixels=None), np.frombuffer(png, np.uint8)


def _in_view(surface: Surface) -> Bools:
    spacing = VIEW_SPACING * surface.diameter
    return exposed(as_cloud(surface, fill(surface, spacing)), spacing)[: len(surface.vertices)]


def _absent(surface: Surface, unseen: Bools | None) -> Bools:
    if unseen is None:
        return np.zeros(len(surface.vertices), bool)
    areas, labels = surface.vertex_areas, surface.components
    seen = np.bincount(labels, areas * ~unseen[surface.source]) / (np.bincount(labels, areas) + 1e-300)
    absent: Bools = (seen < min(LEAST_SEEN, seen.max()))[labels]
    return absent


@dataclass(frozen=True, eq=False)
class _Patches:
    nodes: Floats  # (k, 11) the viewer's seven, then the RGBA from 0 to 1 that shows where trust is lacking
    sight: Sight  # from the nodes
    trust: Floats  # (k,) 0 to 1 that the sight is of the right place
    triangles: Ints  # (t, 3) nodes
    uvs: Floats  # (t, 3, 2) in the image that is baked
    image: Ints  # (t,) the target's image that the patch maps to linearly, or -1


def _cut(nodes: Floats, triangles: Ints, uvs: Floats, viewer: Viewer, size: int) -> _Patches:
    """Quarters the triangles until the target's UVs, or else its colours, are linear over each."""
    sight, trust = viewer.look(nodes)
    finished, budget = [], MOST_SEARCHES
    while len(triangles):
        steps = nodes[:, :3][triangles[:, _NEXT]] - nodes[:, :3][triangles]
        images, reach = sight.image[triangles], length(steps).max(axis=1)
        textured, trusted = images.max(axis=1) >= 0, trust[triangles].max(axis=1) > 0
        linear = textured & (images == images[:, :1]).all(axis=1)
        linear[linear] = _unbroken(sight, triangles[linear], steps[linear])
        coarse = trusted & np.where(textured, ~linear, reach > viewer.source.spacing)
        coarse |= reach > PATCH * viewer.diameter
        texels = size * length(uvs[:, _NEXT] - uvs).max(axis=1)
        chosen = np.flatnonzero(coarse & (texels > SMALLEST))
        chosen = chosen[np.argsort(-texels[chosen], kind="stable")[: max(budget // 2, 0)]]
        rest = np.ones(len(triangles), bool)
        rest[chosen] = False
        finished.append((triangles[rest], uvs[rest], np.where(linear & trusted, images[:, 0], -1)[rest]))
        triangles, uvs, middles = quartered(triangles[chosen], uvs[chosen], nodes)
        if len(middles):
            seen, trusting = viewer.look(middles)
            nodes, sight, trust = np.r_[nodes, middles], sight.followed_by(seen), np.r_[trust, trusting]
            budget -= len(middles)
    return _Patches(nodes, sight, trust, *(np.concatenate(column) for column in zip(*finished, strict=True)))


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


def _paint(patches: _Patches, images: list[Words], size: int, progress: Progress) -> NDArray[np.uint8]:
    """(size, size, 4), padded."""
    canvas, covered = np.zeros((size, size), np.uint32), np.zeros((size, size), bool)
    trust, sight, filling = patches.trust[:, None], patches.sight, patches.nodes[:, -4:]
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
