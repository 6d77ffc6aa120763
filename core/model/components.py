"""Principal components of positions or colours, and the summary by which they are judged."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, batches

# Shares of the first component's variance, below which lies the rounding of single and double precision.
NEGLIGIBLE = {4: 1e-6, 8: 1e-10}
TIE = 1e-5  # entries that differ by less, as mirrored ones do, are equally large
COLUMNS = 8192
MOST_JUDGED = 100  # components
MOST_LEFT_OUT = 100  # members, spread over the collection
SAMPLES = 500  # random shapes
# Scores are kept on so few components, and on so small a share of their number and of the variance.
MOST_SCORED, SCORED_NUMBER, SCORED_VARIANCE = 3, 1 / 3, 0.9


@dataclass(frozen=True, eq=False)
class Components:
    """The main ways in which positions or colours vary over a class."""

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
    """The whole result of a principal component analysis."""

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


@dataclass(frozen=True, eq=False)
class Summary:
    """Distances are root mean squares over the points, with 0, 1, 2... components."""

    variances: Floats  # of every component, including those left out
    generalisation: Floats  # from a member to its reconstruction by a model of the others
    specificity: Floats  # from a random shape to the nearest member
    scores: Floats  # (members, 0 to 3), sorted so that their order names nobody

    def __post_init__(self) -> None:
        curves = (self.variances, self.generalisation, self.specificity)
        if not (
            all(values.dtype.kind == "f" for values in (*curves, self.scores))
            and all(curve.ndim == 1 and len(curve) and (curve >= 0).all() for curve in curves)
            and self.variances.all()
            and self.scores.ndim == 2
            and self.scores.shape[1] <= len(self.variances)
        ):
            raise ValueError("the summary does not fit")


def summary_of(found: Decomposition) -> Summary:
    variances, scores, points = found.variances, found.scores, found.components.offsets.shape[1]
    harmless = int((np.cumsum(variances) <= SCORED_VARIANCE * variances.sum()).sum())
    shown = scores[:, : min(MOST_SCORED, int(SCORED_NUMBER * len(variances)), harmless)]
    generalisation = _generalisation(scores) / np.sqrt(points)
    specificity = _specificity(scores, variances) / np.sqrt(points)
    return Summary(variances, generalisation, specificity, shown[np.argsort(scores[:, 0])].astype(np.float32))


def _generalisation(scores: Floats) -> Floats:
    """Leaving a member out changes the diagonal scatter matrix by rank one, so no PCA is done again.

    Each new eigenvalue lies between two old ones, where bisection finds it as a root of the secular equation.
    """
    members, rank = scores.shape
    count, growth = min(MOST_JUDGED, rank, members - 2), members / (members - 1)
    scatter, errors = (scores**2).sum(axis=0), []
    for row in np.linspace(0, members - 1, min(members, MOST_LEFT_OUT)).round().astype(int):
        squares = np.maximum(scores[row] ** 2, 1e-10 * scatter)  # keeps the roots off their bounds
        low, high = np.append(scatter, 0)[1 : count + 1], scatter[:count]
        with np.errstate(divide="ignore", invalid="ignore"):  # between equal eigenvalues
            for _ in range(50):
                middle = (low + high) / 2
                beyond = growth * (1 / (scatter - middle[:, None]) @ squares) > 1
                low, high = np.where(beyond, low, middle), np.where(beyond, middle, high)
            explained = 1 / (1 / (scatter - middle[:, None]) ** 2 @ squares)
        errors.append(growth**2 * squares.sum() - np.cumsum(np.append(0, explained)))
    return np.sqrt(np.maximum(errors, 0)).mean(axis=0)


def _specificity(scores: Floats, variances: Floats) -> Floats:
    rng = np.random.default_rng(0)
    squares = np.tile((scores**2).sum(axis=1), (SAMPLES, 1))
    nearest = [squares.min(axis=1)]
    for variance, column in zip(variances[:MOST_JUDGED], scores.T, strict=False):
        drawn = rng.normal(0, np.sqrt(variance), (SAMPLES, 1))
        squares += drawn * (drawn - 2 * column)
        nearest.append(squares.min(axis=1))
    return np.sqrt(np.maximum(nearest, 0)).mean(axis=1)
