"""The terms of a fit to a photo: landmarks, the silhouette on edges, and the pixels.

A term's pairing of the model with the photo is fixed. `linearised` gives its (n, r) residuals and their
(n, r, unknowns) Jacobian; `weights` gives one over each residual's variance, and less for outliers.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Floats, Ints, dot, length, srgb_slope, to_linear, to_srgb, unit, weighted_median
from ..geometry.cloud import kd_tree
from ..geometry.surface import Surface
from .basis import Basis
from .estimate import AMBIENT, DIRECTED, DIRECTION, GAIN, GLOSS, OFFSET, SHININESS, Canvas, Estimate, Sight
from .lighting import Values, shading
from .visibility import reached

# Deviations of a landmark from where the model has it, in diameters.
PLACING, ACROSS_OUTLINE, ALONG_OUTLINE = 0.0055, 0.007, 0.025
FINEST = 1.0  # pixels
STRAY_POINT = 3.0  # deviations at which a point counts half
CUSTOM = 1.0  # the cost by which hidden landmarks must fit better where they are than on the silhouette
SLIDE = 0.35  # diameters: the farthest that a landmark slides
STEPS = 21  # along each line of search
STRETCH = 0.04  # diameters of silhouette that count as one point
FAINT = 0.5  # the change across an edge that counts half, in deviations of the image's brightness
SHARPNESS = 0.15  # an edge's deviation, as a share of the reach
SPACING = 0.008  # diameters between the points
SAMPLES = 3000
NEIGHBOURS, BARE = 6, 0.6  # samples by a point of the silhouette, and their weight on bare surface
GRAZING = 0.6  # cosine below which the surface counts less
PATCH = 0.065  # diameters, over which errors are alike and so count once
QUIETEST = 0.004  # the least deviation of a channel
STRAY_PIXEL = 2.5  # deviations at which a sample counts a quarter


@dataclass(frozen=True, eq=False)
class PointTerm:
    """Draws points of the model to goals in the image."""

    vertices: Ints  # (n,)
    lifts: Floats  # (n, 3) from the vertex to the point
    goals: Floats  # (n, 2)
    axes: Floats  # (n, r, 2) directions in the image, each divided by the deviation along it
    trust: Values = 1.0  # (n, 1)

    def points(self, estimate: Estimate) -> Floats:
        return estimate.basis.points(estimate.face.shape, self.vertices) + self.lifts

    def linearised(self, estimate: Estimate) -> tuple[Floats, Floats]:
        points = self.points(estimate)
        misses = estimate.camera.project(points) - self.goals
        return dot(self.axes, misses[:, None]), estimate.jacobian(self.vertices, points, self.axes)

    def weights(self, residuals: Floats) -> Floats:
        inlier_weights = 1 / (1 + dot(residuals, residuals) / STRAY_POINT**2)
        return self.trust * np.broadcast_to(inlier_weights[:, None], residuals.shape)


def landmark_term(estimate: Estimate, goals: Floats, sight: Sight, slack: float = 1) -> PointTerm:
    """`goals` are NaN where a landmark is missing, and `slack` scales the deviations.

    People put a hidden landmark of the outline on the silhouette, and many trackers where it truly is.
    The reading that fits better is taken. While there is slack, it is too early to tell, and neither counts.
    """
    basis = estimate.basis
    across = unit((basis.mark_normals @ estimate.camera.rotation.T)[:, :2] + [1e-9, 0])
    vertices = _outline_vertices(basis, sight, across)
    slid = (vertices != basis.anchors)[:, None]
    deviations = np.where(basis.on_outline[:, None], [ACROSS_OUTLINE, ALONG_OUTLINE], PLACING)
    firmness = ~np.isnan(goals[:, :1]) / (slack * np.maximum(estimate.scale * deviations, FINEST))
    firmness *= ~slid | (slack <= 1)

    def term(vertices: Ints, lifts: Floats, across: Floats) -> PointTerm:
        axes = np.stack([across, across[:, ::-1] * [-1, 1]], axis=1) * firmness[:, :, None]
        return PointTerm(vertices, lifts, np.nan_to_num(goals), axes)

    def cost(reading: PointTerm) -> float:
        return float(np.log1p((length(reading.linearised(estimate)[0]) / STRAY_POINT) ** 2).sum())

    sliding = term(vertices, basis.lifts * ~slid, np.where(slid, sight.outward[vertices], across))
    fixed = term(basis.anchors, basis.lifts, across)
    return fixed if cost(fixed) + CUSTOM < cost(sliding) else sliding


def _outline_vertices(basis: Basis, sight: Sight, across: Floats) -> Ints:
    """Each landmark's vertex, or that of the silhouette beside it if it is on the outline and turned away."""
    vertices, contour = basis.anchors.copy(), sight.silhouette
    for mark in np.flatnonzero(basis.on_outline & (sight.facing[vertices] < 0)):
        way = (sight.seen[contour] - sight.seen[vertices[mark]]) / basis.diameter
        along = way[:, :2] @ [-across[mark, 1], across[mark, 0]]
        # Towards the camera and on the same side, which rules out the ear and the neck.
        allowed = (way[:, 2] < 0.01) & (sight.outward[contour] @ across[mark] > 0.6)
        costs = np.where(allowed, dot(way, way) + 30 * along**2, np.inf)
        if (costs < SLIDE**2).any():
            vertices[mark] = contour[costs.argmin()]
    return vertices


