"""The smooth part of a warp, solved coarse to fine."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats, length, weighted_median
from ..features.fields import NAMES, TONE, Fields
from ..geometry.linear import inverse, times
from ..geometry.similarity import Similarity
from ..geometry.surface import Surface
from ..model.model import Model, Tuning
from ..model.template import Template
from ..threads import in_threads
from .anchors import Anchors
from .clutter import REGION, Clutter
from .likeness import Likeness
from .matching import Match, Matcher
from .membrane import Membrane
from .prior import POSE, Prior
from .settings import Settings
from .step import State, preconditioner, step

SCALES = (3, 3, 4)  # kernel scales in use at each stage
MOST_STEPS, SETTLED = (8, 8, 6), (0.008, 0.003, 0.002)  # at each stage; diameters a step
MARKER_STEPS = 4
# Exponents by scale: a stiff reference keeps its local shape sooner than its proportions.
STIFFENING = (1, 2, 2, 2)
# A target that needs the kernels to move more than this many slacks is less like the reference than
# the model expects. The prior is then loosened to suit it, and the first stage is run again.
USUAL_MOTION, LOOSENINGS, LOOSEST = 2.0, 2, 6.0
COLOUR_AGREES = 0.3  # agreement below which the two meshes are taken to be painted differently
FAR = 2.0  # looseness from which the target is out of the class
LITTLE_CLUTTER = 0.02  # share of the surface


def _unwatched(state: State) -> None:
    """For an attempt that nobody follows."""


@dataclass(frozen=True, eq=False)
class Attempt:
    """A fit under way from one starting pose. Its frame is the target under that pose's inverse."""

    fields: Fields
    state: State
    present: Bools  # the features in use
    anchors: Sequence[Anchors] = ()
    stepped: Callable[[State], None] = _unwatched  # called after each step; it cancels by raising
    matches: tuple[Match, ...] = ()  # the last one of each finished stage
    clutter: Floats | None = None  # see Clutter.found


