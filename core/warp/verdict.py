"""Whether a fit can be trusted, from evidence that needs no ground truth."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Grade = Literal["good", "check", "failed"]
WORST = 1000.0


@dataclass(frozen=True)
class Verdict:
    grade: Grade
    reason: str
    measures: Mapping[str, float]

    @property
    def severity(self) -> float:
        """For ranking fits: under 0 if good, 0 to 1 to check, and above 1, up to WORST, if failed."""
        worst = max(r.severity(self.measures[r.measure]) for r in RULES if r.measure in self.measures)
        return min(worst, WORST) if self.grade == "failed" else min(worst, 1.0)


@dataclass(frozen=True)
class Rule:
    """A measure's two limits. Whether large or small values are bad follows from their order."""

    measure: str
    check: float
    failed: float
    words: str

    def severity(self, value: float) -> float:
        """Above 0 past the first limit, and above 1 past the second."""
        return math.inf if math.isnan(value) else (value - self.check) / (self.failed - self.check)


UNLIKE = (
    Rule("likeness", 0.55, 0.35, "the target's relief is unlike the reference's (correlation {:.2f})"),
    Rule("lost", 0.2, 0.55, "{:.0%} of the reference's relief lies where the target shows something else"),
    Rule("strangeness", 8, 25, "the shape is {:.0f} times as far from the reference's class as is usual"),
    Rule("stretched", 0.012, 0.1, "{:.1%} of its edges are halved or doubled"),
)
RULES = (
    *UNLIKE,
    Rule("recognised", 0.15, 0.06, "only {:.0%} of the reference's relief was found"),
    Rule("coverage", 0.12, 0.04, "only {:.0%} of the reference lies on the target"),
    Rule("distance", 0.002, 0.008, "it lies {:.1%} of its diameter from the target"),
    Rule("folded", 0.004, 0.03, "{:.1%} of its edges are folded"),
    Rule("rival", 0.5, 1.5, "another pose fits {:.0%} as well"),
    Rule("marker_miss", 0.03, 0.3, "a marker was missed by {:.0%} of the diameter"),
    Rule("disagreement", 0.015, 0.05, "the flow is {:.1%} of the diameter from the default method's answer"),
    Rule("two_way", 0.025, 0.08, "warped back, points land {:.1%} of the diameter from home"),
)
# With this many markers the user has said what corresponds, so being unlike is no failure.
DELIBERATE = 10


def judge(measures: Mapping[str, float]) -> Verdict:
    excused = UNLIKE if measures.get("markers", 0) >= DELIBERATE else ()
    rated = [(rule, rule.severity(measures[rule.measure])) for rule in RULES if rule.measure in measures]
    faults = sorted(
        ((rule, severity) for rule, severity in rated if severity > 0), key=lambda fault: -fault[1]
    )
    if not faults:
        return Verdict(
            "good", f"{measures['coverage']:.0%} of the reference lies on the target, intact", measures
        )
    words = "; ".join(rule.words.format(measures[rule.measure]) for rule, _ in faults)
    failed = any(severity > 1 and rule not in excused for rule, severity in faults)
    return Verdict("failed" if failed else "check", words[0].upper() + words[1:], measures)
