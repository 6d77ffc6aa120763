"""What partial scans do not show, estimated from the members that do show it."""

import numpy as np

from ..arrays import Bools, Floats
from ..geometry.similarity import procrustes
from ..geometry.surface import Surface
from ..geometry.surface_fill import filled
from ..model.components import principal_components

FOLDS, PASSES, MODES = 4, 3, 40
SAMPLES = 3000  # vertices from which a member's weights are found
RIDGE = 0.1  # of the mean variance of a component


def aligned(shapes: Floats, seen: Bools, start: Floats) -> Floats:
    """Procrustes analysis of (members, n, 3) shapes by their seen vertices, in the place of `start`."""
    mean, weights = start, seen + 1e-3
    for _ in range(3):
        shapes = np.array(
            [
                procrustes(mean, shape, own).inverse()(shape)
                for shape, own in zip(shapes, weights, strict=True)
            ],
            np.float32,
        )
        mean = _mean(shapes, weights)
        mean = procrustes(mean, start)(mean)
    return shapes


def imputed(values: Floats, seen: Bools, surface: Surface, base: Floats) -> Floats:
    """(members, n, 3) values with the unseen ones replaced. Where no member saw anything, they stay.

    Each member is predicted by components of the others, or it would only confirm its own guess.
    """
    known, result = seen | ~seen.any(axis=0), values.astype(np.float32)
    partial = np.flatnonzero(~known.all(axis=1))

    def continued(member: int, guess: Floats) -> None:
        """What the guess misses at the rim goes on smoothly, and leaves no step."""
        own, gaps = result[member], ~known[member]
        rest = filled(surface, (own - guess)[surface.source], known[member, surface.source])
        own[gaps] = (guess + rest[surface.of_vertex])[gaps]

    for member in partial:
        continued(member, base)
    for fold in [*np.unique(partial % FOLDS)] * PASSES:
        others = result[np.arange(len(result)) % FOLDS != fold]
        mean = others.mean(axis=0)
        modes = principal_components(others - mean, MODES).offsets
        for member in partial[partial % FOLDS == fold]:
            continued(member, mean + _explained(result[member] - mean, seen[member], modes))
    return result


def _mean(values: Floats, weights: Floats) -> Floats:
    return np.einsum("mn,mnc->nc", weights.astype(np.float32), values) / weights.sum(axis=0)[:, None]


def _explained(deviation: Floats, seen: Bools, modes: Floats) -> Floats:
    some = np.flatnonzero(seen)[:: 1 + int(seen.sum()) // SAMPLES]
    rows = modes[:, some].reshape(len(modes), 3 * len(some)).astype(float)
    gram = rows @ rows.T
    ridge = RIDGE * np.trace(gram) / max(len(modes), 1) + 1e-30
    weights = np.linalg.solve(gram + ridge * np.eye(len(modes)), rows @ deviation[some].ravel())
    return np.tensordot(weights.astype(np.float32), modes, 1)
