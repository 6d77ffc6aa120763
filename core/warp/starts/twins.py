"""Turns under which the reference looks nearly the same, and the few places that tell them apart.

A jug that is spun about its axis fits everywhere but at its handle, so only the handle can show the pose.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ...arrays import Bools, Floats, correlation, length
from ...features.fields import relief
from ...features.pyramid import FINEST
from ...geometry.cloud import Cloud
from ...geometry.similarity import Similarity
from ..setup import Setup
from .search import APART, Nearest, Poses, Search, by_grid, by_tree, distinct, drawn, improved, meeting

SPINS = 72  # about each principal axis
FEW_PROBES, PROBES = 64, 400
ROUGH, FINE = (0.1, 0.08, 0.06), (0.04, 0.03, 0.02, 0.015)  # tolerances of ICP steps, in diameters
ROUGHLY, CLOSELY = 0.5, 0.75  # the share of the area that must fit after each
SAME_RELIEF = 0.6  # a correlation that does in place of the close fit, as a warp would make up the rest
GLANCE = 0.75  # of those two limits, for the few probes
NEAR, MOST = APART / 4, 200  # diameters between twins that count as one; how many are kept
COMPARED = 16  # twins, against which each place is tried
TELLING = (0.008, 0.03)  # tolerances at which a place is found again: exactly, and roughly
SHARPNESS = 3  # the power of a place's misfit that is its weight
NOISE = 0.02  # of a misfit


class Ranking(NamedTuple):
    """How a pose fares against its twins."""

    other: Similarity  # the best of those that lie elsewhere
    odds: float  # its misfit at the telltale places, over that of the pose itself
    lead: float  # the same of the third best, over the other's


class Twins:
    """Of one reference. Most have none."""

    def __init__(self, setup: Setup) -> None:
        self._whole, self._skin = setup.template.skin, setup.once(Search.of).skin
        self._fields = setup.template.fields
        self._few, self._probes = (drawn(self._skin, self._skin.areas, n) for n in (FEW_PROBES, PROBES))
        grid = by_grid(self._skin)
        poses = improved(_spins(self._skin), self._few, grid, ROUGH)
        likely = meeting(poses, self._few, grid).fit(ROUGH[1]).mean(axis=1) > ROUGHLY
        self.poses = self._checked(poses[np.flatnonzero(likely)], grid)

    def _checked(self, poses: Poses, grid: Nearest) -> Poses:
        if len(poses := self._different(poses)):  # a smooth shape has many, which a glance rules out
            poses = poses[np.flatnonzero(self._alike(poses, self._few, grid, GLANCE))]
        if not len(poses):
            return poses
        poses, alike = self._settled(poses)
        return self._different(poses[np.flatnonzero(alike)])

    def _different(self, poses: Poses) -> Poses:
        """From one another, and from no turn at all."""
        if not len(poses := poses[np.flatnonzero(self._gaps(poses, Similarity()) > APART / 2)]):
            return poses
        return poses[distinct(poses, np.zeros(len(poses)), self._few.points, NEAR, MOST)]

    def has(self, turn: Similarity) -> bool:
        """Whether the reference, moved so, lies on itself."""
        return bool(self._settled(Poses.of(turn))[1][0])

    def _settled(self, poses: Poses) -> tuple[Poses, Bools]:
        """After ICP, with whether each is a twin."""
        poses = improved(poses, self._probes, self._nearest, (*ROUGH[1:], *FINE))
        return poses, self._alike(poses, self._probes, self._nearest)

    def _alike(self, poses: Poses, probes: Cloud, nearest: Nearest, share: float = 1) -> Bools:
        """Whether the surface or its relief repeats, by this share of what makes a twin."""
        close: Bools = meeting(poses, probes, nearest).fit(FINE[-1]).mean(axis=1) > share * CLOSELY
        feet = nearest(poses.place(probes.points)).reshape(6, -1).T
        ours, theirs = self._relief(probes.points, probes.normals), self._relief(feet[:, :3], feet[:, 3:])
        found = [correlation(ours, each, probes.areas) for each in theirs.reshape(len(poses), -1)]
        return close | (np.array(found) > share * SAME_RELIEF)

    def _relief(self, points: Floats, normals: Floats) -> Floats:
        return relief(self._fields.at(points, FINEST, normals).values)

    @cached_property
    def _nearest(self) -> Nearest:
        return by_tree(self._whole)

    def ranked(self, pose: Similarity, others: Iterable[Similarity], target: Cloud) -> Ranking:
        """Among `pose`, its twins and some `others`, each of which takes the reference onto the target."""
        twins = [pose.after(self.poses.one(index)) for index in range(len(self.poses))]
        poses = Poses.joined(map(Poses.of, (pose, *twins, *others)))
        nearest, areas = by_tree(target.thinned(TELLING[0] * pose.scale)), self._skin.areas
        steering = drawn(self._skin, areas / areas.sum() + self._telltale, PROBES)
        poses = improved(poses, steering, nearest, FINE)
        met = meeting(poses, drawn(self._skin, self._telltale, PROBES), nearest)
        misfits = NOISE + 1 - np.mean([met.fit(tolerance) for tolerance in TELLING], axis=(0, 2))
        # ICP may shift the pose a little, but one that it has carried off is another.
        settled = poses.one(0) if self._gaps(poses, pose)[0] < APART else pose
        here = np.minimum(self._gaps(poses, pose), self._gaps(poses, settled)) < APART / 2
        own, misfits = misfits[here].min(initial=NOISE + 1), np.where(here, np.inf, misfits)
        other = poses.one(best := int(misfits.argmin()))
        third = misfits[self._gaps(poses, other) > APART / 2].min(initial=np.inf)
        return Ranking(other, float(misfits[best] / own), float(third / misfits[best]))

    @cached_property
    def _telltale(self) -> Floats:
        """Weights on the skin that sum to 1: high where it does not meet itself."""
        some = self.poses[np.arange(0, len(self.poses), 1 + len(self.poses) // COMPARED)]
        fits = meeting(Poses.joined([Poses.of(Similarity()), some]), self._skin, self._nearest).fit(FINE[-1])
        misfit = np.maximum(fits[0] - fits[1:], 0)  # at a sharp edge, not even the same pose fits well
        weights = self._skin.areas * ((misfit**SHARPNESS).mean(axis=0) + 1e-12)
        return weights / weights.sum()

    def _gaps(self, poses: Poses, other: Similarity) -> Floats:
        """(h,) in diameters, between the places where they put the reference."""
        apart = poses.place(self._few.points).transpose(0, 2, 1) - other(self._few.points)
        return length(apart).mean(axis=1) / other.scale


def _spins(skin: Cloud) -> Poses:
    """About each principal axis, upright and upside down."""
    axes = np.linalg.eigh(np.cov(skin.points.T, aweights=skin.areas))[1].T
    angles = np.arange(SPINS)[:, None] * 2 * np.pi / SPINS
    turns = []
    for axis, across in zip(axes, np.roll(axes, 1, axis=0), strict=True):
        spins = Rotation.from_rotvec(angles * axis)
        turns += [spins.as_matrix(), (spins * Rotation.from_rotvec(np.pi * across)).as_matrix()]
    rotations = np.concatenate(turns).astype(np.float32)
    return Poses(rotations, np.ones(len(rotations), np.float32), np.zeros((len(rotations), 3), np.float32))
