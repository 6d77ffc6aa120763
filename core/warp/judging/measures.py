"""The evidence for a verdict, and its limits. Lengths are in diameters; see docs/verdict.md."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...arrays import Floats, correlation, length
from ...features.fields import FINE_BALL, relief
from ...geometry.surface import Surface
from ..deformations.base import pose_of
from ..detail import CREASED, STRETCHED, Contact, Distortion
from ..matching import Attempt, Match
from ..optimiser import Optimiser
from ..reviews import marker_gaps
from ..verdict import Place, Rule, Verdict, judge

WRONG = 0.026  # the error from which a place must be checked: 6 mm on a head
FEATURELESS = 0.008  # deviation below which a reference has no relief to compare
REGION = 1  # the kernel scale whose radius makes a region
FOUND, LOST = 0.5, 0.2  # correlations between which a region goes from one to the other
USUAL_ENERGY = 500.0  # of the prior, for a whole target of the class
MOVED = 0.008  # by the keys, from which a place may stretch
LEAST_SEEN = 0.05  # share of the reference, below which that energy shrinks no further
NEAR = 0.03  # a vertex farther than this from the target is not on it at all, which coverage counts
DELIBERATE = 10  # markers with which the user has said what corresponds, so that being unlike is no failure
UNLIKE = (
    Rule("likeness", 0.55, 0.35, "the target's relief is unlike the reference's (correlation {:.2f})"),
    Rule("lost", 0.2, 0.55, "{:.0%} of the reference's relief lies where the target shows something else"),
    Rule("strangeness", 8, 25, "the shape is {:.0f} times as far from the reference's class as is usual"),
    Rule("stretched", 0.012, 0.1, "{:.1%} of its edges are halved or doubled"),
)
# The fit may be right for all that, so these never fail it.
CROWDED = (
    Rule("second", 0.5, 1.5, "the target holds a second such object, so delete or exclude one of them"),
    Rule("overhang", 0.008, 0.03, "something lies over it, such as a hat or a second object"),
    Rule("swollen", 0.06, 0.2, "{:.0%} of it bulges beyond the model's class, as on a hat or on hair"),
)
LOCAL = Rule("worst_place", WRONG, 0.1, "one place may be {:.1%} of the diameter off")
RULES = (
    LOCAL,
    *UNLIKE,
    *CROWDED,
    Rule("recognised", 0.08, 0.04, "only {:.0%} of the reference's relief was found"),
    Rule("coverage", 0.08, 0.03, "only {:.0%} of the reference lies on the target"),
    Rule("distance", 0.002, 0.008, "it lies {:.1%} of its diameter from the target"),
    Rule("folded", 0.004, 0.03, "{:.1%} of its edges are folded"),
    Rule("rival", 0.5, 1.5, "another pose fits {:.0%} as well"),
    Rule("marker_miss", 0.03, 0.3, "a marker was missed by {:.0%} of the diameter"),
    Rule("disagreement", 0.015, 0.05, "the flow is {:.1%} of the diameter from the default method's answer"),
    Rule("two_way", 0.025, 0.08, "warped back, points land {:.1%} of the diameter from home"),
)


class CurvatureCorrelation:
    """Whether the target shows the reference's relief at the places where the fit has put it."""

    def __init__(self, match: Match) -> None:
        self._match, self._areas = match, match.matcher.samples.areas
        sides = match.matcher.expected, match.seen
        self._ours, self._theirs = map(relief, sides)
        self._floor = max(FEATURELESS**2 - float(np.cov(self._ours, aweights=self._areas)), 0)

    @property
    def overall(self) -> float:
        """The correlation of the fine signed balls where the two touch."""
        return correlation(self._ours, self._theirs, self._areas * self._match.inliers, self._floor)

    @property
    def recognised(self) -> float:
        """The share of the reference's relief that lies on the target."""
        amounts = self._areas * self._match.matcher.expected[:, FINE_BALL] ** 2
        return float(amounts @ self._match.inliers / (amounts.sum() + 1e-30))

    @property
    def lost(self) -> float:
        """The share of the relief that lies over the target, in regions where the target shows another."""
        near, weights = self._match.matcher.probes.kernels(REGION).T, self._areas * self._match.support
        mass = near @ weights + 1e-12

        def covariance(a: Floats, b: Floats) -> Floats:
            mean_a, mean_b, product = (near @ (weights * values) / mass for values in (a, b, a * b))
            return product - mean_a * mean_b + self._floor + 1e-12

        ours, theirs = covariance(self._ours, self._ours), covariance(self._theirs, self._theirs)
        agreement = covariance(self._ours, self._theirs) / np.sqrt(np.abs(ours * theirs))
        lost = np.clip((FOUND - agreement) / (FOUND - LOST), 0, 1)
        return float(np.average(lost, weights=mass * np.abs(ours)))


