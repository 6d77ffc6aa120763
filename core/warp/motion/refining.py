"""From the winning trial to a smooth fit: the last stages, then a close-up, then the skin's texture."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats, length
from ...geometry.similarity import Similarity
from ...geometry.surface import Surface
from ..competition import Trial
from ..deformations.base import pose_of
from ..deformations.modes import Expression
from ..matching import CLUTTER_SCALE, Attempt, Pairs
from ..optimiser import Optimiser
from ..setup import Setup
from .close_up import Closer, CloseUp
from .person import Person
from .seam import Seam
from .skin import Motion, Tracked

OUT_OF_REACH = 0.022  # diameters, from which the features would not find a corner of the mouth


@dataclass(frozen=True, eq=False)
class Frame:
    """What the next frame needs of a fit."""

    skull: Similarity  # from the person's frame to the target's coordinates
    weights: Floats  # (k,)
    correlation: float
    skin: Floats | None = None  # (m, 3) where the texture put the vertices, in the person's frame
    guess: Floats | None = None  # (m, 3) where the stages had put them


@dataclass(frozen=True, eq=False)
class Refined:
    """A fit that lacks only its detail."""

    attempt: Attempt
    surface: Surface
    inner: Similarity  # from there to the attempt's frame
    clutter: Floats | float = 0.0  # (m,)
    closer: Closer | None = None
    tracked: Tracked | None = None
    corners: Floats | None = None  # (2, 3) of the target's mouth, NaN where they cannot be told
    guess: Floats | None = None  # (m, 3) what shape alone gave, where the texture went on from it

    @property
    def pose(self) -> Similarity:
        return self.attempt.frame.after(self.inner)

    @property
    def weights(self) -> Floats:
        return self.closer.weights if self.closer else self.attempt.state.values[Expression]


def refined(optimiser: Optimiser, trial: Trial, person: Person, last: Frame | None) -> Refined:
    """Where the texture will lead, the finest stage is spared. `last` is the take's frame before this one."""
    setup, attempt, scan = optimiser.setup, trial.attempt, trial.proposal.scan
    placed, surface = pose_of(attempt.state), optimiser.surface(attempt.state)
    start, closer, last = surface.vertices, None, last if attempt.state.known else None
    view = person.skin.view(scan, attempt.frame.after(placed), surface) if person.skin else None
    if not view:
        attempt = optimiser.advanced(attempt)
        surface = optimiser.surface(attempt.state)
    inner = pose_of(attempt.state)
    clutter = attempt.clutter_under(setup.template.rbf.at_vertices[CLUTTER_SCALE])
    seam, corners = setup.once(Seam.of), None
    if seam and not (view and last):
        corners = seam.on(scan, attempt.frame.after(inner), surface.vertices)
    if not (view and last) and (close_up := setup.once(CloseUp.of)):
        # The finest stage would have moulded the lips and lids to wherever they happen to lie.
        start = inner.inverse().after(placed)(start) if attempt.clutter is None else surface.vertices
        # A scan's seam is far shallower than a base mesh's, which would rather part its lips than flatten it.
        shut = corners is not None and bool(np.isfinite(corners).any())
        still = seam.parting if seam and shut else np.zeros(len(setup.keys), bool)
        closer = close_up.fitted(start, _cornered(setup, attempt, start, corners), scan, still)
        change = (closer.share * (1 - clutter))[:, None] * (closer.vertices - surface.vertices)
        keyed = setup.keys.moves(closer.weights - attempt.state.values[Expression])
        surface = surface.moved_to(surface.vertices + keyed + setup.template.followed(change - keyed))
    if not (person.skin and view):
        return Refined(attempt, surface, inner, clutter, closer, corners=corners)
    since = None
    if last and last.skin is not None and last.guess is not None:
        since = Motion(last.skin, start - last.guess)
    elif attempt.state.known and len(setup.keys):
        since = Motion(person.surface.vertices, surface.vertices - person.surface.vertices)
    tracked = person.skin.tracked(view, surface.vertices, since)
    moved = setup.template.followed(tracked.vertices - surface.vertices)
    return Refined(
        attempt, surface.moved_to(surface.vertices + moved), inner, clutter, closer, tracked, corners, start
    )


def _cornered(setup: Setup, attempt: Attempt, start: Floats, corners: Floats | None) -> Attempt:
    """With markers on the corners of the mouth that are far off, unless the user has placed any."""
    if not (seam := setup.once(Seam.of)) or corners is None or attempt.markers:
        return attempt
    far = np.nan_to_num(length(start[seam.corners] - corners)) > OUT_OF_REACH
    if not far.any():
        return attempt
    surface, chosen = setup.template.surface, seam.corners[far]
    goals = attempt.frame.after(pose_of(attempt.state))(corners[far])
    return replace(
        attempt, markers=Pairs(setup.probes(surface.vertices[chosen], surface.picking(chosen)), goals, None)
    )
