"""The reference's skin at the resolution of its texture, and its comparison with a target's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_matrix

from ...arrays import Bools, Floats, Ints, dot, length, unit
from ...features.colour import brightness, is_plain
from ...geometry.cloud import Cloud
from ...geometry.mesh import Mesh, Texture
from ...geometry.rbf import Kernels
from ...geometry.sampling import SurfacePoints, cloud_colours, scatter
from ...geometry.surface import Surface
from ...threads import in_threads, limit
from ..setup import Setup

# Lengths are in diameters, and brightness is a logarithm.
SPACING = 0.005  # between texels: 1.2 mm on a head
TAP, TAPS = 0.0025, 6  # the ring on which a texel's mean and slope are measured
PIXEL = 0.0012  # an image is averaged down until its pixels are about this large
COARSEST_EDGE = 0.006  # of a mesh whose vertex colours still count as a texture
PATCH = 0.032  # the radius within which light is taken to be even
OFF, FACING = 0.006, 0.5  # the distance from the target, and the cosine between normals, of a texel on it
OTHER = 0.25  # difference in brightness at which the target shows something else, as over an open mouth
NOISE = 0.006  # of brightness, at least
CONTRAST = 0.04  # where brightness is levelled off, or an edge such as a brow's would outvote the pores
AGREES = 0.2, 0.6  # correlations between which a patch comes to be believed
VOXEL, LAYERS, MOST_VOXELS = 0.0045, 4, 400  # so many on each side of the target, and along each axis
LEAST_AREA = 0.05

Look: TypeAlias = Callable[[SurfacePoints], Floats]  # the brightness there


class Texels:
    """Points on the reference, each with its brightness and that one's slope, in overlapping patches."""

    def __init__(self, surface: Surface, wanted: Bools, look: Look) -> None:
        areas = length(surface.area_vectors) * wanted[surface.triangles].all(axis=1)
        self.points = scatter(np.diff(np.floor(np.cumsum(areas) / SPACING**2), prepend=0).astype(np.intp))
        self.interpolation = self.points.interpolation(surface).astype(np.float32)
        self.values, self._rises = _measured(look, surface, self.points)
        places, normals = self.interpolation @ surface.vertices, unit(self.interpolation @ surface.normals)
        cloud = Cloud(places, normals, np.ones(len(places)), places[:, :0]).thinned(PATCH / 1.5)
        self.kernels = Kernels(cloud.points, cloud.normals, PATCH).at(places)
        sums = self.kernels.T @ np.c_[self.values, self.values**2.0, np.ones(len(places))]
        variances = sums[:, 1] / sums[:, 2] - (sums[:, 0] / sums[:, 2]) ** 2
        self.variance = float(np.median(variances))
        marked = self.kernels @ (variances > (2 * NOISE) ** 2) / (self.kernels @ np.ones(len(sums)) + 1e-9)
        self.patterned = self.interpolation.T @ marked / (self.interpolation.T @ np.ones(len(marked)) + 1e-9)

    @classmethod
    def of(cls, setup: Setup) -> "Texels | None":
        """None for a reference that shows no skin."""
        mesh, surface, template = setup.reference, setup.own.surface, setup.template
        if not mesh.textures:
            edges = length(np.diff(surface.vertices[surface.edges], axis=1))
            if mesh.colours is None or is_plain(mesh.colours) or np.median(edges) > COARSEST_EDGE:
                return None
        mesh = _averaged(mesh, surface)

        def look(points: SurfacePoints) -> Floats:
            colours = cloud_colours(mesh, surface, points)
            assert colours is not None
            return brightness(colours[len(surface.vertices) :])

        wanted = (template.unwanted < 0.5) & ~template.loose
        return cls(surface, wanted, look) if surface.vertex_areas @ wanted > LEAST_AREA else None

    @classmethod
    def seen_on(cls, target: Cloud, fitted: Surface, rest: Surface, seen: Bools) -> "Texels | None":
        """The skin that a target shows, whose values are its brightness, where a fit lies on it."""

        def look(points: SurfacePoints) -> Floats:
            gaps, near = target.tree.query(points.interpolation(fitted) @ fitted.vertices, 3)
            return np.average(target.values[near, 0], axis=1, weights=1 / (gaps + TAP / 10))

        return cls(rest, seen, look) if rest.vertex_areas @ seen > LEAST_AREA else None

    def slopes(self, surface: Surface, chosen: Ints) -> Floats:
        """(q, 3) of the brightness, with the skin stretched as this surface has it."""
        slopes = surface.slopes.astype(np.float32).take(self.points.triangle[chosen], axis=0)
        return np.einsum("qc,qcd->qd", self._rises[chosen], slopes)


