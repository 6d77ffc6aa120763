"""The smooth part of a warp, solved coarse to fine."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats, correlation, length
from ..features.fields import NAMES, Fields
from ..geometry.similarity import Similarity
from ..geometry.surface import Surface
from ..model.model import Model, Tuning
from ..model.template import Template
from .anchors import Anchors
from .matching import Match, Matcher
from .prior import POSE, Prior
from .step import State, step

SCALES = (3, 4, 4)  # kernel scales in use at each stage
STEPS = (4, 3, 3)
COLOUR, FINE_BALL = NAMES.index("colour"), NAMES.index("ball 3%")
COLOUR_AGREES = 0.3  # correlation below which the two meshes are taken to be painted differently


@dataclass(frozen=True, eq=False)
class Attempt:
    """A fit under way from one starting pose. Its frame is the target under that pose's inverse."""

    fields: Fields
    state: State
    present: Bools  # the features in use
    anchors: Sequence[Anchors] = ()
    stage: int = 0  # the next one
    match: Match | None = None  # the last one


class Deformer:
    def __init__(self, model: Model, template: Template, stiffness: float = 1.0) -> None:
        self.template, self.prior = template, Prior(template, model.shape)
        self.matchers = [Matcher(model, template, self.prior, *stage) for stage in enumerate(SCALES)]
        self._tuning, self._stiffness = model.tuning, stiffness

    def tuned(self, tuning: Tuning) -> "Deformer":
        """The same under another tuning, without the cost of setting up again."""
        other = copy(self)
        other._tuning, other.matchers = tuning, [matcher.tuned(tuning) for matcher in self.matchers]
        return other

    def start(self, fields: Fields, anchors: Sequence[Anchors] = ()) -> Attempt:
        dense = np.zeros(POSE + self.prior.modes.shape[2], np.float32)
        kernel = np.zeros((self.prior.ends[-1], 3), np.float32)
        state = State(
            Similarity(),
            dense,
            kernel,
            self.prior.freedom(np.array(self._tuning.amplitudes) / np.sqrt(self._stiffness)),
        )
        return Attempt(fields, state, fields.present & self.template.fields.present, anchors)

    def advance(self, attempt: Attempt) -> Attempt:
        """The attempt after its next stage."""
        matcher, state, present = self.matchers[attempt.stage], attempt.state, attempt.present.copy()
        facing = matcher.facing(self.surface(state)) if state.kernel.any() else matcher.normals
        for _ in range(STEPS[attempt.stage]):
            match = matcher.match(state, attempt.fields, present, facing)
            terms = [match.term, *(anchors.term(state) for anchors in attempt.anchors)]
            state = step(self.prior, state, terms, self._stiffness)
        return replace(attempt, state=state, present=present, stage=attempt.stage + 1, match=match)

    def finish(self, attempt: Attempt) -> Attempt:
        while attempt.stage < len(self.matchers):
            attempt = self.advance(attempt)
        return attempt

    def surface(self, state: State) -> Surface:
        """The deformed reference, before its pose."""
        return self.template.surface.moved_to(self.prior.deformed(state.dense, state.alphas))

    def likeness(self, attempt: Attempt, feature: int = FINE_BALL) -> tuple[float, float]:
        """How well a feature's pattern agrees where the two touch, and the share of it that lies there."""
        assert attempt.match is not None
        matcher = self.matchers[attempt.stage - 1]
        ours, weights = matcher.expected[:, feature], matcher.samples.areas * attempt.match.belief
        share = weights @ ours**2 / (matcher.samples.areas @ ours**2 + 1e-30)
        return correlation(ours, attempt.match.seen[:, feature], weights), float(share)
