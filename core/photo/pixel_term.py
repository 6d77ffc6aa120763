"""The difference between the photo and the lit, coloured model, at the vertices that show."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Floats, Ints, dot, length, unit, weighted_median
from ..geometry.cloud import kd_tree
from ..geometry.colour import srgb_slope, to_linear, to_srgb
from ..geometry.surface import Surface
from .canvas import Canvas
from .estimate import AMBIENT, DIRECTED, DIRECTION, GAIN, GLOSS, OFFSET, OWN, SHININESS, Estimate, Sight
from .scene import shading
from .visibility import reached

SAMPLES = 3000
NEIGHBOURS, BARE = 6, 0.6  # samples by a point of the silhouette, and their weight on bare surface
GRAZING = 0.6  # cosine below which the surface counts less
PATCH = 0.065  # diameters, over which errors are alike and so count once
QUIETEST = 0.004  # the least deviation of a channel
STRAY = 2.5  # deviations at which a sample counts a quarter


@dataclass(frozen=True, eq=False)
class PixelTerm:
    canvas: Canvas
    vertices: Ints  # (n,)
    counts: Floats  # (n,) how many independent samples each stands for
    sunlit: Floats  # (n,)
    moves: bool = True  # if not, it tells only of colour and light

    def linearised(self, estimate: Estimate) -> tuple[Floats, Floats]:
        basis, camera, light, chosen = estimate.basis, estimate.camera, estimate.light, self.vertices
        surface = basis.shaped(estimate.face.shape)
        points, normals, sky = surface.vertices[chosen], surface.normals[chosen], basis.sky[chosen]
        paint = basis.colours[chosen] + basis.tints[chosen] @ estimate.face.colour
        albedo = to_linear(paint)
        factor, added = shading(light, camera, points, normals, self.sunlit, sky)
        made = to_srgb(albedo * factor + added)
        shown, slopes = self.canvas.at(camera.project(points))
        by_linear = self.canvas.channels / srgb_slope(made)[:, None]  # (n, r, 3)

        seen, turned, sun = camera.seen(points), normals @ camera.rotation.T, light.direction
        eye, cosine = -unit(seen), turned @ sun
        reflected = 2 * cosine[:, None] * turned - sun
        mirrored, facing = np.maximum(dot(reflected, eye), 1e-9), dot(turned, eye)[:, None]
        shine = self.sunlit * light.gloss * mirrored**light.shininess
        strength = light.gain * light.directed
        by_shine = by_linear @ strength  # (n, r)
        lit = self.sunlit * (cosine > 0)
        by_cosine = by_linear @ (lit[:, None] * strength * albedo)[..., None]  # (n, r, 1)
        by_mirrored = (by_shine * (light.shininess * shine / mirrored)[:, None])[..., None]
        by_normal = by_cosine * sun + by_mirrored * 2 * (facing * sun + cosine[:, None] * eye)[:, None]
        by_sun = by_cosine * turned[:, None] + by_mirrored * (2 * facing * turned - eye)[:, None]
        by_seen = by_mirrored * ((mirrored[:, None] * eye - reflected) / length(seen)[:, None])[:, None]

        shapes = len(estimate.face.shape)
        if self.moves:
            by_turn = np.cross(turned[:, None], by_normal)
            jacobian = estimate.jacobian(chosen, points, -slopes, by_seen, by_turn)
            by_area = _across(by_normal @ camera.rotation, normals[:, None]).astype(np.float32)
            jacobian[..., :shapes] += by_area @ normal_changes(surface, basis.shapes, chosen)
        else:
            jacobian = np.zeros((*shown.shape, len(estimate.face.weights) + OWN), np.float32)
        by_paint = by_linear * (factor * srgb_slope(paint))[:, None]
        jacobian[..., shapes:-OWN] = by_paint.astype(np.float32) @ basis.tints[chosen]
        own = jacobian[..., -OWN:]
        ambient = albedo * np.outer(sky, light.gain * light.ambient)
        whole = albedo * factor + added - light.offset
        own[..., AMBIENT] = by_linear * ambient[:, None]
        own[..., DIRECTED] = by_linear * (whole - ambient)[:, None]
        own[..., DIRECTION] = _across(by_sun, sun)
        own[..., GLOSS] = by_shine * shine[:, None]
        own[..., SHININESS] = own[..., GLOSS] * (light.shininess * np.log(mirrored))[:, None]
        own[..., GAIN] = by_linear * whole[:, None]
        own[..., OFFSET] = by_linear
        return made @ self.canvas.channels.T - shown, jacobian

    def weights(self, residuals: Floats) -> Floats:
        """The noise is taken from the residuals, so that a photo counts as far as the model explains it."""
        variances, explained = self._noise(residuals)
        return np.outer(self.counts * explained, 1 / variances)

    def bare(self, estimate: Estimate, sight: Sight) -> Floats:
        """(m,) at the silhouette, 1 where the photo shows the model's own surface and 0 under hair."""
        explained = self._noise(self.linearised(estimate)[0])[1]
        boundary, shares = sight.pixels[sight.silhouette], np.zeros(len(sight.pixels))
        near = self.nearest(sight, boundary, NEIGHBOURS)
        shares[sight.silhouette] = np.minimum(explained[near].mean(axis=1) / BARE, 1) ** 2
        return shares

    def nearest(self, sight: Sight, spots: Floats, most: int) -> Ints:
        """(q, most or fewer) the samples that lie nearest to each of the spots in the image."""
        ranks = range(1, min(most, len(self.vertices)) + 1)
        found: Ints = kd_tree(sight.pixels[self.vertices]).query(spots, ranks)[1]
        return found

    def _noise(self, residuals: Floats) -> tuple[Floats, Floats]:
        """Each channel's variance, and for each sample a weight that falls from 1 as it strays."""
        usual = np.array([weighted_median(np.abs(column), self.counts) for column in residuals.T])
        variances = (1.48 * usual) ** 2 + QUIETEST**2
        return variances, 1 / (1 + (residuals**2 / variances).mean(axis=1) / STRAY**2) ** 2


