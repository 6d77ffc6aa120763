"""Choosing the pose from which a fit goes on: the markers', the given one, or the best one found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from ..arrays import length
from ..features.fields import Fields
from ..geometry.cloud import Cloud
from ..geometry.similarity import Similarity
from .anchors import Anchors
from .deformer import Attempt, Deformer
from .scan import Scan
from .search import APART, SIZES, Search
from .step import State

MARGIN = 0.5  # diameters around the reference, beyond which the target is cut off
PROMISING = 0.1  # score of a rigid pose that makes the given one worth a try
CONVINCING = 0.7  # likeness at which no other pose is looked for
RIVALS, NEAR_BEST = 3, 0.55  # how many poses are fitted, and the share of the best score that each needs
TRIAL_STAGES = 2

Stepped: TypeAlias = Callable[[Similarity, State], None]  # given an attempt's frame and its new state


@dataclass(frozen=True, eq=False)
class Start:
    frame: Similarity  # from the attempt's frame to the target's coordinates
    cloud: Cloud  # the target in the attempt's frame
    attempt: Attempt
    rival: float = 0.0  # the evidence for the next best pose, as a share of that for this one


class Aligner:
    def __init__(self, deformer: Deformer, search: Search) -> None:
        self._deformer, self._search = deformer, search
        self._reach = float(length(deformer.template.skin.points).max()) + MARGIN

    def at(self, scan: Scan, frame: Similarity, anchors: Sequence[Anchors], stepped: Stepped) -> Start:
        """The first stages of a fit from one pose."""

        def described() -> tuple[Cloud, Fields]:
            cloud = scan.cloud(frame.inverse(), self._reach)
            return cloud, Fields(cloud)

        cloud, fields = scan.remembered(
            (self._reach, frame.scale, *frame.shift, *frame.rotation.flat), described
        )
        attempt = self._deformer.start(fields, [some.seen_from(frame) for some in anchors])
        attempt = replace(attempt, stepped=partial(stepped, frame))
        return Start(frame, cloud, self._deformer.advanced(attempt, TRIAL_STAGES))

    def best(self, scan: Scan, given: Similarity, anchors: Sequence[Anchors], stepped: Stepped) -> Start:
        from_unit, starts = scan.to_unit.inverse(), []
        given = scan.to_unit.after(given)
        if SIZES.min() < given.scale < SIZES.max() and length(given.shift) < 1 + given.scale:
            pose, score = scan.remembered(
                (self, "given"), lambda: self._search.refined(given, scan.unit_cloud)
            )
            if score > PROMISING:
                starts.append(self.at(scan, from_unit.after(pose), anchors, stepped))
                if self._convinces(starts[0]):
                    return starts[0]
        for side in (scan, scan.inside_out()):
            found = side.remembered(self, partial(self._search.candidates, side.unit_cloud, RIVALS))
            for pose, score in found:
                frame = from_unit.after(pose)
                tried = side is scan and any(self._near(frame, start.frame) for start in starts)
                if score >= min(NEAR_BEST * found[0][1], found[0][1]) and not tried:
                    starts.append(self.at(side, frame, anchors, stepped))
            # A sheet that hardly bulges gives no sign of which side is its outside.
            if scan.encloses or any(map(self._convinces, starts)):
                break
        first, *others = sorted(starts, key=self._evidence, reverse=True)
        rivals = [self._evidence(other) for other in others if self._differ(first, other)]
        return replace(first, rival=max(rivals, default=0) / max(self._evidence(first), 1e-9))

    def _convinces(self, start: Start) -> bool:
        likeness = self._deformer.likeness(start.attempt)
        return likeness.overall > CONVINCING and likeness.recognised > 0.25

    def _evidence(self, start: Start) -> float:
        likeness = self._deformer.likeness(start.attempt)
        return float(max(likeness.overall, 0) ** 2 * np.sqrt(likeness.recognised))

    def _near(self, one: Similarity, other: Similarity) -> bool:
        points = self._search.probes.points
        return bool(length(one(points) - other(points)).mean() < APART / 4 * one.scale)

    def _differ(self, one: Start, other: Start) -> bool:
        rows = self._deformer.matchers[0].rows
        here, there = (s.frame(s.attempt.state.pose(s.attempt.state.place(rows))) for s in (one, other))
        return bool(length(here - there).mean() > APART * one.frame.scale)
