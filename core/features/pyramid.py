"""One surface at several resolutions, with values passed between them."""

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Floats
from ..geometry.cloud import Cloud
from ..geometry.reading import Reader

# Distances between points, coarse to fine, in diameters of the reference.
SPACINGS = (0.1, 0.05, 0.025, 0.0125)
FINEST = len(SPACINGS) - 1


class Pyramid:
    def __init__(self, cloud: Cloud) -> None:
        self.clouds = [cloud.thinned(SPACINGS[FINEST])]
        self._down: list[csr_matrix] = []
        for spacing in reversed(SPACINGS[:-1]):
            finer = self.clouds[0]
            self._down.insert(0, finer.averaging(finer.cells(spacing)))
            self.clouds.insert(0, finer.merged(self._down[0]))
        self._up = [_interpolation(*pair) for pair in zip(self.clouds, self.clouds[1:], strict=False)]
        self.finest = Reader(self.clouds[FINEST], SPACINGS[FINEST])

    def resample(self, values: Floats, source: int, goal: int) -> Floats:
        """Values at one level's points, averaged onto a coarser level or interpolated onto a finer one."""
        for level in range(source, goal):
            values = self._up[level] @ values
        for level in reversed(range(goal, source)):
            values = self._down[level] @ values
        return values

    def blurred(self, values: Floats, level: int) -> Floats:
        """Values at the finest points, without the detail that `level` cannot hold."""
        return self.resample(self.resample(values, FINEST, level), level, FINEST)


def _interpolation(coarse: Cloud, fine: Cloud) -> csr_matrix:
    count = min(6, len(coarse))
    gaps, near = coarse.tree.query(fine.points, range(1, count + 1), workers=-1)
    alike = np.einsum("nkd,nd->nk", coarse.normals.take(near, axis=0), fine.normals)
    weights = ((gaps[:, -1:] ** 2 - gaps**2) ** 2 + 1e-20) * coarse.areas[near] * np.clip(2 * alike, 1e-3, 1)
    weights /= weights.sum(axis=1, keepdims=True)
    rows = np.arange(0, near.size + 1, count)
    return csr_matrix((weights.ravel(), near.ravel(), rows), (len(fine), len(coarse)))
