"""Finding pose and scale from nothing: tips and hollows laid on each other, and sifted by ICP.

Lengths are in diameters: the reference's on its side, the target's on the other.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np
import scipy  # its ndimage loads on first use, which aligned input never makes
from scipy.spatial.transform import Rotation

from ...arrays import Floats, Ints, dot, length, unit
from ...geometry.cloud import Cloud
from ...geometry.rbf import Kernels
from ...geometry.similarity import Similarity
from ...threads import in_threads
from ..setup import Setup

GRID_CELLS = 300_000
STRAYS, GRID_MARGIN = 0.002, 0.1  # the share of points at each end that the grid leaves out; diameters around
TREE_SLACK = 0.2  # a point that is this share farther than the nearest will do
ASIDE = 0.3  # weight of a squared distance along the target, which sparse points cause too
DAMPING = 2e-3 * np.diag([1, 1, 1, 0.1, 0.1, 0.1, 0.1])  # on shift, turn and growth, for each unit of weight
MOST_GROWTH = 0.2  # logarithm, in one step
SKIN_SPACING, TARGET_SPACING = 0.025, 0.0125  # between the points that the search uses
GIVEN_SPACING = 0.02  # the target's, where only the given pose is refined
PROBES, FEW_PROBES, KEY_PROBES = 600, 160, 48  # that score a pose: at last, at first, and by a keypoint
ROUGH_RADIUS, SMOOTH_INTEREST = 0.1, 0.05  # within which roughness is measured; what a smooth place counts
KEY_RADIUS = 0.16  # the size of a tip or a hollow
KEY_POINTS, KEYS_APART = 3.5, 0.7  # points to that radius, and radii between keypoints
KEY_REACH = 0.25  # around a keypoint, within which its probes lie
KEY_TOLERANCE, KEY_SLANT = 0.05, 0.25  # of a guess at its keypoint, and how that grows with the distance
OUR_KEYS = (12, 8)  # tips and hollows
THEIR_KEYS, MORE_KEYS, MOST_PLENTY = (6, 4), (20, 10), 1.5  # a larger target has more to choose from
# The reference's diameter in diameters of the target, in groups that share their keypoints.
SIZES = np.geomspace(0.33, 3.3, 12).reshape(4, 3)
SPINS = Rotation.from_rotvec(np.outer(np.arange(12) * np.pi / 6, [0, 0, 1])).as_matrix()
KEPT_PER_KEY = 12  # guesses for each keypoint of the reference and each group of scales
PARTS = 4  # of the poses in a round, which threads share
APART = 0.12  # between poses that count as different
# The tolerance of each ICP step: for the given pose, and in each round, with the poses that it keeps.
GIVEN_TOLERANCES, GIVEN_SCORING = (0.2, 0.15, 0.1, 0.08, 0.06, 0.05, 0.04, 0.04), 0.03
ROUNDS = (((0.12, 0.1, 0.08, 0.06), 150), ((0.07, 0.06, 0.05, 0.04), 20), ((0.05, 0.04, 0.03, 0.03), 0))
SCORING = 0.7  # of a round's last tolerance
# A probe within these of the target, along it and across it, that does not fit counts so much against a pose.
OVER, BENEATH, MISFIT = 0.04, 0.12, 0.25


@dataclass(frozen=True, eq=False)
class Poses:
    """Similarities from the reference to the target."""

    rotations: Floats  # (h, 3, 3)
    scales: Floats  # (h,)
    shifts: Floats  # (h, 3)

    @classmethod
    def of(cls, pose: Similarity) -> "Poses":
        return cls(*(np.array([part], np.float32) for part in (pose.rotation, pose.scale, pose.shift)))

    @classmethod
    def joined(cls, groups: Iterable["Poses"]) -> "Poses":
        parts = zip(*((each.rotations, each.scales, each.shifts) for each in groups), strict=True)
        return cls(*map(np.concatenate, parts))

    def __len__(self) -> int:
        return len(self.scales)

    def __getitem__(self, chosen: Ints) -> "Poses":
        return Poses(self.rotations[chosen], self.scales[chosen], self.shifts[chosen])

    def one(self, index: int) -> Similarity:
        rotation = Rotation.from_matrix(self.rotations[index]).as_matrix()
        return Similarity(rotation, float(self.scales[index]), self.shifts[index].astype(float))

    def place(self, points: Floats) -> Floats:
        """(h, 3, n)"""
        turned = (self.rotations * self.scales[:, None, None]).reshape(-1, 3) @ points.T.astype(np.float32)
        return turned.reshape(len(self), 3, len(points)) + self.shifts[:, :, None]


# For (h, 3, n) points, the (6, h, n) position and normal of a nearest point of the target.
Nearest: TypeAlias = Callable[[Floats], Floats]


def _table(cloud: Cloud) -> Floats:
    return np.c_[cloud.points, cloud.normals].T.astype(np.float32, order="C")


def by_tree(cloud: Cloud) -> Nearest:
    table = _table(cloud)
    return lambda points: table.take(cloud.tree.query(points.transpose(0, 2, 1), eps=TREE_SLACK)[1], axis=1)


def by_grid(cloud: Cloud) -> Nearest:
    """Less exact than the tree, and much faster."""
    low, high = np.quantile(cloud.points, [STRAYS, 1 - STRAYS], axis=0) + GRID_MARGIN * np.array([[-1], [1]])
    cell = float(np.prod(high - low) / GRID_CELLS) ** (1 / 3)
    shape = np.ceil((high - low) / cell).astype(np.int32)
    corner, last = low.astype(np.float32)[:, None], (shape - 1).astype(np.float32)[:, None]

    def index(points: Floats) -> Ints:
        cells = np.clip((points - corner) * np.float32(1 / cell), 0, last).astype(np.int32)
        flat: Ints = (cells[:, 0] * shape[1] + cells[:, 1]) * shape[2] + cells[:, 2]
        return flat

    owner = np.full(int(shape.prod()), -1, np.int32)
    owner[index(cloud.points.T[None])[0]] = np.arange(len(cloud))
    empty = (owner < 0).reshape(shape)
    filled = scipy.ndimage.distance_transform_edt(empty, return_distances=False, return_indices=True)
    owner = owner[np.ravel_multi_index(tuple(filled.reshape(3, -1)), tuple(shape))]
    table = _table(cloud)
    return lambda points: table.take(owner.take(index(points)), axis=1)


@dataclass(frozen=True, eq=False)
class Meeting:
    """How each of n probes meets the target under each of h poses, in the reference's frame and unit."""

    height: Floats  # (h, n) above the target
    aside: Floats  # (h, n) squared distance along it, large beyond a boundary
    alike: Floats  # (h, n) cosine between the normals
    normals: Floats  # (h, 3, n) the target's

    def fit(self, tolerance: Floats | float) -> Floats:
        """(h, n) 1 for a probe that lies on the target and faces as it does, falling to 0."""
        near = 1 / (1 + (self.height**2 + ASIDE * self.aside) / tolerance**2)
        facing = np.maximum(self.alike, 0) ** 2
        return near * near * facing * facing


