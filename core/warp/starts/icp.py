"""Many guesses at a pose, scored and improved together by robust point-to-plane ICP."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy  # its ndimage loads on first use, which aligned input never makes
from scipy.spatial.transform import Rotation

from ...arrays import Floats, Ints
from ...geometry.cloud import Cloud
from ...geometry.similarity import Similarity

GRID_CELLS = 300_000
STRAYS, GRID_MARGIN = 0.002, 0.1  # the share of points at each end that the grid leaves out; diameters around
TREE_SLACK = 0.2  # a point that is this share farther than the nearest will do
ASIDE = 0.3  # weight of a squared distance along the target, which sparse points cause too
DAMPING = 2e-3 * np.diag([1, 1, 1, 0.1, 0.1, 0.1, 0.1])  # on shift, turn and growth, for each unit of weight
MOST_GROWTH = 0.2  # logarithm, in one step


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
    def joined(cls, groups: list["Poses"]) -> "Poses":
        return cls(
            *map(np.concatenate, zip(*((g.rotations, g.scales, g.shifts) for g in groups), strict=True))
        )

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
        return turned.reshape(len(self), 3, -1) + self.shifts[:, :, None]


class Nearest(Protocol):
    def __call__(self, points: Floats) -> Floats:
        """For (h, 3, n) points, the (6, h, n) position and normal of a nearest point of the target."""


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
    filled = scipy.ndimage.distance_transform_edt(
        (owner < 0).reshape(shape), return_distances=False, return_indices=True
    )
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


def improved(poses: Poses, probes: Cloud, nearest: Nearest, tolerances: tuple[float, ...]) -> Poses:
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


def distinct(poses: Poses, scores: Floats, points: Floats, apart: float, count: int) -> Ints:
    """The best poses, skipping any that puts `points` within `apart` of where a better one does."""
    placed = poses.place(points)
    left, chosen = scores.astype(float), list[int]()
    while len(chosen) < count and left.max() > -np.inf:
        chosen.append(best := int(left.argmax()))
        gaps = np.sqrt(((placed - placed[best]) ** 2).sum(axis=1).mean(axis=1))
        left[gaps < apart * poses.scales[best]] = -np.inf
    return np.array(chosen)
