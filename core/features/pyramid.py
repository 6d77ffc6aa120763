"""One surface at several resolutions, and what a feature must supply to be measured on it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Floats
from ..geometry.cloud import Cloud
from ..geometry.mls import MLSSurface, tangent_inverse
from ..threads import beside

# Distances between points, coarse to fine, in diameters of the reference.
SPACINGS = (0.1, 0.05, 0.025, 0.0125)
FINEST = len(SPACINGS) - 1


class Pyramid:
    """A cloud thinned to each of the SPACINGS, and the means to carry values between the levels."""

    def __init__(self, cloud: Cloud) -> None:
        self.clouds = [cloud.thinned(SPACINGS[FINEST])]
        self._down: list[csr_matrix] = []
        for spacing in reversed(SPACINGS[:-1]):
            finer = self.clouds[0]
            self._down.insert(0, finer.averaging(finer.cells(spacing)))
            self.clouds.insert(0, finer.merged(self._down[0]))
        # They are ready by the time that the features have been measured.
        levels = zip(self.clouds, self.clouds[1:], SPACINGS, strict=False)
        self._up = [beside(partial(_interpolation, *level)) for level in levels]
        self.finest = MLSSurface(self.clouds[FINEST], SPACINGS[FINEST])

    def resample(self, values: Floats, source: int, goal: int) -> Floats:
        """Values at one level's points, averaged onto a coarser level or interpolated onto a finer one."""
        for level in range(source, goal):
            values = self._up[level]() @ values
        for level in reversed(range(goal, source)):
            values = self._down[level] @ values
        return values

    def blurred(self, values: Floats, level: int) -> Floats:
        """Values at the finest points, without the detail that `level` cannot hold."""
        return self.resample(self.resample(values, FINEST, level), level, FINEST)


def _interpolation(coarse: Cloud, fine: Cloud, spacing: float) -> csr_matrix:
    """Exact for linear functions; a plain mean would print the thinning grid onto every gradient."""
    count = min(7, len(coarse))
    gaps, near = coarse.tree.query(fine.points, range(1, count + 1))
    rows = np.c_[coarse.points, coarse.normals].astype(np.float32).take(near, axis=0)
    normals = fine.normals.astype(np.float32)
    alike = (rows[:, :, 3:] @ normals[:, :, None])[:, :, 0]
    kernel = ((gaps[:, -1:] ** 2 - gaps**2) / spacing**2 + 1e-4) ** 2
    weights = kernel * coarse.areas[near] * np.clip(2 * alike, 1e-3, 1)
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    middle = weights[:, None] @ rows[:, :, :3]
    spread = rows[:, :, :3] - middle
    moments = (spread * weights[:, :, None]).transpose(0, 2, 1) @ spread
    offsets = fine.points.astype(np.float32) - middle[:, 0]
    slope = tangent_inverse(moments, normals, 0.03 * spacing**2) @ offsets[:, :, None]
    weights *= 1 + np.clip((spread @ slope)[:, :, 0], -1, 2)
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(0, near.size + 1, count)
    return csr_matrix((weights.ravel(), near.ravel(), starts), (len(fine), len(coarse)))


@dataclass(frozen=True)
class Feature:
    """A scalar function of space, given as bands of values on the surface that add up to it."""

    name: str
    # (points, bands) values at the points of pyramid level `level`; None if the surface lacks the feature
    measure: Callable[[Pyramid], Floats | None]
    level: int
    # For each band, the distance from the surface over which it fades to zero; infinite if it does not.
    reach: tuple[float, ...]
    # Deviation between corresponding points: the least that training may assume, and the guess without it.
    floor: float
    generic: float
