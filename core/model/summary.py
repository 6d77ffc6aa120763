"""What a model remembers of its collection, for judging it. No member can be rebuilt from it."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .components import Decomposition

MOST_JUDGED = 100  # components
MOST_LEFT_OUT = 100  # members, spread over the collection
SAMPLES = 500  # random shapes
# Scores are kept on so few components, and on so small a share of their number and of the variance.
MOST_SCORED, SCORED_NUMBER, SCORED_VARIANCE = 3, 1 / 3, 0.9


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
    return Summary(
        variances,
        _generalisation(scores) / np.sqrt(points),
        _specificity(scores, variances) / np.sqrt(points),
        shown[np.argsort(scores[:, 0])].astype(np.float32),
    )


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
