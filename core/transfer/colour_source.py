"""The colour that a target shows near any point, and as seen from a surface that was fitted to it."""

from dataclasses import dataclass, fields
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt

from ..arrays import Bools, Floats, Ints, dot, length, unit
from ..geometry.cloud import Cloud, oriented
from ..geometry.mesh import Mesh
from ..geometry.mls import MLSSurface
from ..geometry.raster import signed_areas
from ..geometry.sampling import Locator, vertex_colours
from ..geometry.surface import Surface, weld
from .uv_layout import uv_slopes

Words: TypeAlias = NDArray[np.uint32]  # (height, width)

MARGIN = 8  # texels around an island that continue its very edge
FADE = 0.002  # diameters, over which colour fades beyond the target's boundary
TRIALS = 1000


def as_words(pixels: NDArray[np.uint8]) -> Words:
    """From (height, width, 3)."""
    four = np.zeros((*pixels.shape[:2], 4), np.uint8)
    for channel in range(3):
        four[..., channel] = pixels[..., channel]
    return four.view(np.uint32)[..., 0]


def as_bytes(words: Words) -> NDArray[np.uint8]:
    """The same memory, with a last axis of four."""
    return words[..., None].view(np.uint8)


def sample(image: Words, u: Floats, v: Floats) -> Floats:
    """(4, q) from 0 to 255, interpolated between texels. The image repeats, but its edges do not mix."""
    height, width = image.shape
    (left, right, across), (below, above, up) = _between(u, width), _between(v, height)
    rows = []
    for start in (below * width, above * width):
        one, other = (as_bytes(image.take(start + x)).T.astype(np.float32, order="C") for x in (left, right))
        rows.append(_mixed(one, other, across))
    return _mixed(rows[0], rows[1], up)


def _between(place: Floats, count: int) -> tuple[NDArray[np.int32], NDArray[np.int32], Floats]:
    place = place - np.floor(place) * (np.abs(place - 0.5) > 0.5001)
    place = np.clip(place * count - 0.5, 0, count - 1).astype(np.float32, copy=False)
    whole = np.floor(place)
    before = whole.astype(np.int32)
    return before, np.minimum(before + 1, count - 1), place - whole


def _mixed(one: Floats, other: Floats, share: Floats) -> Floats:
    """Uses up `other`."""
    other -= one
    other *= share
    other += one
    return other


def pad(image: Words, covered: Bools) -> None:
    """Gives every texel that is not covered the value of a near one that is, so that no seam shows."""
    height, width = image.shape
    done = np.pad(covered, 1, constant_values=True)  # a frame, which is never filled nor read
    beside = np.zeros_like(covered)
    beside[1:] |= ~covered[:-1]
    beside[:-1] |= ~covered[1:]
    beside[:, 1:] |= ~covered[:, :-1]
    beside[:, :-1] |= ~covered[:, 1:]
    row, column = np.nonzero(beside & covered)
    for _ in range(MARGIN):
        reached = []
        for up, across in ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)):
            free = ~done[row + 1 + up, column + 1 + across]
            y, x = row[free], column[free]
            image[y + up, x + across], done[y + 1 + up, x + 1 + across] = image[y, x], True
            reached.append((y + up, x + across))
        row, column = (np.concatenate(axis) for axis in zip(*reached, strict=True))
    # Farther out only distant views look, for which blocks are fine enough.
    empty = ~done[1:-1, 1:-1]
    nearest = distance_transform_edt(empty[::MARGIN, ::MARGIN], return_distances=False, return_indices=True)
    blocks = image[::MARGIN, ::MARGIN][tuple(nearest)]
    np.copyto(image, blocks.repeat(MARGIN, axis=1).repeat(MARGIN, axis=0)[:height, :width], where=empty)


@dataclass(frozen=True, eq=False)
class Sight:
    """What lies below each of q points."""

    colour: Floats  # (q, 3) sRGB
    gap: Floats  # (q,) the distance to it
    aside: Floats  # (q,) how far the point lies beyond a boundary
    facing: Floats  # (q,) the cosine between the two normals
    image: Ints  # (q,) which of the source's images is shown there, or -1
    uv: Floats  # (q, 2) in that image
    slope: Floats  # (q, 2, 3) the change of `uv` with position

    def followed_by(self, more: "Sight") -> "Sight":
        return Sight(*(np.concatenate([getattr(self, f.name), getattr(more, f.name)]) for f in fields(Sight)))


