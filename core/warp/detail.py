"""After the stages, each vertex settles on the target, held by the stiffness of the surface itself.

Kernels move everything that is close together alike. Detail refinement follows the mesh's edges instead,
so lips and lids that touch each keep to their own side.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import diags

from ..arrays import Bools, Floats, dot, length, unit, weighted_median
from ..geometry.cloud import Cloud
from ..geometry.linear import conjugate_gradients, product
from ..geometry.mls import MLSSurface, MLSValues
from ..geometry.similarity import Similarity
from ..geometry.smoothing import Springs, along
from ..geometry.surface import Surface
from ..threads import beside
from .setup import Setup

STRETCHED = np.log(2)  # an edge that is halved or doubled
CREASED = np.radians(60)  # a hinge that has become so much sharper
NEARLY_STRETCHED, NEARLY_CREASED = 0.9 * STRETCHED, 0.8 * CREASED  # where a further step must stop
WORSE = 0.1  # logarithm or radians that a step may add to a place that was beyond those already
SLIVER = 1e-6  # of the mean area; such a triangle has no direction to speak of
# Lengths are in diameters.
COARSEST, FINEST = 0.03, 0.0003  # the relief that is smoothed away, at no detail and at full detail
FADE = 0.03  # where nothing pulls, the relief dies away over this length
LEAST_GAP, USUAL_GAPS = 0.004, 8  # a vertex is believed within the first, or this many median gaps
SPACING, DENSE = 0.008, 300_000  # at which the target is read; the points from which it is thinned first
PASSES, REPAIRS = 2, 3  # looks at the target, and solves after the second while any vertex is harmed
LETTING_GO, LEAST_HOLD = 3, 0.02  # how firmly a harmed vertex's neighbours let go too, and what stays
LINING, BENEATH, TUCKED = (
    0.008,
    0.003,
    0.015,
)  # from what is in view; its depth; and how far it is pushed at most
PINNED = 1e3  # the hold of a pin, against the pull of the target
# Pulls spread one edge an iteration, so a finer mesh needs more: so many a smoothing length, within bounds.
SPREADING, ITERATIONS, TOLERANCE = 8, (20, 100), 0.02


class Distortion:
    """Compares any shape of a surface with its shape at rest."""

    def __init__(self, rest: Surface) -> None:
        self._rest = rest
        twins = rest.half_edges.twins
        sound = length(rest.area_vectors) > SLIVER * length(rest.area_vectors).mean()
        twins = twins[sound[twins // 3].all(axis=1)]
        self._hinges = np.ascontiguousarray(twins.T // 3)
        self._hinge_ends = rest.triangles.ravel()[twins]
        self._lengths, self._angles = self._edge_lengths(rest), self._hinge_angles(rest)

    def stretch(self, surface: Surface) -> Floats:
        """(e,) the logarithm of each edge's growth, less that of the typical edge."""
        growth = np.log(self._edge_lengths(surface) / self._lengths)
        return growth - np.median(growth)

    def counted(self, vertices: Bools) -> tuple[Bools, Bools]:
        """The edges and the hinges between these vertices."""
        return vertices[self._rest.edges].all(axis=1), vertices[self._hinge_ends].all(axis=1)

    def bend(self, surface: Surface) -> Floats:
        """By how many radians each hinge has become sharper."""
        return self._hinge_angles(surface) - self._angles

    def at_vertices(self, surface: Surface) -> Floats:
        """(m,) the factor by which each vertex's worst edge has grown or shrunk."""
        worst = np.zeros(len(surface.vertices))
        stretch = np.abs(self.stretch(surface))
        for end in self._rest.edges.T:
            np.maximum.at(worst, end, stretch)
        return np.exp(worst)

    def since(self, before: Surface) -> Callable[[Surface], Bools]:
        """A test for the vertices that a further step has brought near to tearing or folding."""
        most_stretch = np.maximum(NEARLY_STRETCHED, np.abs(self.stretch(before)) + WORSE)
        most_bend = np.maximum(NEARLY_CREASED, self.bend(before) + WORSE)

        def harmed(after: Surface) -> Bools:
            flags = np.zeros(len(after.vertices), bool)
            flags[self._rest.edges[np.abs(self.stretch(after)) > most_stretch]] = True
            flags[self._hinge_ends[self.bend(after) > most_bend]] = True

            return flags

        return harmed

    def _edge_lengths(self, surface: Surface) -> Floats:
        one, other = self._rest.edges.T
        return length(surface.vertices.take(one, axis=0) - surface.vertices.take(other, axis=0)) + 1e-9

    def _hinge_angles(self, surface: Surface) -> Floats:
        one, other = unit(surface.area_vectors).take(self._hinges, axis=0)
        return np.arccos(np.clip(dot(one, other), -1, 1))


@dataclass(frozen=True, eq=False)
class Contact:
    """How each vertex meets the target."""

    distance: Floats  # (m,) signed, from the target or its continuation beyond a boundary
    gap: Floats  # (m,) from the target itself
    normals: Floats  # (m, 3) the target's
    support: Floats  # (m,) 0 to 1 that there is any target below the vertex
    inliers: Floats  # (m,) 0 to 1 that it lies over its partner


