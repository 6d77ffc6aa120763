"""What a term supplies, and what it is given at each step."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import ClassVar, TypeAlias

import numpy as np
from scipy.spatial import cKDTree

from ...arrays import Floats, Ints
from ...features.fields import DISTANCE, IS_COLOUR, NAMES, NORMAL, OF_SHAPE, Features
from ...geometry.cloud import kd_tree
from ...geometry.similarity import Similarity
from ...threads import unlocked_property
from ..deformations.base import Deformed, pose_of
from ..matching import CLUTTER_SCALE, Attempt, Match, Matcher, Stage
from ..setup import Probes
from ..step import Quadratic

SIDE = 2.0  # facing at right angles counts as this many spacings apart


@dataclass(frozen=True, eq=False)
class Iterate:
    """An attempt as it stands before a step. What several terms want is worked out once, on demand."""

    attempt: Attempt
    stage: Stage
    matcher: Matcher
    samples: Deformed
    facing: Floats  # (q, 3) the deformed normals at the samples
    deform: Callable[[Probes], Deformed]  # for any other points
    weighers: Sequence["Weigher"]

    @property
    def pose(self) -> Similarity:
        return pose_of(self.attempt.state)

    @unlocked_property
    def seen(self) -> Features:
        """The target's features. Normals are turned back as the samples have turned, to compare at rest."""
        pose, points, level = self.pose, self.samples.points, self.matcher.samples.level
        seen = self.attempt.fields.at(pose(points), level, pose.turn(self.facing))
        turn = np.eye(len(NAMES), dtype=np.float32)
        turn[NORMAL, NORMAL] = pose.rotation
        values = seen.values @ turn
        gradients = (seen.gradients.reshape(-1, len(NAMES)) @ turn).reshape(seen.gradients.shape)
        if (rotations := self.samples.rotations) is not None:
            values[:, NORMAL] = (values[:, None, NORMAL] @ rotations)[:, 0]
            gradients[:, :, NORMAL] = gradients[:, :, NORMAL] @ rotations
        return Features(values, gradients, seen.support)

    @unlocked_property
    def gaps(self) -> Floats:
        """(q,) how much farther outside the target each sample lies than it should."""
        return self.seen.values[:, DISTANCE] - self.matcher.expected[:, DISTANCE]

    @unlocked_property
    def weights(self) -> Floats:
        """(q, F, eigenvectors). The less alike the two shapes are, the less any feature of shape counts."""
        state, present = self.attempt.state, self.attempt.present
        weights = self.matcher.weights(present & (~IS_COLOUR | self.stage.colour), state.tuning)
        if state.looseness > 1:
            return weights / np.where(OF_SHAPE, state.looseness, 1).astype(np.float32)[:, None]
        return weights

    @unlocked_property
    def residuals(self) -> Floats:
        """(q, eigenvectors) of the features, in deviations."""
        return ((self.seen.values - self.matcher.expected)[:, None] @ self.weights)[:, 0]

    @unlocked_property
    def clutter(self) -> Floats | float:
        """(q,) 0 to 1: whether the target at each sample is hair or the like."""
        return self.attempt.clutter_under(self.matcher.probes.kernels(CLUTTER_SCALE))

    @unlocked_property
    def inliers(self) -> Floats:
        """(q,) 0 to 1: how much each sample's features count."""
        return reduce(np.multiply, (weigh(self) for weigh in self.weighers), self.seen.support)

    @unlocked_property
    def match(self) -> Match:
        clear = 1 - self.clutter
        return Match(self.matcher, self.seen.values, self.seen.support * clear, self.inliers * clear)

    @unlocked_property
    def feet(self) -> Floats:
        """(q, 3) the samples' places on the deformed surface."""
        return self.samples.points - self.matcher.samples.heights[:, None] * self.facing

    def nearest_samples(self, points: Floats, normals: Floats) -> Ints:
        """For each point, the sample whose foot is nearest and on the same side."""
        nearest: Ints = self._tree.query(np.hstack([points, SIDE * self.matcher.spacing * normals]))[1]
        return nearest

    @unlocked_property
    def _tree(self) -> cKDTree:
        return kd_tree(np.hstack([self.feet, SIDE * self.matcher.spacing * self.facing]))


Weigher: TypeAlias = Callable[[Iterate], Floats | float]  # a factor on each sample's inlier weight


class Term(ABC):
    """A part of the energy. It is set up once for each sampling, and then serves any number of fits."""

    abrupt: ClassVar[bool] = False  # it changes so much in a step that the preconditioner must follow

    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher

    @abstractmethod
    def quadratic(self, now: Iterate) -> Quadratic | None:
        """Its Gauss-Newton model about the present state, or None if it has nothing to say."""
