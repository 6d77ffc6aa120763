"""The space of deformations: pose, shape components and kernels, with the cost of each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import block_diag, csr_matrix, hstack

from ..arrays import Floats, Ints, batches
from ..geometry.linear import product
from ..model.components import Components
from ..model.template import Template

BATCH = 1000
FAINT = 0.002  # kernel values below this cost as much as any other, and move next to nothing
POSE = 7  # shift, turn and growth
# Surfaces differ more by swelling than by sliding, so kernels move this much more freely along normals.
SWELLING = (1.5, 3.5, 3.5, 1.0)
YIELDING = (1, 1, 0.7, 0.4)  # how each scale follows a loosening, as an exponent
STRAIN = 0.004  # deviation of each stretch of the whole
_UNITS = [np.outer(np.eye(3)[row], np.eye(3)[column]) for row in range(3) for column in range(row + 1)]
_STRAINS = np.array([(unit + unit.T) / np.linalg.norm(unit + unit.T) for unit in _UNITS])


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
    def lumping(self) -> csr_matrix:
        """(centres, q): what each point adds to a kernel's stiffness if all kernels there move alike."""
        sizes = abs(self.sparse)
        return csr_matrix(sizes.multiply(sizes.sum(axis=1)).T)

    @cached_property
    def halves(self) -> list[tuple[slice, "Rows"]]:
        middle = len(self.points) // 2
        return [
            (slice(a, b), Rows(self.points[a:b], self.dense[3 * a : 3 * b], self.sparse[a:b]))
            for a, b in ((0, middle), (middle, len(self.points)))
        ]

    def by_kernels(self, alphas: Floats) -> Floats:
        return product(self.sparse, alphas[: self.sparse.shape[1]])

    def displacement(self, dense: Floats, alphas: Floats) -> Floats:
        return (self.dense @ dense).reshape(-1, 3) + self.by_kernels(alphas)

    def between(self, one: Ints, other: Ints) -> "Rows":
        """The rows of the vectors from some of the points to others."""
        dense = self.dense.reshape(len(self.points), 3, -1)
        differences = (dense[other] - dense[one]).reshape(3 * len(one), -1)
        return Rows(self.points[other] - self.points[one], differences, self.sparse[other] - self.sparse[one])

    def like(self, other: "Rows") -> "Rows":
        """With only the scales that `other` uses."""
        return Rows(self.points, self.dense, self.sparse[:, : other.sparse.shape[1]])


class Prior:
    """Unknowns have unit variance: a mode's coefficient costs its square, and kernels their RKHS norm."""

    def __init__(self, template: Template, shape: Components) -> None:
        self._scaffold = template.scaffold
        kernels, vertices, modes = self._scaffold.kernels, template.surface.vertices, len(shape)
        # Six stretches of the whole stand beside the learned modes, as kernels would ripple in making them.
        self.modes = np.empty((len(vertices), 3, modes + len(_STRAINS)), np.float32)
        offsets, scale = shape.offsets.transpose(1, 2, 0), np.float32(template.to_unit.scale)
        for some in batches(len(vertices), BATCH):
            self.modes[some, :, :modes] = offsets[template.surface.source[some]] * scale
        self.modes[:, :, modes:] = STRAIN * (vertices @ _STRAINS).transpose(1, 2, 0)
        self.counts = [len(scale.centres) for scale in kernels]
        self.ends: list[int] = np.cumsum([0, *self.counts]).tolist()
        gram = block_diag([scale.gram for scale in kernels], format="csr")
        self.grams = {end: gram[:end, :end] for end in self.ends[1:]}  # by the number of centres in use
        normals = np.concatenate([scale.normals for scale in kernels])
        self._swelling = (
            np.repeat(SWELLING, self.counts)[:, None, None] * normals[:, :, None] * normals[:, None]
        )

    def scale(self, index: int) -> slice:
        """Which of the centres belong to one scale."""
        return slice(*self.ends[index : index + 2])

    def mode_costs(self, looseness: float) -> Floats:
        """Stretches are loosened with the kernels; what was learned is not."""
        costs = np.ones(self.modes.shape[2])
        costs[-len(_STRAINS) :] = looseness**-2
        return costs

    def freedom(self, amplitudes: Floats, looseness: float = 1) -> Floats:
        """(centres, 3, 3) matrices that take the kernels' unit unknowns to their coefficients."""
        shapes = (
            np.repeat(looseness ** np.array(YIELDING), self.counts)[:, None, None] * np.eye(3)
            + self._swelling
        )
        return (shapes * np.repeat(amplitudes, self.counts)[:, None, None]).astype(np.float32)

    def rows(self, points: Floats, blend: csr_matrix, scales: int | None = None) -> Rows:
        """For points whose feet on the surface are `blend`, under the `scales` coarsest kernel scales."""
        count, modes = len(points), self.modes.shape[2]
        dense = np.empty((count, 3, POSE + modes), np.float32)
        dense[:, :, :3] = np.eye(3)
        dense[:, :, 3:6] = np.cross(np.eye(3), points[:, None]).transpose(0, 2, 1)
        dense[:, :, 6] = points
        flat = self.modes.reshape(len(self.modes), -1)
        dense[:, :, POSE:] = (blend.astype(np.float32) @ flat).reshape(count, 3, modes)
        sparse = hstack([scale.at(points) for scale in self._scaffold.kernels[:scales]], format="csr")
        sparse.data[sparse.data < FAINT] = 0
        sparse.eliminate_zeros()
        return Rows(points, dense.reshape(3 * count, -1), sparse)

    def deformed(self, dense: Floats, alphas: Floats) -> Floats:
        """(m, 3) the vertices of the welded reference."""
        moved = (self.modes.reshape(3 * len(self.modes), -1) @ dense[POSE:]).reshape(-1, 3)
        for values, part in zip(self._scaffold.at_vertices, np.split(alphas, self.ends[1:-1]), strict=True):
            moved += product(values, part)
        return self._scaffold.surface.vertices + moved
