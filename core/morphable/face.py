"""A member of a model's class as weights: what they change, and what the Gaussian prior says of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
from scipy.special import chdtrc

from ..arrays import Floats, batches
from ..errors import InputError
from ..model.components import Components
from ..model.model import Attribute

BATCH = 4000  # vertices


@dataclass(frozen=True, eq=False)
class Face:
    """One member of a model's class, as weights on its components, in standard deviations."""

    shape: Floats  # (k,)
    colour: Floats  # (c,)
    regions: Mapping[str, "Face"] = field(default_factory=dict)  # weights that are added within a region

    @property
    def weights(self) -> Floats:
        return np.concatenate([self.shape, self.colour])

    def plus(self, weights: Floats) -> "Face":
        shape, colour = np.split(self.weights + weights, [len(self.shape)])
        return replace(self, shape=shape, colour=colour)

    def caricature(self, factor: float) -> "Face":
        """`factor` times as far from the mean: 0 is the mean, and a negative one gives the opposite face."""
        regions = {name: own.caricature(factor) for name, own in self.regions.items()}
        return Face(factor * self.shape, factor * self.colour, regions)

    @property
    def distance(self) -> float:
        """Mahalanobis distance from the mean, in the region where it is largest.

        The prior's density is proportional to exp(-distance² / 2).
        """
        regional = (self.weights + own.weights for own in self.regions.values())
        return float(np.linalg.norm([self.weights, *regional], axis=1).max())

    @property
    def plausibility(self) -> float:
        """The share of the class that is less likely than this face: 1 for the mean, 0.5 for a usual one."""
        return float(chdtrc(max(len(self.weights), 1), self.distance**2))

    def labels(self, attributes: Sequence[Attribute]) -> dict[str, float]:
        """What the face shows of each attribute, in the label's own unit."""
        if not attributes:
            return {}
        # The steps along the attributes that give the same evidence, so each step changes its own label only.
        evidence = np.array([each.evidence for each in attributes])
        scores = np.linalg.pinv(evidence @ self._directions(attributes).T) @ (evidence @ self.weights)
        return {a.name: float(a.mean + a.deviation * z) for a, z in zip(attributes, scores, strict=True)}

    def labelled(self, attributes: Sequence[Attribute], values: Mapping[str, float]) -> "Face":
        """Moved along the attributes that `values` names until it shows those. Its other labels stay."""
        now = self.labels(attributes)
        steps = [(values.get(a.name, now[a.name]) - now[a.name]) / a.deviation for a in attributes]
        return self.plus(np.array(steps) @ self._directions(attributes))

    def _directions(self, attributes: Sequence[Attribute]) -> Floats:
        rows = [np.r_[each.shape, each.colour] for each in attributes]
        return np.reshape(rows, (len(rows), len(self.weights)))


def change_of(components: Components, weights: Floats) -> Floats:
    if np.shape(weights) != (len(components),):
        raise InputError(f"The model takes {len(components)} weights here, not {np.size(weights)}")
    return np.tensordot(np.asarray(weights, np.float32), components.offsets, 1)


def weights_of(components: Components, change: Floats) -> Floats:
    """Those whose change is nearest to the (n, 3) one."""
    return _inverse_gram(components) @ np.tensordot(components.offsets, change.astype(np.float32), 2)


def vertex_variances(offsets: Floats, covariance: Floats) -> Floats:
    """(n,) the mean square change under weights of that covariance."""
    blocks = (offsets[:, some] for some in batches(offsets.shape[1], BATCH))
    return np.concatenate([(np.tensordot(covariance, rows, 1) * rows).sum(axis=(0, 2)) for rows in blocks])


@lru_cache(maxsize=2)
def _inverse_gram(components: Components) -> Floats:
    """An imported model's components need not be orthogonal."""
    rows = components.offsets.reshape(len(components), 3 * components.offsets.shape[1])
    return np.linalg.inv((rows @ rows.T).astype(float))
