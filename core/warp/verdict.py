"""Whether a fit can be trusted, from evidence that needs no ground truth."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Grade = Literal["good", "check", "failed"]


@dataclass(frozen=True)
class Verdict:
    grade: Grade
    reason: str
    measures: Mapping[str, float]


@dataclass(frozen=True)
class Rule:
    """A measure's two limits. Whether large or small values are bad follows from their order."""

    measure: str
    check: float
    failed: float
    words: str

    def severity(self, value: float) -> float:
        """Above 0 past the first limit, and above 1 past the second."""
        return (value - self.check) / (self.failed - self.check)


RULES = (
    Rule("likeness", 0.6, 0.4, "the target's relief is unlike the reference's (correlation {:.2f})"),
    Rule("recognised", 0.2, 0.08, "only {:.0%} of the reference's distinctive relief was found"),
    Rule("coverage", 0.12, 0.04, "only {:.0%} of the reference lies on the target"),
    Rule("distance", 0.004, 0.012, "it lies {:.1%} of its diameter from the target"),
    Rule("stretched", 0.02, 0.15, "{:.1%} of its edges are halved or doubled"),
    Rule("folded", 0.005, 0.03, "{:.1%} of its edges are folded"),
    Rule("strangeness", 300, 1200, "the shape is {:.1f} times as far from the model as usual"),
    Rule("rival", 0.8, 1.5, "another pose fits {:.0%} as well"),
    Rule("markers", 0.03, 0.3, "a marker was missed by {:.0%} of the diameter"),
    Rule("two_way", 0.025, 0.08, "warped back, points land {:.1%} of the diameter from home"),
)


def judge(measures: Mapping[str, float]) -> Verdict:
    severities = [(rule.severity(measures[rule.measure]), rule) for rule in RULES if rule.measure in measures]
    faults = sorted((pair for pair in severities if not pair[0] <= 0), key=lambda pair: -pair[0])
    if not faults:
        return Verdict(
            "good", f"It lies on the target over {measures['coverage']:.0%} of its surface, intact", measures
        )
    words = "; ".join(rule.words.format(measures[rule.measure]) for _, rule in faults)
    grade: Grade = "check" if all(severity <= 1 for severity, _ in faults) else "failed"
    return Verdict(grade, words[0].upper() + words[1:], measures)
