"""Which features identify each place: oriented PCA (section 4 of the paper)."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..features.fields import FEATURES, NORMAL
from ..geometry.cloud import kd_tree
from ..geometry.similarity import Similarity

NORMAL_FLOOR, NORMAL_GENERIC = 0.03, 0.1
DISTANCE_FLOORS = (0.01, 0.005, 0.0025, 0.001)  # at each pyramid level
SIDE_LENGTH = 0.01  # diameters: how far apart two places count for facing at right angles
REACH = 0.1  # diameters from a trained place, beyond which its statistics give way to the mean


@dataclass(frozen=True, eq=False)
class Statistics:
    """Second moments of feature differences from the reference, at the samples of one stage."""

    points: Floats  # (q, 3) in the model's coordinates
    normals: Floats  # (q, 3)
    matching: Floats  # (q, F, F) at corresponding points: the paper's C_tau
    random: Floats  # (q, F, F) at random points: C_z

    def moved(self, by: Similarity) -> "Statistics":
        turn = np.eye(self.matching.shape[1], dtype=np.float32)
        turn[NORMAL, NORMAL] = by.rotation
        return Statistics(
            by(self.points), by.turn(self.normals), turn @ self.matching @ turn.T, turn @ self.random @ turn.T
        )

    def at(self, points: Floats, normals: Floats) -> tuple[Floats, Floats]:
        """Both moments at other points, from the nearest trained place; lengths in diameters."""
        tree = kd_tree(np.c_[self.points, SIDE_LENGTH * self.normals])
        gaps, nearest = tree.query(np.c_[points, SIDE_LENGTH * normals])
        far = np.clip(gaps / REACH, 0, 1)[:, None, None] ** 2
        matching, random = (
            (1 - far) * m[nearest] + far * m.mean(axis=0) for m in (self.matching, self.random)
        )
        return matching, random


def noise_floor(level: int) -> Floats:
    """(F,) deviations that scanning and remeshing add, which a clean collection does not show."""
    return np.array([DISTANCE_FLOORS[level], *[NORMAL_FLOOR] * 3, *(f.floor for f in FEATURES)])


def generic_moments() -> Floats:
    """(F, F) the guess at C_tau where nothing was learned."""
    return np.diag(np.array([0, *[NORMAL_GENERIC] * 3, *(f.generic for f in FEATURES)]) ** 2)


def oriented_pca(matching: Floats, random: Floats, count: int) -> Floats:
    """(q, F, count) solutions of C_z v = lambda C_tau v, largest lambda first, with v' C_tau v = 1."""
    whiten = np.linalg.inv(np.linalg.cholesky(matching)).transpose(0, 2, 1)
    axes = np.linalg.eigh(whiten.transpose(0, 2, 1) @ random @ whiten)[1]
    return whiten @ axes[:, :, ::-1][:, :, :count]
