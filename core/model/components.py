"""Principal components of something given at every vertex: position or colour."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, batches

NEGLIGIBLE = 1e-6  # of the first component's variance; float32 rounding lies below it
COLUMNS = 8192


@dataclass(frozen=True, eq=False)
class Components:
    offsets: Floats  # (k, n, 3) the change that one standard deviation of each component makes
    variance: float = 0.0  # in all, including that of components left out

    def __len__(self) -> int:
        return len(self.offsets)

    @classmethod
    def none(cls, vertices: int) -> "Components":
        return cls(np.zeros((0, vertices, 3), np.float32))

    def draw(self, rng: np.random.Generator) -> Floats:
        return np.tensordot(rng.standard_normal(len(self)).astype(np.float32), self.offsets, 1)


def principal_components(centred: Floats, most: int) -> Components:
    """PCA of (members, n, 3) deviations from the mean, through the members' Gram matrix."""
    rows = centred.reshape(len(centred), -1)
    gram = np.zeros((len(rows), len(rows)))
    for some in batches(rows.shape[1], COLUMNS):
        block = rows[:, some].astype(np.float64)
        gram += block @ block.T
    degrees = max(len(rows) - 1, 1)
    variances, mixes = np.linalg.eigh(gram / degrees)
    kept = np.flatnonzero(variances > NEGLIGIBLE * variances[-1])[::-1][: min(most, degrees)]
    offsets = (mixes[:, kept].T / np.sqrt(degrees)).astype(np.float32) @ rows
    # The largest entry is made positive, so that signs do not depend on the eigensolver.
    offsets *= np.sign(offsets[np.arange(len(kept)), np.abs(offsets).argmax(axis=1)])[:, None]
    return Components(offsets.reshape(len(kept), *centred.shape[1:]), float(variances.sum()))