class DetailRefinement:
    """Adds to a smooth warp the relief that it is too coarse for."""

    def __init__(self, setup: Setup) -> None:
        template, settings, surface = setup.template, setup.settings, setup.template.surface
        self._matched, self._held, self.distortion = template.matched, setup.pin, Distortion(surface)
        self._passes = PASSES if settings.detail > 0 else 0
        self._smoothing = COARSEST * (FINEST / COARSEST) ** settings.detail * np.sqrt(settings.stiffness)
        springs = Springs(surface)
        self._areas, self._averaging = springs.areas, springs.averaging
        self._edge = float(np.median(springs.lengths))
        self._stiffness = springs.laplacian * np.float32(self._smoothing**2)
        self._lining = np.zeros(0, np.intp)
        if len(setup.keys):
            deep = along(surface, np.flatnonzero(template.matched > 0), LINING) > LINING
            self._lining = np.flatnonzero(deep & ~template.loose & (template.unwanted < 0.5))
        self._followed = template.followed

    def target(self, cloud: Cloud) -> MLSSurface:
        cloud = replace(cloud, values=cloud.values[:, :0])
        if len(cloud) > DENSE:  # relief finer than the reference's edges is only noise to it
            cloud = cloud.thinned(min(self._edge, SPACING) / 2)
        return MLSSurface(cloud, SPACING)

    def settle(
        self, smooth: Surface, target: MLSSurface, pose: Similarity, clutter: Floats | float
    ) -> tuple[Surface, Contact]:
        """`pose` takes `smooth` onto the target."""

        def read(surface: Surface) -> MLSValues:
            seen = target.read(pose(surface.vertices), pose.turn(surface.normals))
            normal, scale = pose.inverse().turn(seen.normal).astype(np.float32), pose.scale
            return replace(seen, distance=seen.distance / scale, normal=normal, nearest=seen.nearest / scale)

        since = beside(lambda: self.distortion.since(smooth))
        surface, contact = smooth, self._contact(read(smooth), clutter)
        offsets, allowed = np.zeros((len(self._areas), 3), np.float32), np.ones(len(self._areas))
        harm = since()
        for turn in range(self._passes):
            if turn:
                contact = self._contact(read(surface), clutter)
            goals = dot(contact.normals, offsets) - contact.distance
            for _ in range(REPAIRS if turn else 1):
                offsets = self._solve(offsets, contact.normals, goals, contact.inliers * allowed)
                surface = smooth.moved_to(smooth.vertices + offsets)
                if not (harmed := harm(surface)).any():
                    break
                allowed *= np.clip(1 - LETTING_GO * (self._averaging @ harmed) - harmed, LEAST_HOLD, 1)
            # The last moves are small, so the distances follow from them without another look.
            distance = dot(contact.normals, offsets) - goals
            gap = np.where(contact.support > 0.5, np.abs(distance), contact.gap)
            contact = replace(contact, distance=distance, gap=gap)
        return surface, contact

    def tucked(self, fitted: Surface, target: MLSSurface, pose: Similarity) -> Surface:
        """With the lining of lids and lips beneath the target, through which an expression may bring it."""
        if not len(self._lining):
            return fitted
        seen = target.read(pose(fitted.vertices[self._lining]))
        lifted = (seen.distance / pose.scale + BENEATH).clip(0) * (seen.support > 0.5)
        vertices = fitted.vertices.copy()
        vertices[self._lining] -= (lifted * (lifted < TUCKED))[:, None] * pose.inverse().turn(seen.normal)
        return fitted.moved_to(vertices)

    def _contact(self, seen: MLSValues, clutter: Floats | float) -> Contact:
        gap = np.where(seen.support > 0.5, np.abs(seen.distance), seen.nearest)
        support = seen.support * (1 - clutter * (seen.distance < -LEAST_GAP / 2))
        weights = support * self._matched
        usual = max(USUAL_GAPS * min(weighted_median(gap, weights * self._areas), LEAST_GAP), LEAST_GAP)
        return Contact(seen.distance, gap, seen.normal, support, weights / (1 + (gap / usual) ** 4))

    def _solve(self, start: Floats, normals: Floats, goals: Floats, inliers: Floats) -> Floats:
        pull = (self._areas * inliers).astype(np.float32)[:, None]
        rest = (self._smoothing / FADE) ** 2 + (0 if self._held is None else PINNED * self._held**2)
        system = self._stiffness + diags((self._areas * rest).astype(np.float32))
        own, pulling = system.diagonal()[:, None], normals * pull
        easing = pulling / (own * (own + pull))

        def multiply(x: Floats) -> Floats:
            return product(system, x) + pulling * dot(normals, x)[:, None]

        def precondition(x: Floats) -> Floats:
            return x / own - easing * dot(normals, x)[:, None]

        left = pulling * goals[:, None] - multiply(start)
        steps = int(np.clip(SPREADING * self._smoothing / self._edge, *ITERATIONS))
        return self._followed(start + conjugate_gradients(multiply, precondition, left, steps, TOLERANCE))
