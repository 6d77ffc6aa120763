"""Runs a table of stages. It knows no deformation or term by name, other than the pose."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from ..arrays import Floats, dot, length, unit
from ..features.colour import darkness
from ..features.fields import TONE, Fields
from ..geometry.similarity import Similarity
from ..geometry.surface import Surface
from ..model.model import Tuning
from ..threads import beside, in_threads
from .deformations.base import Deformation, Deformed, State, deformed, pose_of
from .matching import Attempt, Matcher, Pairs, Stage, unwatched
from .setup import Probes, Setup
from .starts.base import Start
from .step import Preconditioner, Priors, step, summed
from .terms.anchors import MARKER_ERROR
from .terms.base import Iterate, Term, Weigher

MOVING = 0.97  # the quantile of the samples' motion that counts, as a lip may be all that is still on its way
FOUND = 0.1  # inlier weight below which a sample, as one over a hole, is not waited for
OUTRUN = 60  # energy by which a rival may lag after a stage, and still go on
WORST_MISMATCH, UNSUPPORTED = 30, 3  # in variances: the most that a sample costs, and one over no target

Review: TypeAlias = Callable[["Optimiser", Attempt], Attempt]  # it may change the attempt's course


@dataclass(frozen=True)
class Schedule:
    """The solver as a table. Each part stands with the stages that it takes part in."""

    starts: Sequence[Start]  # they propose in this order, until a proposal convinces
    stages: Sequence[Stage]
    trial: Stage  # the last one that competing starts get
    deformations: Mapping[type[Deformation[Any]], Sequence[Stage]]  # in the order in which they apply
    terms: Mapping[type[Term], Sequence[Stage]]
    weighers: Mapping[Weigher, Sequence[Stage]]
    reviews: Mapping[Review, Sequence[Stage]]  # each runs before its stages

    def without(self, part: object) -> "Schedule":
        """With one start left out, or one other part in no stage."""
        tables = {name: getattr(self, name) for name in ("deformations", "terms", "weighers", "reviews")}
        less: dict[str, Any] = {name: {**table, part: ()} for name, table in tables.items() if part in table}
        return replace(self, starts=[start for start in self.starts if start is not part], **less)


class Optimiser:
    """The smooth part of a warp, solved coarse to fine."""

    def __init__(self, setup: Setup, schedule: Schedule) -> None:
        self.setup, self.schedule = setup, schedule
        self._deformations = {kind: kind(setup) for kind in schedule.deformations}

        def prepared(sampling: int) -> tuple[Matcher, dict[type[Term], Term]]:
            matcher = Matcher(setup, sampling)
            stages = [stage for stage in schedule.stages if stage.sampling == sampling]
            for stage in stages:  # so that no fit waits for the Jacobians
                self.deformed(matcher.probes, self.at_rest(), stage)
            kinds = {kind for stage in stages for kind in _taking_part(schedule.terms, stage)}
            return matcher, {kind: kind(matcher) for kind in kinds}

        samplings = sorted({stage.sampling for stage in schedule.stages}, reverse=True)  # the largest first
        made = dict(zip(samplings, in_threads(prepared, samplings), strict=True))
        self.matchers = {sampling: matcher for sampling, (matcher, _) in made.items()}
        self._terms = {sampling: terms for sampling, (_, terms) in made.items()}

    def at_rest(self, tuning: Tuning | None = None) -> State:
        values = {kind: each.at_rest() for kind, each in self._deformations.items()}
        return State(cast(dict[type, Any], values), tuning or self.setup.model.tuning)

    def start(self, fields: Fields, frame: Similarity, markers: Pairs | None = None) -> Attempt:
        """`fields` are those of the target as it lies in the frame."""
        present = fields.present & self.setup.template.fields.present
        return Attempt(frame, fields, self.at_rest(), present, markers)

    def advanced(self, attempt: Attempt, last: Stage | None = None) -> Attempt:
        """Through the stages that are left, up to `last` or else to the end."""
        stages = self.schedule.stages
        for stage in stages[attempt.finished : stages.index(last or stages[-1]) + 1]:
            if attempt.is_led or not stage.led:
                for review in _taking_part(self.schedule.reviews, stage):
                    attempt = review(self, attempt)
                attempt = self.solved(attempt, stage)
            attempt = replace(attempt, finished=attempt.finished + 1)
        return attempt

    def raced(self, attempt: Attempt, rivals: Sequence[State], last: Stage, handicap: float = 0) -> Attempt:
        """The attempt, or a rival that beats it by `handicap`, after the stages up to `last`."""
        field = [attempt, *(replace(attempt, state=each, stepped=unwatched) for each in rivals)]
        handicaps = np.r_[0, np.full(len(rivals), handicap)]
        for stage in self.schedule.stages[attempt.finished : self.schedule.stages.index(last) + 1]:
            others = [beside(partial(self.advanced, each, stage)) for each in field[1:]]
            field = [self.advanced(field[0], stage), *(other() for other in others)]
            if len(field) > 1 and not stage.led:
                present = np.all([each.present for each in field], axis=0)
                costs = handicaps + [self._energy(replace(each, present=present)) for each in field]
                ranks = [rank for rank in np.argsort(costs) if costs[rank] <= costs.min() + OUTRUN]
                field, handicaps = [field[rank] for rank in ranks], handicaps[ranks]
        return replace(field[0], stepped=attempt.stepped)

    def solved(self, attempt: Attempt, stage: Stage) -> Attempt:
        """After one stage's steps."""
        matcher, kept = self.matchers[stage.sampling], None
        terms = [self._terms[stage.sampling][kind] for kind in _taking_part(self.schedule.terms, stage)]
        weighers, facing = _taking_part(self.schedule.weighers, stage), None
        samples = self.deformed(matcher.probes, attempt.state, stage)
        for _ in range(stage.steps):
            state = attempt.state
            if facing is None or samples.rotations is not None:
                facing = self._facing(matcher, samples, state)
            deform = partial(self.deformed, state=state, stage=stage)
            now = Iterate(attempt, stage, matcher, samples, facing, deform, weighers)
            active = {term: quadratic for term in terms if (quadratic := term.quadratic(now))}
            priors, quadratics = self.priors(state, stage), summed(active.values())
            if stage.steady and not any(term.abrupt for term in active):
                precondition = kept = kept or Preconditioner(priors, quadratics)
            else:
                precondition = Preconditioner(priors, quadratics)
            attempt = replace(attempt, state=self._stepped(state, step(priors, quadratics, precondition)))
            attempt.stepped(attempt)
            samples = self.deformed(matcher.probes, attempt.state, stage)
            if stage.settled and _motion(now, pose_of(attempt.state)(samples.points)) < stage.settled:
                break
        return attempt if stage.led else replace(attempt, matches=(*attempt.matches, now.match))

    def _energy(self, attempt: Attempt) -> float:
        """The cost of the features and the priors, by which attempts in one frame can be compared."""
        state, stage = attempt.state, self.last_stage(attempt)
        matcher, deform = self.matchers[stage.sampling], partial(self.deformed, state=state, stage=stage)
        samples = deform(matcher.probes)
        now = Iterate(attempt, stage, matcher, samples, self._facing(matcher, samples, state), deform, ())
        mismatch, support = dot(now.residuals, now.residuals), now.seen.support
        costs = support * mismatch / (1 + mismatch / WORST_MISMATCH) + (1 - support) * UNSUPPORTED
        if attempt.present[TONE]:  # contrast is local, and so does not see the middle of an open mouth
            costs += WORST_MISMATCH * support * darkness(attempt.fields.pyramid, now.pose(samples.points))
        priors = sum(prior.energy for prior in self.priors(state, stage).values())
        if markers := attempt.markers:
            gaps = deform(markers.probes).points - attempt.frame.after(now.pose).inverse()(markers.goals)
            priors += float(np.sum(gaps**2)) / MARKER_ERROR**2
        return float(state.tuning.evidence[stage.sampling] * matcher.samples.areas @ costs + priors)

    def deformed(self, probes: Probes, state: State, stage: Stage) -> Deformed:
        return deformed(self._deformations.values(), self._free(state, stage), probes, state, stage.scales)

    def priors(self, state: State, stage: Stage) -> Priors:
        free = self._free(state, stage)
        return {k: self._deformations[k].prior(state.values[k], state, stage.scales) for k in free}

    def surface(self, state: State) -> Surface:
        """The deformed reference, before its pose."""
        vertices = self.setup.vertices.rest
        for kind, each in self._deformations.items():
            vertices = each.move_vertices(state.values[kind], vertices)
        return self.setup.template.surface.moved_to(vertices)

    def last_stage(self, attempt: Attempt) -> Stage:
        return self.schedule.stages[attempt.finished - 1]

    def _free(self, state: State, stage: Stage) -> list[type[Deformation[Any]]]:
        return [
            k for k in _taking_part(self.schedule.deformations, stage) if self._deformations[k].is_free(state)
        ]

    def _stepped(self, state: State, changes: Mapping[type, Floats]) -> State:
        deformations = self._deformations
        return state.with_values({k: deformations[k].stepped(state.values[k], c) for k, c in changes.items()})

    def _facing(self, matcher: Matcher, samples: Deformed, state: State) -> Floats:
        if np.array_equal(samples.points, matcher.probes.rest):
            return matcher.normals
        return unit(matcher.samples.interpolation @ self.surface(state).normals)


def _motion(before: Iterate, points: Floats) -> float:
    """How far a step has moved the samples, which are now at these points."""
    moves = length(points - before.pose(before.samples.points))[before.match.inliers > FOUND]
    return float(np.quantile(moves, MOVING)) if len(moves) else 0


Part = TypeVar("Part")


def _taking_part(parts: Mapping[Part, Sequence[Stage]], stage: Stage) -> list[Part]:
    return [part for part, stages in parts.items() if stage in stages]