def _measured(look: Look, surface: Surface, points: SurfacePoints) -> tuple[Floats, Floats]:
    """(q,) the brightness, and (q, 3) how much its slope would add at each corner of the triangle."""
    corners = surface.vertices[surface.triangles]
    first = unit(corners[:, 1] - corners[:, 0])
    axes = np.stack([first, np.cross(unit(surface.area_vectors), first)], axis=2)
    steps = (TAP * surface.slopes @ axes)[points.triangle]
    angles = 2 * np.pi * np.arange(TAPS) / TAPS
    ring = np.c_[np.cos(angles), np.sin(angles)]

    def tapped(direction: Floats) -> Floats:
        return look(replace(points, weights=points.weights + steps @ direction))

    taps = np.array(list(in_threads(tapped, ring))).T
    flat = ((corners - corners[:, :1]) @ axes)[points.triangle]
    rises = np.einsum("qcd,qd->qc", flat, taps @ ring * (2 / TAPS / TAP))
    return taps.mean(axis=1).astype(np.float32), rises.astype(np.float32)


def _averaged(mesh: Mesh, surface: Surface) -> Mesh:
    """With textures so coarse that a few taps do not alias."""
    if mesh.uvs is None:
        return mesh
    sides = np.diff(mesh.uvs[mesh.triangle_corners[surface.source_triangle]], axis=1)
    density = np.median(np.abs(np.linalg.det(sides)) / (2 * length(surface.area_vectors) + 1e-30))

    def smaller(texture: Texture) -> Texture:
        height, width = texture.pixels.shape[:2]
        by = 2 ** int(np.log2(max(PIXEL * np.sqrt(density * height * width), 1)))
        if by == 1 or height % by or width % by:
            return texture
        blocks = texture.pixels.reshape(height // by, by, width // by, by, 3)
        return replace(texture, pixels=(blocks.sum(axis=(1, 3), dtype=np.uint32) // by**2).astype(np.uint8))

    return replace(mesh, textures=tuple(map(smaller, mesh.textures)))


@dataclass(frozen=True, eq=False)
class Comparison:
    """What the target shows under each of q texels. Light is taken out, patch by patch."""

    heights: Floats  # (q,) above the target
    normals: Floats  # (q, 3) the target's
    touching: Floats  # (q,) 0 to 1
    residuals: Floats  # (q,) of brightness, in deviations, and 0 where the two do not agree
    slopes: Floats  # (q, 3) of those
    agreement: Floats  # (q,) the correlation around each


class Target:
    """A cloud whose values are its brightness. That is drawn out into a grid too, for quick looks."""

    def __init__(self, target: Cloud) -> None:
        self.tree, self.table = target.tree, np.c_[target.points, target.normals, target.values].astype("f4")
        self._corner = (target.points.min(axis=0) - 2 * LAYERS * VOXEL).astype(np.float32)
        self._shape = np.minimum(np.ptp(target.points, axis=0) / VOXEL + 4 * LAYERS, MOST_VOXELS).astype(int)
        self._values = np.full(self._shape.prod(), np.nan, np.float16)
        points, normals = target.points.astype(np.float32), (VOXEL * target.normals).astype(np.float32)
        for layer in sorted(range(-LAYERS, LAYERS + 1), key=abs, reverse=True):
            self._values[self._index(points + layer * normals)] = target.values[:, 0]

    def at(self, points: Floats) -> Floats:
        """NaN where there is none."""
        return self._values[self._index(points)]

    def _index(self, points: Floats) -> Ints:
        cells = ((points - self._corner) * np.float32(1 / VOXEL)).astype(np.int32)
        x, y, z = (cells[..., axis].clip(0, size - 1) for axis, size in enumerate(self._shape.tolist()))
        return (x * int(self._shape[1]) + y) * int(self._shape[2]) + z


class View:
    """The texels that lie near one target."""

    def __init__(self, texels: Texels, target: Target, seen: Bools) -> None:
        self.texels, self.target, self._seen = texels, target, seen
        self.chosen = np.flatnonzero(texels.interpolation @ seen > 0)
        self.interpolation, self.values = texels.interpolation[self.chosen], texels.values[self.chosen]
        self.kernels: csr_matrix = texels.kernels[self.chosen]
        self._sums = self.kernels.T
        self._per_texel = 1 / (self.kernels @ np.ones(self.kernels.shape[1], np.float32) + 1e-9)

    def within(self, vertices: Bools) -> "View":
        return View(self.texels, self.target, self._seen & vertices)

    def spread(self, by_patch: Floats) -> Floats:
        """(q, k) from (c, k)"""
        return self.kernels @ by_patch * self._per_texel[:, None]

    def compared(self, surface: Surface) -> Comparison:
        places = self.interpolation @ surface.vertices.astype(np.float32)
        gaps, nearest = self.target.tree.query(places, eps=0.3, distance_upper_bound=2 * OFF, workers=limit())
        rows = self.target.table.take(nearest, axis=0, mode="clip")
        away, normals, slopes = places - rows[:, :3], rows[:, 3:6], self.texels.slopes(surface, self.chosen)
        facing = dot(normals, self.interpolation @ surface.normals.astype(np.float32))
        touching = (np.clip(2 - 2 * gaps / OFF, 0, 1) * np.clip(4 * (facing - FACING), 0, 1)).astype(
            np.float32
        )
        # The nearest point is a little aside, where the reference's slope says what to expect.
        both = np.c_[self.values - np.clip(dot(slopes, away), -OTHER, OTHER), rows[:, 6]]
        difference = both[:, 1] - both[:, 0]
        difference -= np.median(difference[touching > 0]) if touching.any() else 0
        weights = touching / (1 + (difference / (2 * OTHER)) ** 8)
        difference -= self.spread(self._means(difference[:, None], weights))[:, 0]
        weights /= 1 + (difference / (OTHER / 2)) ** 4
        ours, theirs = (both - self.spread(self._means(both, weights))).T
        even = weights / (1 + (ours / CONTRAST) ** 2 + (theirs / CONTRAST) ** 2)
        own, shared, other = self._means(np.c_[ours * ours, ours * theirs, theirs * theirs], even).T
        agreement = shared / np.sqrt((own + NOISE**2) * (other + NOISE**2))
        gain = np.clip(shared / (own + 1e-9), 0.5, 2)
        variance = np.maximum(other - 2 * gain * shared + gain**2 * own, 0) + NOISE**2
        # An edge agrees however far the skin has slid along it, which only what is left over shows.
        usual = np.minimum(own, self.texels.variance)
        strict = np.minimum(agreement, usual / np.sqrt(usual * (usual + variance) + 1e-12))
        gain, variance, alike, strict = self.spread(np.c_[gain, variance, agreement, strict]).T
        residuals = theirs - gain * ours
        weights *= np.clip((alike - AGREES[0]) / np.diff(AGREES), 0, 1) / (variance + residuals**2 / 9)
        scales = np.sqrt(weights, dtype=np.float32)
        slopes *= (scales * gain)[:, None]
        return Comparison(dot(away, normals), normals, touching, scales * residuals, slopes, strict)

    def _means(self, values: Floats, weights: Floats) -> Floats:
        return self._sums @ (values * weights[:, None]) / (self._sums @ weights + 1e-9)[:, None]
