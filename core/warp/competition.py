"""Starts compete: each proposal gets a trial fit, and one measure ranks them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..arrays import Floats, length
from ..features.fields import Fields
from ..geometry.cloud import Cloud
from ..geometry.similarity import Similarity
from .deformations.base import Pose, pose_of
from .deformations.modes import Expression, Offset
from .judging.measures import CurvatureCorrelation
from .matching import Attempt, Pairs
from .motion.person import Person
from .optimiser import Optimiser
from .scan import Scan
from .setup import Setup
from .starts.base import Proposal, Start
from .starts.rigid import searched_poses
from .starts.search import APART, Search
from .starts.twins import Twins

MARGIN = 0.5  # diameters around the reference, beyond which the target is cut off
# A trial with this curvature correlation, over this share of the reference's relief, ends the search.
CONVINCING, ENOUGH_SEEN = 0.7, 0.25
SAME = APART / 4  # diameters between proposals, within which a second trial would end as the first did
ROOM = 1.4  # times the area that a trial explains, from which the target may hold a second object
ELSEWHERE = 0.2  # diameters between the centres of two objects
HANDICAP = 25  # energy by which an open mouth must fit better, as a beard looks much like a dropped jaw
CLEARLY = 0.8  # the ratio of two misfits, or of two trials' evidence, from which they differ


@dataclass(frozen=True, eq=False)
class Trial:
    """The first stages of a fit from one proposal."""

    proposal: Proposal
    cloud: Cloud  # the target in the attempt's frame
    attempt: Attempt
    skull: Similarity | None  # the pose, in that frame, of the person whom the target was known for

    @cached_property
    def correlation(self) -> CurvatureCorrelation:
        return CurvatureCorrelation(self.attempt.matches[-1])

    @property
    def convinces(self) -> bool:
        found = self.correlation
        return self.proposal.certain or (found.overall > CONVINCING and found.recognised > ENOUGH_SEEN)

    @property
    def leaves_room(self) -> bool:
        match, proposal = self.attempt.matches[-1], self.proposal
        area = np.pi / (proposal.scan.to_unit.scale * proposal.frame.scale) ** 2
        return not proposal.certain and bool(area > ROOM * (match.matcher.samples.areas @ match.inliers))

    @property
    def evidence(self) -> float:
        return float(max(self.correlation.overall, 0) ** 2 * np.sqrt(self.correlation.recognised))


def best_trial(
    optimiser: Optimiser,
    scan: Scan,
    person: Person,
    markers: Pairs | None,
    stepped: Callable[[Attempt], None],
) -> tuple[Trial, dict[str, float]]:
    """The winner, and as shares of its evidence, that for another pose and for a second object."""
    setup, trials = optimiser.setup, list[Trial]()
    tried = partial(trial_of, optimiser, person=person, markers=markers, stepped=stepped)

    def hear(start: Start) -> None:
        for proposal in start(setup, scan, markers):
            if not any(_same(setup, proposal, trial.proposal) for trial in trials):
                trials.append(tried(proposal))

    for start in optimiser.schedule.starts:
        hear(start)
        if convincing := [trial for trial in trials if trial.convinces]:
            if all(trial.leaves_room for trial in convincing) and searched_poses in optimiser.schedule.starts:
                hear(searched_poses)
            break
    first, *others = sorted(trials, key=lambda trial: (trial.proposal.certain, trial.evidence), reverse=True)
    shares, twins = {"rival": 0.0, "second": 0.0}, setup.once(Twins)
    if len(twins.poses) and not first.proposal.certain:
        first, shares["rival"] = _against_twins(optimiser, first, tried)
        others = [o for o in others if not twins.has(first.proposal.frame.inverse().after(o.proposal.frame))]
    for other in (other for other in others if _gap(optimiser, first, other) > APART):
        away = length(first.proposal.frame.inverse()(other.proposal.frame.shift)) > ELSEWHERE
        kind = "second" if away and first.leaves_room else "rival"
        shares[kind] = max(shares[kind], other.evidence / max(first.evidence, 1e-9))
    return first, shares


def _against_twins(
    optimiser: Optimiser, first: Trial, tried: Callable[[Proposal], Trial]
) -> tuple[Trial, float]:
    """The winner, and how well its best twin does.

    Twins have nearly the same evidence, so the telltale places decide unless it differs plainly.
    """
    setup, scan = optimiser.setup, first.proposal.scan
    pose, *found = (scan.to_unit.after(p.frame) for p in (first.proposal, *searched_poses(setup, scan, None)))
    other, odds, lead = setup.once(Twins).ranked(pose, found, scan.unit_cloud)
    if odds > 1 / CLEARLY:
        return first, 0
    twin = tried(Proposal(scan, scan.to_unit.inverse().after(other)))
    share = twin.evidence / max(first.evidence, 1e-9)
    if _gap(optimiser, first, twin) < SAME:
        return first, 0
    if odds < CLEARLY and share > CLEARLY:
        return twin, float(lead < 1 / CLEARLY)
    return (twin, 1 / share) if share > 1 / CLEARLY else (first, min(share, 1))


def trial_of(
    optimiser: Optimiser,
    proposal: Proposal,
    person: Person,
    markers: Pairs | None,
    stepped: Callable[[Attempt], None],
) -> Trial:
    """If the target is that person, their own shape is the start."""
    scan, frame = proposal.scan, proposal.frame
    reach = float(length(optimiser.setup.template.skin.points).max()) + MARGIN

    def described() -> tuple[Cloud, Fields]:
        cloud = scan.cloud(frame.inverse(), reach)
        return cloud, Fields(cloud)

    cloud, fields = scan.remembered((reach, frame.scale, *frame.shift, *frame.rotation.flat), described)
    attempt = optimiser.start(fields, frame, markers)
    state = attempt.state
    if skull := person.skull(fields.pyramid.finest):
        state = replace(state, known=True).with_values({Pose: skull, Offset: person.offsets})
    attempt = replace(attempt, state=state.with_values(proposal.values), stepped=stepped)
    # An open mouth is not found from a shut one.
    guesses = [] if Expression in proposal.values or attempt.is_led else optimiser.setup.keys.guesses
    rivals = [attempt.state.with_values({Expression: weights}) for weights in guesses]
    return Trial(proposal, cloud, optimiser.raced(attempt, rivals, optimiser.schedule.trial, HANDICAP), skull)


def _same(setup: Setup, one: Proposal, other: Proposal) -> bool:
    if one.scan is not other.scan or one.values or other.values:
        return False
    points = setup.once(Search.of).probes.points
    return bool(length(one.frame(points) - other.frame(points)).mean() < SAME * one.frame.scale)


def _gap(optimiser: Optimiser, one: Trial, other: Trial) -> float:
    """In diameters, between the places where the two have ended."""
    trial = optimiser.schedule.trial

    def placed(attempt: Attempt) -> Floats:
        probes, state = attempt.matches[0].matcher.probes, attempt.state
        return attempt.frame.after(pose_of(state))(optimiser.deformed(probes, state, trial).points)

    return float(length(placed(one.attempt) - placed(other.attempt)).mean()) / one.attempt.frame.scale
