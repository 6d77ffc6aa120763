"""Principal components of something given at every vertex: position or colour."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, batches

# Shares of the first component's variance, below which lies the rounding of single and double precision.
NEGLIGIBLE = {4: 1e-6, 8: 1e-10}
TIE = 1e-5  # entries that differ by less, as mirrored ones do, are equally large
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


@dataclass(frozen=True, eq=False)
class Decomposition:
    components: Components  # the first ones
    variances: Floats  # (r,) of all
    scores: Floats  # (members, r) in the deviations' unit


def principal_components(centred: Floats, most: int) -> Components:
    return decompose(centred, most).components


def decompose(centred: Floats, most: int) -> Decomposition:
    """PCA of (members, n, d) deviations from the mean."""
    rows = centred.reshape(len(centred), -1)
    degrees = max(len(rows) - 1, 1)
    tall = len(rows) > rows.shape[1]
    variances, mixes = np.linalg.eigh(_gram(rows.T if tall else rows) / degrees)
    total = float(variances.sum())
    kept = np.flatnonzero(variances > NEGLIGIBLE[rows.itemsize] * variances[-1])[::-1][:degrees]
    variances, mixes = variances[kept], mixes[:, kept]
    if tall:
        mixes = rows @ mixes / np.sqrt(degrees * variances)
    offsets = (mixes[:, :most].T / np.sqrt(degrees)).astype(rows.dtype) @ rows
    # The first largest entry is made positive, so that signs do not depend on the eigensolver.
    for offset, mix in zip(offsets, mixes.T, strict=False):
        sizes = np.abs(offset)
        if offset[np.argmax(sizes >= (1 - TIE) * sizes.max())] < 0:
            offset *= -1
            mix *= -1
    components = Components(offsets.reshape(len(offsets), *centred.shape[1:]), total)
    return Decomposition(components, variances, mixes * np.sqrt(degrees * variances))


def _gram(rows: Floats) -> Floats:
    gram = np.zeros((len(rows), len(rows)))
    for some in batches(rows.shape[1], COLUMNS):
        block = rows[:, some].astype(np.float64)
        gram += block @ block.T
    return gram
