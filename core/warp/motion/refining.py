"""From the winning trial to a smooth fit: the last stages, then a close-up, then the skin's texture."""

from dataclasses import dataclass

from ...arrays import Floats
from ...geometry.similarity import Similarity
from ...geometry.surface import Surface
from ..competition import Trial
from ..deformations.base import pose_of
from ..deformations.modes import Expression
from ..matching import CLUTTER_SCALE, Attempt
from ..optimiser import Optimiser
from .close_up import Closer, CloseUp
from .person import Person
from .skin import Tracked


@dataclass(frozen=True, eq=False)
class Frame:
    """What the next frame needs of a fit."""

    skull: Similarity  # from the person's frame to the target's coordinates
    weights: Floats  # (k,)
    correlation: float
    skin: Floats | None  # (m, 3) where the texture put the vertices, in the person's frame
    guess: Floats | None  # (m, 3) where the stages had put them


@dataclass(frozen=True, eq=False)
class Refined:
    """A fit that lacks only its detail."""

    attempt: Attempt
    surface: Surface
    inner: Similarity  # from there to the attempt's frame
    clutter: Floats | float = 0.0  # (m,)
    closer: Closer | None = None
    tracked: Tracked | None = None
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
    start, closer = surface.vertices, None
    view = person.skin.view(scan, attempt.frame.after(placed), surface) if person.skin else None
    if not view:
        attempt = optimiser.advanced(attempt)
        surface = optimiser.surface(attempt.state)
    inner = pose_of(attempt.state)
    clutter = attempt.clutter_under(setup.template.rbf.at_vertices[CLUTTER_SCALE])
    if not (view and last) and (close_up := setup.once(CloseUp.of)):
        # The finest stage would have moulded the lips and lids to wherever they happen to lie.
        if attempt.clutter is None:
            start = inner.inverse().after(placed)(start)
        else:
            start = optimiser.surface(attempt.state).vertices
        closer = close_up.fitted(start, attempt, scan)
        share = (closer.share * (1 - clutter))[:, None]
        surface = surface.moved_to(surface.vertices + share * (closer.vertices - surface.vertices))
    if not (person.skin and view):
        return Refined(attempt, surface, inner, clutter, closer)
    before = change = None
    if last and last.skin is not None and last.guess is not None:
        before, change = last.skin, start - last.guess
    elif attempt.state.known and len(setup.keys):
        before, change = person.surface.vertices, surface.vertices - person.surface.vertices
    tracked = person.skin.tracked(view, surface.vertices, before, change)
    return Refined(attempt, tracked.surface, inner, clutter, closer, tracked, start)
