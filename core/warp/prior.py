"""The space of deformations: pose, shape components and kernels, with the cost of each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import block_diag, csr_matrix, hstack

from ..arrays import Floats
from ..model.components import Components
from ..model.template import Template

POSE = 7  # shift, turn and growth
# Surfaces differ more by swelling than by sliding, so kernels move this much more freely along normals.
SWELLING = (0.7, 3.5, 3.5, 1.0)
STRAIN = 0.01
_UNITS = [np.outer(np.eye(3)[row], np.eye(3)[column]) for row in range(3) for column in range(row + 1)]
STRAINS = np.array([(unit + unit.T) / np.linalg.norm(unit + unit.T) for unit in _UNITS])


@dataclass(frozen=True, eq=False)
class Rows:
    """How the unknowns move q points."""

    points: Floats  # (q, 3) at rest
    dense: Floats  # (3q, POSE + modes)
    sparse: csr_matrix  # (q, centres of the scales in use)

    @cached_property
    def transposed(self) -> csr_matrix:
        return self.sparse.T.tocsr()

    @cached_property
    def overlap(self) -> Floats:
        """(q,) the sum of all kernels at each point, per scale in use."""
        return np.asarray(self.sparse.sum(axis=1), np.float32).ravel()

    def displacement(self, dense: Floats, alphas: Floats) -> Floats:
        return (self.dense @ dense).reshape(-1, 3) + self.sparse @ alphas[: self.sparse.shape[1]]


class Prior:
    """Unknowns are scaled to unit variance: a mode's coefficient costs its square, kernels their RKHS norm."""

    def __init__(self, template: Template, shape: Components) -> None:
        self.kernels = kernels = template.kernels
        self._template = template
        vertices, modes = template.surface.vertices, len(shape)
        # Six stretches of the whole stand beside the learned modes, as kernels would ripple in making them.
        self.modes = np.empty((len(vertices), 3, modes + len(STRAINS)), np.float32)
        self.modes[:, :, :modes] = shape.offsets[:, template.surface.source].transpose(1, 2, 0)
        self.modes[:, :, :modes] *= template.to_unit.scale
        self.modes[:, :, modes:] = STRAIN * (vertices @ STRAINS).transpose(1, 2, 0)
        self.counts = [len(scale.centres) for scale in kernels]
        self.ends = np.cumsum([0, *self.counts]).tolist()
        grams = [scale.gram for scale in kernels]
        self.grams = {end: block_diag(grams[: i + 1], format="csr") for i, end in enumerate(self.ends[1:])}
        normals = np.concatenate([scale.normals for scale in kernels])
        swelling = np.repeat(SWELLING, self.counts)[:, None, None] * normals[:, :, None] * normals[:, None]
        self._shapes = (np.eye(3) + swelling).astype(np.float32)

    def freedom(self, amplitudes: Floats) -> Floats:
        """(centres, 3, 3) matrices that take the kernels' unit unknowns to their coefficients."""
        return self._shapes * np.repeat(amplitudes, self.counts).astype(np.float32)[:, None, None]

    def rows(self, points: Floats, blend: csr_matrix, scales: int) -> Rows:
        """For points whose feet on the surface are `blend`, under the `scales` coarsest kernel scales."""
        count, modes = len(points), self.modes.shape[2]
        dense = np.empty((count, 3, POSE + modes), np.float32)
        dense[:, :, :3] = np.eye(3)
        dense[:, :, 3:6] = np.cross(np.eye(3), points[:, None]).transpose(0, 2, 1)
        dense[:, :, 6] = points
        flat = self.modes.reshape(len(self.modes), -1)
        dense[:, :, POSE:] = (blend.astype(np.float32) @ flat).reshape(count, 3, modes)
        sparse = hstack([scale.at(points) for scale in self.kernels[:scales]], format="csr")
        return Rows(points, dense.reshape(3 * count, -1), sparse)

    def deformed(self, dense: Floats, alphas: Floats) -> Floats:
        """(m, 3) the vertices of the welded reference."""
        modes = (self.modes.reshape(3 * len(self.modes), -1) @ dense[POSE:]).reshape(-1, 3)
        scales = zip(self._template.vertex_kernels, np.split(alphas, self.ends[1:-1]), strict=True)
        return self._template.surface.vertices + modes + sum(values @ part for values, part in scales)
