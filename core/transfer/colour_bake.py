"""A target's colour on the reference that was fitted to it: at the vertices, and as an image."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, length
from ..errors import InputError
from ..formats.png import encode_png
from ..geometry.colour import vertex_colours
from ..geometry.exposure import exposed
from ..geometry.mesh import Mesh
from ..geometry.raster import signed_areas
from ..geometry.sampling import as_cloud, fill
from ..geometry.smoothing import filled
from ..geometry.surface import Surface, weld
from ..progress import Progress, silent, within
from .colour_source import Viewer
from .patches import cut, paint
from .uv_layout import own_layout, repacked

# Lengths are in diameters.
FAR, NEAR = 0.04, 0.004  # how far off the target may be from a place that is in view, and from a hidden one
PATCH = 0.02
VIEW_SPACING = 0.01
LEAST_SEEN = 0.03  # share of a loose part, below which the target is taken not to show it
HIDDEN_ROOM = 0.05  # in a repacked layout, for a hidden place against one in view
AUTOMATIC_SIZES, SIZES = (512, 4096), (16, 8192)


@dataclass(frozen=True, eq=False)
class BakedColour:
    colours: Floats  # (n, 3) sRGB at the reference's vertices
    absent: Bools  # (n,) on a loose part that the fit found no partner for, such as teeth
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
    corners = reference.triangle_corners[surface.source_triangle]
    triangles, uvs = surface.of_vertex[reference.corners[corners]], layout[corners]
    size = size or _matching_size(surface, uvs, viewer.source.grain)
    longest = PATCH * surface.diameter, viewer.source.spacing
    patches = cut(np.c_[nodes, colours, ~absent], triangles, uvs, viewer.look, size, longest)
    pixels = paint(patches, patches.nodes[:, -4:], viewer.source.images, size, within(progress, 0.6, 1))
    return replace(baked, pixels=pixels)


def bake_colour_file(
    reference: Mesh,
    fitted: Floats,
    target: Mesh,
    unseen: Bools | None = None,
    *,
    size: int | None = None,
    repack: bool = True,
    alpha: bool = True,
    progress: Progress = silent,
) -> tuple[BakedColour, NDArray[np.uint8] | None]:
    """The same, with the bytes of a PNG file in place of the pixels."""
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
    areas, parts = surface.vertex_areas, surface.components
    seen = np.bincount(parts, areas * ~unseen[surface.source]) / (np.bincount(parts, areas) + 1e-300)
    absent: Bools = (seen < min(LEAST_SEEN, seen.max()))[parts]
    return absent


def _matching_size(surface: Surface, uvs: Floats, grain: float) -> int:
    """The power of two at which a texel is about as small as the target's finest detail."""
    side = np.sqrt(length(surface.area_vectors).sum() / np.abs(signed_areas(uvs)).sum()) / grain
    return int(2 ** np.ceil(np.log2(np.clip(0.9 * side, *AUTOMATIC_SIZES))))
