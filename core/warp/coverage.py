"""What the target has to say about the match: which samples crowd others out, and what none has reached."""

import numpy as np

from ..arrays import Floats, dot, length, sum_by
from ..geometry.cloud import Cloud, kd_tree
from ..geometry.linear import times

SIDE = 2.0  # facing at right angles counts as this many spacings apart
REACH = 3.0  # times the usual displacement, beyond which an uncovered part is taken for clutter
SLIDING = 0.1  # weight of a pull along the target's surface, against one across it


class Coverage:
    """The deformed reference's samples, looked up from the target's side."""

    def __init__(self, feet: Floats, normals: Floats, areas: Floats, spacing: float) -> None:
        self._feet, self._normals, self._areas, self._spacing = feet, normals, areas, spacing
        self._tree = kd_tree(self._sided(feet, normals))

    def claims(self, gaps: Floats, target_normals: Floats) -> Floats:
        """(q,) near 0 for a sample over target that another already lies on, as an ear is over the scalp."""
        claims = np.ones(len(gaps))
        far = np.flatnonzero(np.abs(gaps) > 0.3 * self._spacing)
        landing = self._feet[far] - gaps[far, None] * target_normals[far]
        owner = self._tree.query(self._sided(landing, target_normals[far]))[1]
        claims[far] = np.clip(2 * np.abs(gaps[owner] / gaps[far]), 0, 1) ** 2
        return claims

    def pulls(self, target: Cloud, inland: Floats, usual_displacement: float) -> tuple[Floats, Floats]:
        """Hessians and gradients, per unit of precision, that draw the samples into uncovered tips.

        `inland` is 0 for samples by the reference's own rim: a target may well go on beyond that.
        """
        near = self._tree.query(self._sided(target.points, target.normals))[1]
        away = self._feet[near] - target.points
        gaps = length(away)
        uncovered = np.clip(gaps / np.sqrt(self._areas[near]) - 0.5, 0, 1)
        facing = np.clip(2 * dot(target.normals, self._normals[near]) + 0.5, 0, 1)
        weights = (
            target.areas
            * uncovered
            * facing
            * inland[near]
            / (1 + (gaps / (REACH * usual_displacement)) ** 2) ** 2
        )
        blocks = (target.normals[:, :, None] * target.normals[:, None] + SLIDING * np.eye(3)) * weights[
            :, None, None
        ]
        count = len(self._feet)
        return sum_by(near, blocks.reshape(-1, 9), count).reshape(-1, 3, 3), sum_by(
            near, times(blocks, away), count
        )

    def _sided(self, points: Floats, normals: Floats) -> Floats:
        return np.hstack([points, SIDE * self._spacing * normals])
