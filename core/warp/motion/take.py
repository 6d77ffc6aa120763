"""A series of scans of one person, in which each frame starts from the one before."""

from collections.abc import Callable
from dataclasses import replace

from ...arrays import Floats
from ...geometry.similarity import Similarity
from ..competition import Trial, trial_of
from ..deformations.modes import Expression
from ..detail import Contact
from ..matching import Attempt, Pairs
from ..optimiser import Optimiser
from ..scan import Scan
from ..setup import Setup
from ..starts.base import Proposal
from ..starts.search import Search
from .person import Person
from .refining import Frame, Refined
from .skin import SkinTracker, skin_of
from .texels import Texels
from .unmixing import Unmixed

AS_WELL = 0.85  # of the last frame's curvature correlation, below which the take has been cut


class Take:
    """Hand one to `Solver.fit` with each frame in turn. It remembers the person and the last frame only."""

    def __init__(self) -> None:
        self.person: Person | None = None
        self.last: Frame | None = None

    def continued(
        self, optimiser: Optimiser, scan: Scan, markers: Pairs | None, stepped: Callable[[Attempt], None]
    ) -> Trial | None:
        """None at the first frame and after a cut."""
        if not (self.person and self.last):
            return None
        setup = optimiser.setup
        pose = setup.once(Search.of).refined(scan.to_unit.after(self.last.skull), scan.unit_cloud)[0]
        values: dict[type, Floats] = {Expression: self.last.weights}
        frame = scan.to_unit.inverse().after(pose)
        proposal = Proposal(scan, Similarity(frame.rotation, self.last.skull.scale, frame.shift), values)
        trial = trial_of(optimiser, proposal, self.person, markers, stepped)
        return trial if trial.correlation.overall > AS_WELL * self.last.correlation else None

    def remember(
        self, setup: Setup, trial: Trial, person: Person, smooth: Refined, parts: Unmixed, contact: Contact
    ) -> None:
        """A stranger's first frame stands for that person from then on, so that no later one drifts."""
        pose = smooth.pose.after(parts.skull)
        if not self.person and not smooth.tracked:
            fitted, skin = person.surface.moved_to(parts.skull.inverse()(parts.vertices)), None
            rest = person.surface if trial.skull else fitted.moved_to(parts.skull.inverse()(parts.neutral))
            if target := skin_of(trial.proposal.scan, pose, fitted):
                texels = Texels.seen_on(target, fitted, rest, contact.inliers > 0.5)
                skin = SkinTracker(setup, rest, texels) if texels else None
            person = Person(setup, rest.vertices, skin)
        pose, weights = pose.after(person.home.inverse()), smooth.attempt.state.values[Expression]
        self.person, self.last = person, Frame(pose, weights, trial.correlation.overall)
        if smooth.guess is not None:
            back = pose.inverse().after(smooth.pose)
            self.last = replace(self.last, skin=back(smooth.surface.vertices), guess=back(smooth.guess))