def pixel_term(
    estimate: Estimate, sight: Sight, canvas: Canvas, blur: float, moves: bool
) -> PixelTerm | None:
    """`canvas` has been blurred by `blur` diameters. None if the photo shows nothing of the subject."""
    basis, surface = estimate.basis, sight.surface
    facing = sight.facing * np.clip(sight.facing / GRAZING, 0, 1) ** 2
    areas = surface.vertex_areas * facing * basis.region / basis.diameter**2
    shown = np.flatnonzero((areas > 0) & sight.visible & canvas.shows(sight.pixels))
    # Near the silhouette a pixel is mixed with what lies behind.
    inside = kd_tree(sight.pixels[sight.silhouette]).query(sight.pixels[shown])[0]
    areas = areas[shown] * np.clip(inside / (1.5 * blur * estimate.scale + 1) - 0.5, 0, 1)
    if not areas.sum() > 0:
        return None
    chances = np.minimum(SAMPLES * areas / areas.sum(), 1)
    taken = np.random.default_rng(0).random(len(sight.facing))[shown] < chances
    sun = estimate.light.direction @ estimate.camera.rotation
    sunlit = reached(sun, surface.vertices, surface.triangles, surface.normals)
    counts = areas[taken] / chances[taken] / (PATCH**2 + (4 * blur) ** 2)
    return PixelTerm(canvas, shown[taken], counts, sunlit[shown[taken]], moves)


def _across(vectors: Floats, direction: Floats) -> Floats:
    return vectors - dot(vectors, direction)[..., None] * direction


def normal_changes(surface: Surface, shapes: Floats, chosen: Ints) -> Floats:
    """(n, 3, k) the change of the vertices' area vectors with each weight, over those vectors' lengths."""
    corners, count = surface.triangles, len(surface.vertices)
    starts = np.arange(0, corners.size + 1, 3)
    around = csr_matrix((np.ones(corners.size), corners.ravel(), starts), (len(corners), count)).T.tocsr()[
        chosen
    ]
    around.data /= np.repeat(2 * length(around @ surface.area_vectors) + 1e-300, np.diff(around.indptr))
    # A triangle's area vector changes by half the cross product of a corner's opposite side and its move.
    sides = (surface.vertices[corners[:, [2, 0, 1]]] - surface.vertices[corners[:, [1, 2, 0]]]).reshape(-1, 3)
    result = np.empty((len(chosen), *shapes.shape[1:]), np.float32)
    for axis in range(3):
        after, before = (axis + 1) % 3, (axis + 2) % 3
        values, columns = (
            np.c_[sides[:, after], -sides[:, before]],
            3 * corners.reshape(-1, 1) + [before, after],
        )
        crossing = csr_matrix((values.ravel(), columns.ravel(), 2 * starts), (len(corners), 3 * count))
        result[:, axis] = (around @ crossing).astype(np.float32) @ shapes.reshape(3 * count, -1)
    return result