class _SurfaceColours:
    """Of a mesh with faces."""

    def __init__(self, mesh: Mesh) -> None:
        self._mesh, self._surface = mesh, weld(mesh)
        self._locator = Locator(self._surface)
        distinct = {id(texture.pixels): texture.pixels for texture in mesh.textures}
        self.images: list[Words] = [as_words(pixels) for pixels in distinct.values()]
        shown = np.full(len(mesh.face_sizes), -1, np.int32)
        for texture in mesh.textures:
            shown[texture.polygons] = list(distinct).index(id(texture.pixels))
        self._image = np.repeat(shown, mesh.face_sizes - 2)[self._surface.source_triangle]
        colours = vertex_colours(mesh) if (self._image < 0).any() else None
        self._colours = None if colours is None else colours[self._surface.source]
        self.spacing = float(np.sqrt(np.median(self._surface.vertex_areas)))  # of the vertices
        self.grain = self._grain()  # the size of the finest detail

    def _grain(self) -> float:
        textured = np.flatnonzero(self._image >= 0)
        if self._mesh.uvs is None or not len(textured):
            return self.spacing / 2
        some = textured[:: 1 + len(textured) // 50_000]
        flat = signed_areas(self._mesh.uvs[self._mesh.triangle_corners[self._surface.source_triangle[some]]])
        sizes = np.array([image.size for image in self.images])
        texels = np.abs(np.nan_to_num(flat)) * sizes[self._image[some]]
        areas = length(self._surface.area_vectors[some])
        # By texels, so that a face which takes most of the image sets the figure.
        return float(np.sqrt(texels @ (areas / (texels + 1e-30)) / (texels.sum() + 1e-30))) or self.spacing

    def look(self, points: Floats, normals: Floats) -> Sight:
        mesh, surface = self._mesh, self._surface
        feet = self._locator.closest(points, normals)
        interpolation = feet.interpolation(surface)
        found, across = interpolation @ surface.vertices, unit(interpolation @ surface.normals)
        gap, height = length(points - found), np.abs(dot(points - found, across))
        aside = np.sqrt(np.maximum(gap**2 - height**2, 0)) - height
        colour = np.zeros((len(points), 3)) if self._colours is None else interpolation @ self._colours
        image = self._image[feet.triangle]
        uv, slope = np.zeros((len(points), 2)), np.zeros((len(points), 2, 3), np.float32)
        if self.images and mesh.uvs is not None:
            corners = mesh.triangle_corners[surface.source_triangle[feet.triangle]]
            spots, flat = mesh.vertices[mesh.corners[corners]], np.nan_to_num(mesh.uvs[corners])
            slope = uv_slopes(spots, flat)
            uv = flat[:, 0] + np.einsum("qud,qd->qu", slope, found - spots[:, 0])
            for index, words in enumerate(self.images):
                colour[image == index] = sample(words, *uv[image == index].T)[:3].T / 255
        return Sight(colour, gap, aside, dot(across, normals), image, uv, slope.astype(np.float32))


class _PointColours:
    """Of a point cloud."""

    def __init__(self, points: Floats, colours: Floats) -> None:
        finite = np.isfinite(points).all(axis=1)
        self._centre = np.median(points[finite], axis=0)  # the MLS surface works in single precision
        cloud = oriented(points[finite] - self._centre, colours[finite])
        self.images: list[Words] = []
        self.spacing = float(np.sqrt(np.median(cloud.areas)))
        self.grain = self.spacing / 2
        self._unit = 2 * self.spacing
        scaled = Cloud(cloud.points / self._unit, cloud.normals, cloud.areas / self._unit**2, cloud.values)
        self._mls = MLSSurface(scaled, 1.0)

    def look(self, points: Floats, normals: Floats) -> Sight:
        seen, count = self._mls.read((points - self._centre) / self._unit, normals), len(points)
        colour, gap = seen.values[:, 3:].clip(0, 1), np.abs(seen.distance) * self._unit
        aside = np.where(seen.support > 0.5, 0, np.inf)
        no_image = np.full(count, -1), np.zeros((count, 2)), np.zeros((count, 2, 3), np.float32)
        return Sight(colour, gap, aside, dot(seen.normal, normals), *no_image)


class Viewer:
    """Looks up a target's colour from a surface that was fitted to it."""

    def __init__(self, target: Mesh, surface: Surface) -> None:
        self.source: _PointColours | _SurfaceColours
        if target.colours is not None and not len(target.face_sizes):
            self.source = _PointColours(target.vertices, target.colours)
        else:
            self.source = _SurfaceColours(target)
        self.diameter = surface.diameter
        # An open target may be inside out, and only the fit can tell.
        some = slice(None, None, 1 + len(surface.vertices) // TRIALS)
        sights = (self.source.look(surface.vertices[some], side * surface.normals[some]) for side in (1, -1))
        outward, inward = (np.sum(seen.facing / (seen.gap + FADE * self.diameter)) for seen in sights)
        self._side = 1 if outward >= inward else -1

    def look(self, nodes: Floats) -> tuple[Sight, Floats]:
        """The sight from each node, and from 0 to 1 that it is of the node's own place.

        A node is a position, a normal, and the distance in diameters within which the target must lie.
        """
        sight = self.source.look(nodes[:, :3], self._side * unit(nodes[:, 3:6]))
        near = np.clip(2 - 2 * sight.gap / (nodes[:, 6] * self.diameter + 1e-300), 0, 1)
        over = np.clip(1.2 - sight.aside / (FADE * self.diameter), 0, 1)
        return sight, (nodes[:, 6] > 0) * near * over * np.clip(4 * sight.facing + 1, 0, 1)