def measure(
    optimiser: Optimiser,
    attempt: Attempt,
    distortion: Distortion,
    surface: Surface,
    contact: Contact,
    weights: Floats,
) -> dict[str, float]:
    """Of a finished fit, whose `surface` is before its pose."""
    template, found = optimiser.setup.template, CurvatureCorrelation(attempt.matches[-1])
    areas, bends = template.surface.vertex_areas * template.matched, distortion.bend(surface)
    over = areas * contact.support * (contact.gap < NEAR)
    # Lids and lips stretch and fold as they move, and what is hidden only follows.
    moves = optimiser.setup.keys.travel @ weights > MOVED
    edges, hinges = distortion.counted((template.matched > 0) & ~moves)
    measures = {
        "distance": over @ contact.gap / over.sum() if over.any() else NEAR,
        "coverage": areas @ (contact.inliers > 0.5) / areas.sum(),
        "stretched": np.sum(edges & (np.abs(distortion.stretch(surface)) > STRETCHED)) / max(edges.sum(), 1),
        "folded": np.sum(hinges & (bends > CREASED)) / max(hinges.sum(), 1),
        "likeness": found.overall,
        "recognised": found.recognised,
        "lost": found.lost,
        "strangeness": _strangeness(optimiser, attempt),
    }
    return {name: float(value) for name, value in measures.items()}


def marker_measures(optimiser: Optimiser, attempt: Attempt) -> dict[str, float]:
    if attempt.markers is None:
        return {}
    gaps = marker_gaps(optimiser, attempt)
    return {"markers": float(len(gaps)), "marker_miss": float(gaps.max())}


def disagreement(optimiser: Optimiser, attempt: Attempt, surface: Surface, contact: Contact) -> float:
    """The mean distance of the seen vertices from where the attempt put them."""
    gaps = length(pose_of(attempt.state)(optimiser.surface(attempt.state).vertices) - surface.vertices)
    return float(np.average(gaps, weights=contact.inliers + 1e-9))


def verdict_on(measures: Mapping[str, float], place: Place | None = None) -> Verdict:
    praise = f"{measures['coverage']:.0%} of the reference lies on the target, intact"
    local = replace(LOCAL, words=place.words.replace("{", "{{").replace("}", "}}")) if place else LOCAL
    rules, deliberate = (
        [local if rule is LOCAL else rule for rule in RULES],
        measures.get("markers", 0) >= DELIBERATE,
    )
    verdict = judge(measures, rules, praise, (local, *CROWDED, *(UNLIKE if deliberate else ())))
    return replace(verdict, place=place) if place and local.is_broken(place.error) else verdict


def _strangeness(optimiser: Optimiser, attempt: Attempt) -> float:
    """The size of the deformation in the prior's own measure; about 1 for a usual member of the class."""
    priors, match = optimiser.priors(attempt.state, optimiser.schedule.stages[-1]), attempt.matches[-1]
    seen = max(float(np.average(match.inliers, weights=match.matcher.samples.areas)), LEAST_SEEN)
    energy = sum(prior.energy for prior in priors.values())
    return float(np.sqrt(max(energy, 0) / (USUAL_ENERGY * seen)) * attempt.state.looseness)