def meeting(poses: Poses, probes: Cloud, nearest: Nearest) -> Meeting:
    placed = poses.place(probes.points)
    found = nearest(placed).transpose(1, 0, 2)
    gap = (placed - found[:, :3]) / poses.scales[:, None, None]
    height = np.einsum("hdn,hdn->hn", gap, found[:, 3:])
    normals = poses.rotations.transpose(0, 2, 1) @ found[:, 3:]
    alike = np.einsum("hdn,dn->hn", normals, probes.normals.T.astype(np.float32))
    return Meeting(height, np.einsum("hdn,hdn->hn", gap, gap) - height**2, alike, normals)


def improved(poses: Poses, probes: Cloud, nearest: Nearest, tolerances: Sequence[float]) -> Poses:
    """After one step for each tolerance."""
    x, y, z = probes.points.T.astype(np.float32)
    shares = (probes.areas / probes.areas.sum()).astype(np.float32)
    for tolerance in tolerances:
        met = meeting(poses, probes, nearest)
        weights = met.fit(tolerance) * shares + np.float32(1e-9)
        u, v, w = met.normals.transpose(1, 0, 2)
        rows = np.stack([u, v, w, y * w - z * v, z * u - x * w, x * v - y * u, x * u + y * v + z * w], axis=1)
        weighted = rows * weights[:, None]
        system = weighted @ rows.transpose(0, 2, 1) + weights.sum(axis=1)[:, None, None] * DAMPING
        move = -np.linalg.solve(system, weighted @ met.height[:, :, None])
        poses = Poses(
            poses.rotations @ Rotation.from_rotvec(move[:, 3:6, 0]).as_matrix().astype(np.float32),
            poses.scales * np.exp(move[:, 6, 0].clip(-MOST_GROWTH, MOST_GROWTH)).astype(np.float32),
            poses.shifts
            + poses.scales[:, None] * (poses.rotations @ move[:, :3].astype(np.float32))[:, :, 0],
        )
    return poses


