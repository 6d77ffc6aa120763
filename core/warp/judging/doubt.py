"""The error to expect at each vertex, and the worst place in an artist's words. Lengths are in diameters."""

import numpy as np

from ...arrays import Floats, length, weighted_median
from ...features.pyramid import FINEST, SPACINGS
from ...geometry.cloud import kd_tree
from ...geometry.surface import Surface
from ..detail import Contact
from ..motion.face import Face
from ..motion.lids import SWEEP, is_lid
from ..motion.refining import Refined
from ..motion.seam import Seam
from ..setup import Setup
from ..verdict import Place
from .measures import WRONG

SPARSE = 0.5  # the share of a region that must lie over the target, for its evidence to count in full
USUAL, TEXTURED = 0.005, 0.0006  # of a fit to shape alone, and to a texture that agrees fully
GUESSED, FARTHEST = 0.1, 0.024  # of an unseen vertex: for each diameter from a seen one, and at most
SLIDING = 5.0  # a place slides so many times as far as the relief on it differs from the reference's
ROUGHER = 6.0  # times the usual such difference, below which one on the lips is only the scan's own
STRETCHING = 0.75  # mean logarithm of the edges' change, from which the corners of a mouth are uncertain
LIPS, AJAR, GAPING = (
    0.04,
    0.015,
    0.008,
)  # around an opening; the width of an open one; the relief of a missed one
ASTRAY, BETWEEN, PART = 0.025, 0.2, 0.0008  # from a partner: at least, and at most; and the share of the area
INLAND = 0.06  # from the reference's boundary, within which the target may simply go on
LOST = 0.15  # the correlation of the texture over a region, below which it is another place's
CORNER_ERROR = 0.003  # of those that are found on the target
MARKED = 0.06  # from a marker, within which it vouches for the fit