class Deformer:
    def __init__(self, model: Model, template: Template, settings: Settings) -> None:
        self.template, self.prior = template, Prior(template, model.shape)

        def stage(index: int) -> tuple[Matcher, Membrane]:
            matcher = Matcher(model, template, self.prior, index, SCALES[index])
            on_surface = matcher.samples.heights == 0
            return matcher, Membrane(matcher.rows, matcher.normals, on_surface, self.prior.scale(REGION))

        stages = list(in_threads(stage, reversed(range(len(SCALES)))))[::-1]  # the largest starts first
        self.matchers, self._membranes = [each for each, _ in stages], [each for _, each in stages]
        self._tuning, self._stiffness = model.tuning, settings.stiffness
        # Only training tells where the class is smooth; and at full detail all relief is wanted.
        self._clutter = (
            Clutter(template, self.matchers[1]) if model.statistics and settings.detail < 1 else None
        )
        self._patience = 0.5 / (1 - min(max(settings.detail, 0.5), 0.99))

    def tuned(self, tuning: Tuning) -> "Deformer":
        """The same under another tuning, without the cost of setting up again."""
        other = copy(self)
        other._tuning, other.matchers = tuning, [matcher.tuned(tuning) for matcher in self.matchers]
        return other

    @property
    def _amplitudes(self) -> Floats:
        exponents = np.array(STIFFENING) if self._stiffness > 1 else 0.5
        return np.array(self._tuning.amplitudes) / self._stiffness**exponents

    @property
    def _slack(self) -> float:
        """How far, in diameters, the kernels are expected to move a point."""
        return float(np.linalg.norm(self._tuning.amplitudes))

    def start(self, fields: Fields, anchors: Sequence[Anchors] = ()) -> Attempt:
        dense = np.zeros(POSE + self.prior.modes.shape[2], np.float32)
        kernel = np.zeros((self.prior.ends[-1], 3), np.float32)
        state = State(Similarity(), dense, kernel, self.prior.freedom(self._amplitudes))
        # Markers lead: the reference is brought to them before any feature is compared.
        for markers in (some for some in anchors if some.lead):
            state = self._loosened(
                state, max(0.4 * float(np.median(length(markers.gaps(state)))) / self._slack, 1)
            )
            for _ in range(MARKER_STEPS):
                terms = [some.term(state, self.matchers[0].rows) for some in anchors]
                state = step(self.prior, state, terms + self._membranes[0].terms(state), self._stiffness)
        return Attempt(fields, state, fields.present & self.template.fields.present, anchors)

    def _next_stage(self, attempt: Attempt) -> Attempt:
        stage = len(attempt.matches)
        state, match = self._solved(attempt, stage, attempt.state)
        for _ in range(LOOSENINGS if stage == 0 else 0):
            motion = length(match.term.rows.by_kernels(state.alphas))
            usual = weighted_median(motion, self.matchers[0].samples.areas * match.belief)
            if (looseness := min(usual / (USUAL_MOTION * self._slack), LOOSEST)) < 1.3 * state.looseness:
                break
            state, match = self._solved(attempt, stage, self._loosened(state, looseness))
        attempt = replace(attempt, state=state, matches=(*attempt.matches, match))
        # Shape alone has brought the two this far, so colour cannot yet have made itself agree.
        if (
            stage == 0
            and attempt.present[TONE]
            and self.matchers[1].agreement(state, attempt.fields, TONE) < COLOUR_AGREES
        ):
            return replace(attempt, present=attempt.present & (np.arange(len(NAMES)) != TONE))
        return attempt

    def finish(self, attempt: Attempt) -> Attempt:
        attempt = self._beneath_clutter(self.advanced(attempt, 2))
        return self.advanced(attempt, len(self.matchers))

    def advanced(self, attempt: Attempt, stages: int) -> Attempt:
        while len(attempt.matches) < stages:
            attempt = self._next_stage(attempt)
        return attempt

    def surface(self, state: State) -> Surface:
        """The deformed reference, before its pose."""
        return self.template.surface.moved_to(self.prior.deformed(state.dense, state.alphas))

    def likeness(self, attempt: Attempt) -> Likeness:
        return Likeness(self.matchers[len(attempt.matches) - 1], attempt.matches[-1])

    def clutter_at_vertices(self, attempt: Attempt) -> Floats | float:
        kernels = self.template.scaffold.at_vertices[REGION]
        return 0.0 if attempt.clutter is None else Clutter.spread(attempt.clutter, kernels)

    def _beneath_clutter(self, attempt: Attempt) -> Attempt:
        """The attempt from its start again, if it was fitting hair. A morph led by markers has no hair."""
        led_afar = any(some.lead for some in attempt.anchors) and attempt.state.looseness > FAR
        if self._clutter is None or led_afar:
            return attempt
        found = self._clutter.found(attempt.matches[-1], self._patience)
        if found.mean() < LITTLE_CLUTTER:
            return attempt
        fresh = self.start(attempt.fields, attempt.anchors)
        state = replace(fresh.state, pose=attempt.state.pose, dense=attempt.state.dense)
        return replace(fresh, state=state, stepped=attempt.stepped, clutter=found)

    def _solved(self, attempt: Attempt, stage: int, state: State) -> tuple[State, Match]:
        matcher = self.matchers[stage]
        facing = matcher.facing(self.surface(state)) if state.kernel.any() else matcher.normals
        # Colour waits until shape has brought the two close enough to tell whether it agrees.
        present = attempt.present & ((np.arange(len(NAMES)) != TONE) | (stage > 0))
        clutter: Floats | float = 0.0
        if attempt.clutter is not None:
            clutter = Clutter.spread(attempt.clutter, matcher.rows.sparse[:, self.prior.scale(REGION)])
        kept = None
        for _ in range(MOST_STEPS[stage]):
            match = matcher.match(state, attempt.fields, present, facing, clutter)
            terms = [match.term, *(anchors.term(state, matcher.rows) for anchors in attempt.anchors)]
            before = state.pose(state.place(matcher.rows))
            links = self._membranes[stage].terms(state)
            # After the first stage the matches change little, and one preconditioner serves for all steps.
            if stage and not links:
                kept = kept or preconditioner(self.prior, state, terms, self._stiffness)
            state = step(self.prior, state, terms + links, self._stiffness, None if links else kept)
            attempt.stepped(state)
            # A high quantile, since one small part, such as a lip, may be all that is still on its way.
            motion = length(state.pose(state.place(matcher.rows)) - before)[match.belief > 0.1]
            if not len(motion) or np.quantile(motion, 0.97) < SETTLED[stage]:
                break
        return state, match

    def _loosened(self, state: State, looseness: float) -> State:
        freedom = self.prior.freedom(self._amplitudes, looseness)
        return replace(
            state, freedom=freedom, looseness=looseness, kernel=times(inverse(freedom), state.alphas)
        )