def score(poses: Poses, probes: Cloud, nearest: Nearest, tolerance: float) -> Floats:
    """The share of probes that fit, less a part of those that lie over the target and do not."""
    met = meeting(poses, probes, nearest)
    fit = met.fit(tolerance)
    over = (met.aside < OVER**2) & (np.abs(met.height) < BENEATH)
    return (fit - MISFIT * over * (1 - fit)).mean(axis=1)


def _sifted(
    poses: Poses, probes: Cloud, nearest: Nearest, tolerances: Sequence[float]
) -> tuple[Poses, Floats]:
    poses = improved(poses, probes, nearest, tolerances)
    return poses, score(poses, probes, nearest, SCORING * tolerances[-1])


def distinct(poses: Poses, scores: Floats, points: Floats, apart: float, count: int) -> Ints:
    """The best poses, skipping any that puts `points` within `apart` of where a better one does."""
    placed = poses.place(points)
    left, chosen = scores.astype(float), list[int]()
    while len(chosen) < count and left.max() > -np.inf:
        chosen.append(best := int(left.argmax()))
        gaps = np.sqrt(((placed - placed[best]) ** 2).sum(axis=1).mean(axis=1))
        left[gaps < apart * poses.scales[best]] = -np.inf
    return np.array(chosen)


@dataclass(frozen=True, eq=False)
class Keypoints:
    """The tips and hollows of a surface."""

    points: Floats  # (k, 3)
    frames: Floats  # (k, 3, 3) rotations whose last column is the normal
    signs: Floats  # (k,) 1 for a tip, -1 for a hollow


def smoothed(cloud: Cloud, radius: float) -> tuple[Floats, Floats]:
    """Mean points and mean normals within `radius` of each point; the normals are short where it is rough."""
    weights = Kernels(cloud.points, cloud.normals, radius).gram
    sums = weights @ (np.c_[cloud.points, cloud.normals, np.ones(len(cloud))] * cloud.areas[:, None])
    return sums[:, :3] / sums[:, 6:], sums[:, 3:6] / sums[:, 6:]


def keypoints(cloud: Cloud, radius: float, tips: int, hollows: int) -> Keypoints:
    """The places that stand out most from their surroundings within `radius`."""
    cloud = cloud.thinned(radius / KEY_POINTS)
    middles, normals = smoothed(cloud, radius)
    height = dot(cloud.points - middles, unit(normals)) * np.sqrt(length(normals))
    chosen: list[int] = []
    for sign, count in ((1, tips), (-1, hollows)):
        left = sign * height
        for _ in range(count):
            best = int(left.argmax())
            if left[best] == -np.inf or (left[best] <= 0 and chosen):
                break
            chosen.append(best)
            left[length(cloud.points - cloud.points[best]) < KEYS_APART * radius] = -np.inf
    normal = unit(normals[chosen])
    tangent = unit(np.cross(normal, np.eye(3)[np.abs(normal).argmin(axis=1)]))
    frames = np.stack([tangent, np.cross(normal, tangent), normal], axis=2)
    return Keypoints(cloud.points[chosen], frames, np.where(height[chosen] < 0, -1.0, 1.0))


def drawn(cloud: Cloud, weights: Floats, count: int) -> Cloud:
    """Points of the cloud, spread in proportion to `weights`, each counting the same."""
    running = np.cumsum(weights)
    some = cloud[np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])]
    return Cloud(some.points, some.normals, np.ones(count), some.values)


