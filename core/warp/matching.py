"""A fit under way, and what the target shows at the samples of its present stage."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Bools, Floats, length
from ..features.fields import NAMES, Fields
from ..features.pyramid import SPACINGS
from ..geometry.similarity import Similarity
from ..model.model import Tuning, generic_moments, noise_floor, oriented_pca
from .deformations.base import State
from .setup import Probes, Setup

CLUTTER_SCALE = 2  # the kernel scale whose radius makes a region of clutter
CLUTTER_SPREAD = 1.3  # lets clutter count in full up to its edge


@dataclass(frozen=True, eq=False)
class Stage:
    """One run of Gauss-Newton steps. `stages.py` says which parts take part in it."""

    name: str
    sampling: int  # which of the template's samples it compares, coarse to fine
    scales: int  # of the kernels, from the coarsest on
    steps: int  # at most
    settled: float = 0  # diameters: it ends once a step moves the samples less than this
    colour: bool = True  # whether colour is compared
    steady: bool = True  # the matches change so little that one preconditioner serves for all steps
    led: bool = False  # it runs only if there are markers enough to lead


@dataclass(frozen=True, eq=False)
class Pairs:
    """Markers, tied to the reference."""

    probes: Probes
    goals: Floats  # (k, 3) in the target's coordinates
    pose: Similarity | None  # the one that they fix, if they do; then they lead the fit


@dataclass(frozen=True, eq=False)
class Match:
    """What the target shows at the q samples of one stage."""

    matcher: "Matcher"
    seen: Floats  # (q, F) its features, turned into the reference's frame at rest
    support: Floats  # (q,) 0 to 1: whether there is any target, other than clutter, below each sample
    inliers: Floats  # (q,) 0 to 1: how far each sample is taken to have found its partner


def unwatched(attempt: "Attempt") -> None:
    """For an attempt that nobody follows."""


@dataclass(frozen=True, eq=False)
class Attempt:
    """A fit under way from one start. It sees the target in its own frame."""

    frame: Similarity  # from there to the target's coordinates
    fields: Fields  # the target's features
    state: State
    present: Bools  # (F,) the features in use
    markers: Pairs | None = None
    stepped: Callable[["Attempt"], None] = unwatched  # called after each step; it cancels by raising
    finished: int = 0  # how many stages
    matches: tuple[Match, ...] = ()  # the last of each stage that compared features
    clutter: Floats | None = None  # 0 to 1 at each kernel of CLUTTER_SCALE

    @property
    def is_led(self) -> bool:
        return bool(self.markers and self.markers.pose)

    def clutter_under(self, kernels: csr_matrix) -> Floats | float:
        """0 to 1 at the points where the kernels of CLUTTER_SCALE have these values."""
        if self.clutter is None:
            return 0.0
        cover = kernels @ np.ones(len(self.clutter)) + 1e-9
        return np.minimum(CLUTTER_SPREAD * (kernels @ self.clutter) / cover, 1)


class Matcher:
    """One sampling of the reference: the features that it expects at each sample, and their weights."""

    def __init__(self, setup: Setup, sampling: int) -> None:
        self.setup, template = setup, setup.template
        self.samples, self.expected = template.samplings[sampling], template.expected[sampling]
        points, self.normals = self.samples.on(template.surface)
        self.probes = setup.probes(points, self.samples.interpolation)
        self.spacing = SPACINGS[self.samples.level]
        self.moments = (generic_moments()[None],) * 2  # the paper's C_tau and C_z
        if statistics := setup.model.statistics:
            self.moments = statistics[sampling].moved(template.to_unit).at(points, self.normals)
        # What a collection of neutral members has taught does not hold where an expression may be.
        self.untaught = self.samples.interpolation @ setup.keys.mobility if statistics else np.ones(1)
        self._weights: dict[Hashable, Floats] = {}

    def weights(self, present: Bools, tuning: Tuning) -> Floats:
        """(q, F, eigenvectors) the paper's gamma, from only the features that are present."""
        if (key := (present.tobytes(), tuning.trust, tuning.eigenvectors)) not in self._weights:
            trust = np.array(tuning.trust)
            used = np.flatnonzero(present & (trust > 0))
            matching, random = (moments[:, used][:, :, used] for moments in self.moments)
            matching = matching + np.diag(noise_floor(self.samples.level)[used] ** 2)
            # Without training there is nothing to rank the eigenvectors by.
            count = tuning.eigenvectors if len(matching) > 1 else len(used)
            matching = matching / np.outer(trust[used], trust[used])
            if len(matching) > 1 and self.untaught.any():
                floor, usual = noise_floor(self.samples.level), np.array(Tuning().trust)
                generic = ((generic_moments() + np.diag(floor**2)) / np.outer(usual, usual))[used][:, used]
                matching = matching + self.untaught[:, None, None] * (generic - matching)
            found = oriented_pca(matching, random, count)
            weights = np.zeros((len(self.normals), len(NAMES), found.shape[2]), np.float32)
            weights[:, used] = found
            self._weights[key] = weights
        return self._weights[key]

    def importance(self) -> Floats:
        """(q, F) how firmly each feature holds each sample: the size of its weights times its slope."""
        fields = self.setup.template.fields
        slopes = fields.at(self.probes.rest, self.samples.level, self.normals).gradients
        return length(self.weights(fields.present, self.setup.model.tuning)) * np.linalg.norm(slopes, axis=1)
