"""Lips that meet, although each has its own sliders, which would part them or push them together."""

import numpy as np
from scipy.sparse import csr_matrix, identity
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import splu
from scipy.spatial import cKDTree

from densecorr.core.arrays import Floats, sum_by, unit

from .fields import ramp
from .skin import Skin

_SEAM_HEIGHT, _HALF_WIDTH = 0.661, 0.025  # on the base mesh
_TOUCHING = 0.0022  # lips this near each other on the base mesh are held at their distance
_LEAST_GAP = 0.0004  # leaves room for what the model's truncated modes get wrong
_HOLD, _STAY = 3.0, 0.03  # weights of the gaps and of not moving, against smoothness


class Lips:
    def __init__(self, skin: Skin) -> None:
        rest, quads = skin.rest, skin.quads
        x, y, z = rest.T
        facing = np.cross(rest[quads[:, 2]] - rest[quads[:, 0]], rest[quads[:, 3]] - rest[quads[:, 1]])
        rise = unit(sum_by(quads.ravel(), np.repeat(facing, 4, axis=0), len(rest)))[:, 2]
        seam = (np.abs(z - _SEAM_HEIGHT) < 0.003) & (np.abs(x) < _HALF_WIDTH) & (y < -0.135)
        upper, lower = np.flatnonzero(seam & (rise < -0.6)), np.flatnonzero(seam & (rise > 0.6))
        distance, below = cKDTree(rest[lower]).query(rest[upper])
        upper, lower = upper[distance < _TOUCHING], lower[below[distance < _TOUCHING]]

        each = identity(len(rest), format="csr")
        self._gaps = each[upper] - each[lower]
        self._closed = self._gaps @ rest
        self._closed[:, 2] = np.maximum(0.7 * self._closed[:, 2], _LEAST_GAP)
        self._parting = np.outer(ramp(np.abs(x[upper]), _HALF_WIDTH, 0), (0, 0, 1))
        links = csr_matrix((np.ones(quads.size), (quads.ravel(), np.roll(quads, 1, axis=1).ravel())))
        bending = laplacian(links.maximum(links.T))
        system = bending.T @ bending + _STAY * each + _HOLD * self._gaps.T @ self._gaps
        self._solve = splu(system.tocsc()).solve

    def met(self, skin: Floats, parted: float) -> Floats:
        """The skin with its lips moved until they are `parted` metres from closed."""
        lacking = self._closed + parted * self._parting - self._gaps @ skin
        return skin + self._solve(_HOLD * self._gaps.T @ lacking)