class Search:
    """The search for one reference."""

    def __init__(self, skin: Cloud) -> None:
        self.skin = skin.thinned(SKIN_SPACING)
        # A match counts for more where the surface is rough, since smooth areas fit almost anywhere.
        roughness = np.sqrt(np.maximum(1 - length(smoothed(self.skin, ROUGH_RADIUS)[1]), 0))
        self._interest = self.skin.areas * (roughness + SMOOTH_INTEREST)
        self.probes = drawn(self.skin, self._interest, PROBES)

    @classmethod
    def of(cls, setup: Setup) -> "Search":
        return cls(setup.template.skin)

    def refined(self, pose: Similarity, target: Cloud) -> tuple[Similarity, float]:
        """The pose after ICP, and its score from 0 to 1."""
        nearest = by_tree(target.thinned(GIVEN_SPACING * pose.scale))
        poses = improved(Poses.of(pose), self.probes, nearest, GIVEN_TOLERANCES)
        return poses.one(0), float(score(poses, self.probes, nearest, GIVEN_SCORING)[0])

    def candidates(self, target: Cloud, count: int) -> list[tuple[Similarity, float]]:
        """Up to `count` different poses with their scores, the most promising first."""
        target = target.thinned(TARGET_SPACING)
        grid, tree = by_grid(target), by_tree(target)
        poses = Poses.joined(in_threads(lambda scales: self._guesses(target, scales, grid), SIZES))
        means = ((self._few, grid), (self.probes, grid), (self.probes, tree))
        for (probes, nearest), (tolerances, kept) in zip(means, ROUNDS, strict=True):
            sift = partial(_sifted, probes=probes, nearest=nearest, tolerances=tolerances)
            parts = np.array_split(np.arange(len(poses)), min(len(poses), PARTS))
            moved, scored = zip(*in_threads(sift, (poses[part] for part in parts)), strict=True)
            poses, scores = Poses.joined(moved), np.concatenate(scored)
            apart = APART / 2 if kept else APART  # until the last round, near poses may still part
            best = distinct(poses, scores, self._few.points[::10], apart, kept or count)
            poses, scores = poses[best], scores[best]
        return [(poses.one(index), float(own)) for index, own in enumerate(scores)]

    @cached_property
    def _few(self) -> Cloud:
        return drawn(self.skin, self._interest, FEW_PROBES)

    @cached_property
    def _keys(self) -> tuple[Keypoints, list[Cloud]]:
        """The reference's keypoints, and probes around each."""
        keys = keypoints(self.skin, KEY_RADIUS, *OUR_KEYS)
        nearness = (np.exp(-((length(self.skin.points - point) / KEY_REACH) ** 2)) for point in keys.points)
        return keys, [drawn(self.skin, self._interest * near, KEY_PROBES) for near in nearness]

    def _guesses(self, target: Cloud, scales: Floats, nearest: Nearest) -> Poses:
        """For each keypoint of the reference, the best ways to lay it on one of the target."""
        counts = np.add(THEIR_KEYS, np.multiply(MORE_KEYS, min(MOST_PLENTY, 1 / scales[1]))).astype(int)
        theirs = keypoints(target, KEY_RADIUS * scales[1], *counts)
        ours, around = self._keys
        guesses = []
        for point, frame, sign, probes in zip(ours.points, ours.frames, ours.signs, around, strict=True):
            alike = np.flatnonzero((theirs.signs == sign) | ~(theirs.signs == sign).any())
            key, spin, scale = (g.ravel() for g in np.meshgrid(alike, np.arange(len(SPINS)), scales))
            rotations = theirs.frames[key] @ (SPINS @ frame.T)[spin]
            shifts = theirs.points[key] - scale[:, None] * (rotations @ point)
            poses = Poses(*(part.astype(np.float32) for part in (rotations, scale, shifts)))
            tolerance = (KEY_TOLERANCE + KEY_SLANT * length(probes.points - point)).astype(np.float32)
            scores = meeting(poses, probes, nearest).fit(tolerance).sum(axis=1)
            guesses.append(poses[np.argsort(-scores, kind="stable")[:KEPT_PER_KEY]])
        return Poses.joined(guesses)
