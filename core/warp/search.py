"""Finding pose and scale from nothing: guesses at matching tips and hollows, sifted by ICP."""

from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from ..arrays import Floats, length
from ..geometry.cloud import Cloud
from ..geometry.similarity import Similarity
from .keypoints import Keypoints, keypoints, smoothed
from .poses import Nearest, Poses, by_grid, by_tree, contact, distinct, improved

KEY_RADIUS = 0.16
# The reference's diameter in diameters of the target, in groups that share their keypoints.
SIZES = np.geomspace(0.33, 3.3, 12).reshape(4, 3)
SPINS = Rotation.from_rotvec(np.outer(np.arange(12) * np.pi / 6, [0, 0, 1])).as_matrix()
KEPT_PER_KEY = 12  # guesses for each keypoint of the reference and each group of scales
APART = 0.12  # diameters between poses that count as different


class Search:
    """Lengths are in diameters: the reference's on its side, the target's on the other."""

    def __init__(self, skin: Cloud) -> None:
        self.skin = skin.thinned(0.025)
        # A match counts for more where the surface is rough, since smooth areas fit almost anywhere.
        roughness = np.sqrt(np.maximum(1 - length(smoothed(self.skin, 0.1)[1]), 0))
        self._interest = self.skin.areas * (roughness + 0.05)
        self.probes = self._drawn(self._interest, 600)

    def refined(self, pose: Similarity, target: Cloud) -> tuple[Similarity, float]:
        """The pose after ICP, and its score from 0 to 1."""
        nearest = by_tree(target.thinned(0.02 * pose.scale))
        poses = improved(
            Poses.of([pose]), self.probes, nearest, (0.2, 0.15, 0.1, 0.08, 0.06, 0.05, 0.04, 0.04)
        )
        return poses.one(0), float(self._score(poses, self.probes, nearest, 0.03)[0])

    def candidates(self, target: Cloud, count: int) -> list[tuple[Similarity, float]]:
        """Up to `count` different poses with their scores, the most promising first."""
        target = target.thinned(0.0125)
        grid, tree = by_grid(target), by_tree(target)
        poses = Poses.joined([guess for scales in SIZES for guess in self._guesses(target, scales, grid)])
        rounds = (
            (self._few, grid, (0.12, 0.1, 0.08, 0.06), 150),
            (self.probes, grid, (0.07, 0.06, 0.05, 0.04), 20),
            (self.probes, tree, (0.05, 0.04, 0.03, 0.03), count),
        )
        for probes, nearest, tolerances, kept in rounds:
            poses = improved(poses, probes, nearest, tolerances)
            scores = self._score(poses, probes, nearest, 0.7 * tolerances[-1])
            best = distinct(poses, scores, self._few.points[::10], APART / 2 if kept > count else APART, kept)
            poses, scores = poses[best], scores[best]
        return [(poses.one(index), float(score)) for index, score in enumerate(scores)]

    @cached_property
    def _few(self) -> Cloud:
        return self._drawn(self._interest, 160)

    @cached_property
    def _keys(self) -> tuple[Keypoints, list[Cloud]]:
        """The reference's keypoints, and probes around each."""
        keys = keypoints(self.skin, KEY_RADIUS, tips=12, hollows=8)
        nearness = (np.exp(-((length(self.skin.points - point) / 0.25) ** 2)) for point in keys.points)
        return keys, [self._drawn(self._interest * near, 48) for near in nearness]

    def _guesses(self, target: Cloud, scales: Floats, nearest: Nearest) -> list[Poses]:
        """For each keypoint of the reference, the best ways to lay it on one of the target."""
        plenty = min(1.5, 1 / scales[1])
        theirs = keypoints(target, KEY_RADIUS * scales[1], int(6 + 20 * plenty), int(4 + 10 * plenty))
        ours, around = self._keys
        guesses = []
        for point, frame, sign, probes in zip(ours.points, ours.frames, ours.signs, around, strict=True):
            alike = np.flatnonzero((theirs.signs == sign) | ~(theirs.signs == sign).any())
            key, spin, scale = (g.ravel() for g in np.meshgrid(alike, np.arange(len(SPINS)), scales))
            rotations = theirs.frames[key] @ (SPINS @ frame.T)[spin]
            shifts = theirs.points[key] - scale[:, None] * (rotations @ point)
            poses = Poses(*(part.astype(np.float32) for part in (rotations, scale, shifts)))
            tolerance = (0.05 + 0.25 * length(probes.points - point)).astype(np.float32)
            scores = contact(poses, probes, nearest).fit(tolerance).sum(axis=1)
            guesses.append(poses[np.argsort(-scores, kind="stable")[:KEPT_PER_KEY]])
        return guesses

    def _drawn(self, weights: Floats, count: int) -> Cloud:
        """Points of the skin, spread in proportion to `weights`, each counting the same."""
        running = np.cumsum(weights)
        some = self.skin[np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])]
        return Cloud(some.points, some.normals, np.ones(count), some.values)

    @staticmethod
    def _score(poses: Poses, probes: Cloud, nearest: Nearest, tolerance: float) -> Floats:
        """The share of probes that fit, less a part of those that lie over the target and do not."""
        met = contact(poses, probes, nearest)
        fit = met.fit(tolerance)
        over = (met.aside < 0.04**2) & (np.abs(met.height) < 0.12)
        return (fit - 0.25 * over * (1 - fit)).mean(axis=1)