class Doubt:
    """Of one reference."""

    def __init__(self, setup: Setup) -> None:
        self._setup, template, surface = setup, setup.template, setup.template.surface
        self._areas = surface.vertex_areas * template.matched
        self._spread = template.spread(SPACINGS[FINEST])
        self._inland = (template.to_boundary(self._spread @ surface.vertices) > INLAND) & (
            self._spread @ template.matched > 0.5
        )
        face = setup.once(Face.of)
        self._face, self._seam = [face.mouth, *face.eyes] if face else [], setup.once(Seam.of)
        self._around = [
            np.flatnonzero(
                kd_tree(surface.vertices[each.edge]).query(surface.vertices, distance_upper_bound=LIPS)[0]
                < LIPS
            )
            for each in self._face
        ]

    def errors(
        self, smooth: Refined, fitted: Surface, contact: Contact, stretch: Floats
    ) -> tuple[Floats, Place]:
        """(m,) and the worst place. `fitted` is `smooth` with its detail."""
        state, points = smooth.attempt.state, fitted.vertices
        weights = self._areas * np.maximum(contact.support, smooth.clutter)  # lips under a beard are in doubt
        relief = np.minimum(length(points - smooth.surface.vertices) + contact.gap, 0.02)
        relief, strain = self._pooled(np.c_[relief, np.log(stretch)], weights).T
        usual = np.hypot(USUAL * state.looseness, SLIDING * relief)
        if tracked := smooth.tracked:
            usual = np.minimum(
                usual, TEXTURED / np.maximum(tracked.agreement * tracked.cover**0.5, 0.01) ** 2
            )
        if (seen := contact.inliers > 0.5).any():
            depth = kd_tree(points[seen]).query(points, eps=1)[0]
            usual = np.maximum(usual, GUESSED * depth)
        # Relief differs from one member to the next, on an ear above all, so only these findings condemn.
        findings = [self._astray(smooth, fitted, contact), self._lost(smooth)]
        if self._face:
            rough = max(WRONG / SLIDING, ROUGHER * weighted_median(relief, weights + 1e-12))
            findings.append(self._mouth(points, relief * WRONG / rough, strain * (tracked is None)))
            findings.append(self._corners(smooth, points))
            findings += [self._eye(smooth, points, contact, side) for side in (1, 2)]
        vouched: Floats | float = 1.0
        if markers := smooth.attempt.markers:
            gaps = kd_tree(markers.probes.rest).query(
                self._setup.vertices.rest, distance_upper_bound=2 * MARKED
            )[0]
            vouched = np.clip(gaps / MARKED, 0.3, 1)
        errors, words = max(findings, key=lambda each: np.max(each[0] * vouched))
        worst = int((errors * vouched).argmax())
        total = np.max([np.minimum(usual, FARTHEST), *(each for each, _ in findings)], axis=0) * vouched
        return total, Place(
            int(fitted.source[worst]), float((errors * vouched)[worst]), words.format(self._name(worst))
        )

    def _pooled(self, values: Floats, weights: Floats, scale: int = 3) -> Floats:
        """(m, c) means around each vertex, which fade where there is little to take the mean of."""
        kernels = self._setup.template.rbf.at_vertices[scale]
        *sums, mass, whole = (kernels.T @ np.c_[values * weights[:, None], weights, self._areas]).T
        means = np.transpose(sums) / np.maximum(mass, SPARSE * whole + 1e-12)[:, None]
        sharp = kernels.multiply(kernels).tocsr()
        return np.asarray(sharp @ means / (sharp @ np.ones(len(means)) + 1e-12)[:, None])

    def _mouth(self, points: Floats, misfit: Floats, strain: Floats) -> tuple[Floats, str]:
        errors, lips = np.zeros(len(points)), self._around[0]
        errors[lips] = np.maximum(misfit, strain * WRONG / STRETCHING)[lips]
        if misfit[lips].max() < errors.max():
            return (
                errors,
                "the mouth is stretched so far that its corners may have slid; check them, or mark them",
            )
        if misfit[lips].max() > SLIDING * GAPING and self._face[0].gap(points) < 3 * AJAR:
            return errors, "the mouth is open on the scan and shut on the fit; add markers on the lips"
        return errors, "the lips do not follow the scan's; add markers on them and on their corners"

    def _corners(self, smooth: Refined, points: Floats) -> tuple[Floats, str]:
        errors = np.zeros(len(points))
        if self._seam and smooth.corners is not None and not smooth.tracked:
            ours = points[self._seam.corners]
            for corner, gap in zip(ours, np.nan_to_num(length(ours - smooth.corners)), strict=True):
                errors = np.maximum(
                    errors, (gap - CORNER_ERROR) * np.clip(1 - length(points - corner) / MARKED, 0, 1)
                )
        return errors, "the corners of the mouth lie elsewhere on the scan; add markers on them"

    def _eye(self, smooth: Refined, points: Floats, contact: Contact, side: int) -> tuple[Floats, str]:
        eye, errors = self._face[side], np.zeros(len(points))
        upper, lower = eye.sides(points)
        way = smooth.inner(points[eye.upper] + np.multiply.outer(SWEEP, lower - upper)[:, None])
        shown = contact.support[self._around[side]].mean() > 0.5
        if shown and length(upper - lower) > WRONG and is_lid(smooth.attempt.fields.pyramid.finest, way):
            errors[self._around[side]] = length(upper - lower)
        cure = (
            "add markers on its lids"
            if len(self._setup.keys)
            else "warp with the head model, or mark its lids"
        )
        return errors, f"the {eye.name} is shut on the scan and open on the fit; {cure}"

    def _astray(self, smooth: Refined, fitted: Surface, contact: Contact) -> tuple[Floats, str]:
        """A part that has no partner, such as a finger, near a part of the target that has none either."""
        errors, words = (
            np.zeros(len(contact.gap)),
            "{} has missed its partner on the scan; add a marker there",
        )
        spots, clutter = self._spread @ fitted.vertices, self._spread @ (smooth.clutter + errors)
        target = smooth.attempt.fields.pyramid.clouds[FINEST].moved(smooth.inner.inverse())
        gaps, near = kd_tree(spots).query(target.points, eps=0.2, distance_upper_bound=BETWEEN)
        near = np.minimum(near, len(spots) - 1)
        bare = (gaps > ASTRAY) & (gaps < BETWEEN) & self._inland[near] & (clutter[near] < 0.1)
        idle = np.flatnonzero(
            (contact.gap > ASTRAY) & (contact.support > 0.5) & (self._areas > 0) & (smooth.clutter < 0.1)
        )
        if len(idle) and target.areas @ bare > PART * np.pi:
            apart = kd_tree(target.points[bare]).query(fitted.vertices[idle], distance_upper_bound=BETWEEN)[0]
            if self._areas[idle] @ (close := apart < BETWEEN) > PART * np.pi:
                errors[idle[close]] = np.maximum(apart[close], 1.1 * WRONG)
        return errors, words

    def _lost(self, smooth: Refined) -> tuple[Floats, str]:
        errors, words = (
            np.zeros(len(self._areas)),
            "the skin of {} is not the scan's skin there; add a marker on it",
        )
        if tracked := smooth.tracked:
            unlike = self._pooled(
                1 - tracked.agreement[:, None], self._areas * tracked.cover * tracked.patterned, 2
            )[:, 0]
            errors = WRONG * (unlike.clip(0) / (1 - LOST)) ** 8
        return errors, words

    def _name(self, vertex: int) -> str:
        """By the nearest opening, or by a vertex group that holds it and little else."""
        source = self._setup.template.surface.source
        for opening, around in zip(self._face, self._around, strict=True):
            if vertex in around:
                return f"the {opening.name}"
        groups = {
            name: w[source] @ self._areas
            for name, w in self._setup.reference.groups.items()
            if w[source[vertex]] > 0.5
        }
        name = min(groups, key=groups.__getitem__, default="")
        return (
            f"the part in the group '{name}'" if name and groups[name] < self._areas.sum() / 4 else "one part"
        )