def edge_term(estimate: Estimate, sight: Sight, canvas: Canvas, reach: float, region: Floats) -> PointTerm:
    """Each point of the silhouette takes the clearest edge within `reach` diameters, if that runs its way.

    `region` is (m,), how much each vertex counts.
    """
    contour = sight.silhouette[region[sight.silhouette] > 0]
    contour = contour[canvas.frames(sight.pixels[contour])]
    cells = (sight.pixels[contour] // (SPACING * estimate.scale)) @ [1, 1j]
    contour = contour[np.unique(cells, return_index=True)[1]]
    across, pixels = sight.outward[contour], max(reach * estimate.scale, 2)
    offsets = np.linspace(-pixels, pixels, STEPS)
    spots = sight.pixels[contour, None] + offsets[:, None] * across[:, None]
    values, slopes = canvas.at(spots.reshape(-1, 2))
    values = values.reshape(len(contour), STEPS, len(canvas.channels))
    changes = length(values[:, 2:] - values[:, :-2])
    best = (changes * np.exp(-0.5 * (offsets[1:-1] / pixels) ** 2)).argmax(axis=1)
    rows, inner = np.arange(len(contour)), best.clip(1, STEPS - 4)
    before, peak, after = (changes[rows, inner + side] for side in (-1, 0, 1))
    between = (0.5 * (after - before) / np.maximum(2 * peak - before - after, 1e-9)).clip(-0.5, 0.5)
    goals = spots[rows, inner + 1] + (between * (offsets[1] - offsets[0]))[:, None] * across
    slopes = slopes.reshape(*values.shape, 2)[rows, inner + 1]
    aligned = ((slopes @ across[:, :, None]) ** 2).sum(axis=(1, 2)) / ((slopes**2).sum(axis=(1, 2)) + 1e-12)
    contrast = peak * STEPS / 4 / (canvas.values[..., 0].std() + 1e-3)
    trust = (best == inner) * aligned**4 * contrast**2 / (contrast**2 + FAINT**2)
    trust *= region[contour] * SPACING / STRETCH
    axes = across[:, None] / (SHARPNESS * pixels)
    return PointTerm(contour, np.zeros((len(contour), 3)), goals, axes, trust[:, None])


@dataclass(frozen=True, eq=False)
class PixelTerm:
    """Compares the lit model's colour at some vertices with the photo's."""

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

        shapes, weights = len(estimate.face.shape), len(estimate.face.weights)
        if self.moves:
            by_turn = np.cross(turned[:, None], by_normal)
            jacobian = estimate.jacobian(chosen, points, -slopes, by_seen, by_turn)
            by_area = _across(by_normal @ camera.rotation, normals[:, None]).astype(np.float32)
            jacobian[..., :shapes] += by_area @ _normal_changes(surface, basis.shapes, chosen)
        else:
            jacobian = np.zeros((*shown.shape, estimate.unknowns), np.float32)
        by_paint = by_linear * (factor * srgb_slope(paint))[:, None]
        jacobian[..., shapes:weights] = by_paint.astype(np.float32) @ basis.tints[chosen]
        own = jacobian[..., weights:]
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
        shares = np.zeros(len(sight.pixels))
        near = self.nearest(sight, sight.pixels[sight.silhouette], NEIGHBOURS)
        shares[sight.silhouette] = np.minimum(explained[near].mean(axis=1) / BARE, 1) ** 2
        return shares

    def nearest(self, sight: Sight, spots: Floats, most: int) -> Ints:
        """(q, most or fewer) the samples that lie nearest to each of the spots in the image."""
        ranks = range(1, min(most, len(self.vertices)) + 1)
        found: Ints = kd_tree(sight.pixels[self.vertices]).query(spots, ranks)[1]
        return found

    def _noise(self, residuals: Floats) -> tuple[Floats, Floats]:
        """Each channel's variance, and for each sample an inlier weight that falls from 1 as it strays."""
        usual = np.array([weighted_median(np.abs(column), self.counts) for column in residuals.T])
        variances = (1.48 * usual) ** 2 + QUIETEST**2
        return variances, 1 / (1 + (residuals**2 / variances).mean(axis=1) / STRAY_PIXEL**2) ** 2


Term: TypeAlias = PointTerm | PixelTerm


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


def _normal_changes(surface: Surface, shapes: Floats, chosen: Ints) -> Floats:
    """(n, 3, k) the change of the vertices' area vectors with each weight, over those vectors' lengths."""
    corners, count = surface.triangles, len(surface.vertices)
    starts = np.arange(0, corners.size + 1, 3)
    incidence = csr_matrix((np.ones(corners.size), corners.ravel(), starts), (len(corners), count))
    around = incidence.T.tocsr()[chosen]
    around.data /= np.repeat(2 * length(around @ surface.area_vectors) + 1e-300, np.diff(around.indptr))
    # A triangle's area vector changes by half the cross product of a corner's opposite side and its move.
    sides = (surface.vertices[corners[:, [2, 0, 1]]] - surface.vertices[corners[:, [1, 2, 0]]]).reshape(-1, 3)
    result = np.empty((len(chosen), *shapes.shape[1:]), np.float32)
    for axis in range(3):
        after, before = (axis + 1) % 3, (axis + 2) % 3
        values = np.c_[sides[:, after], -sides[:, before]]
        columns = 3 * corners.reshape(-1, 1) + [before, after]
        crossing = csr_matrix((values.ravel(), columns.ravel(), 2 * starts), (len(corners), 3 * count))
        result[:, axis] = (around @ crossing).astype(np.float32) @ shapes.reshape(3 * count, -1)
    return result
