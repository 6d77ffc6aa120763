"""Whether an eye is shut: by the target's own shape, and by which guess at the lid fits it best."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, dot, unit
from ...geometry.cloud import kd_tree
from ...geometry.mls import MLSSurface
from ...geometry.similarity import Similarity
from ..matching import Attempt

WORST = 15.0  # variances, the most that a sample costs
ALONG = 0.01  # diameters
SWEEP = (
    -0.1,
    0.1,
    0.3,
    0.5,
    0.7,
    0.9,
    1.1,
)  # shares of the way from open to shut; the first three are "above"
OVERHANG = 0.2  # how much more a lid must face down at its edge than above, as a sine


def is_lid(target: MLSSurface, way: Floats) -> bool:
    """Whether a lid covers the (SWEEP, e, 3) points.

    An eyeball is as round as a lid, but faces down where it meets the lid above, and a lid at its own edge.
    """
    normals = target.read(way.reshape(-1, 3)).normal.reshape(way.shape).mean(axis=1)
    down, front = (way[-1] - way[0]).mean(axis=0), unit(normals.mean(axis=0))
    above, below = np.split(normals @ unit(down - front * (down @ front)), [3])
    return bool(below.max() - above.mean() > OVERHANG)


@dataclass(frozen=True, eq=False)
class Mismatch:
    """How unlike the target's features are to the reference's, at the samples of a stage."""

    points: Floats  # (q, 3)
    areas: Floats  # (q,) of what lies over the target
    costs: Floats  # (q,) in variances, levelled off

    @classmethod
    def of(cls, attempt: Attempt, outward: Similarity) -> "Mismatch":
        match = attempt.matches[-1]
        matcher, weights = match.matcher, match.matcher.weights(attempt.present, attempt.state.tuning)
        residuals = ((match.seen - matcher.expected)[:, None] @ weights)[:, 0]
        squares, areas = dot(residuals, residuals), matcher.samples.areas * match.support * outward.scale**2
        return cls(outward(matcher.probes.rest), areas, squares / (1 + squares / WORST))

    def along(self, way: Floats) -> float:
        """The mean near these points."""
        near = kd_tree(way).query(self.points, distance_upper_bound=ALONG)[0] < ALONG
        return float(np.average(self.costs, weights=self.areas * near + 1e-15))
