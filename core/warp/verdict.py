"""Whether a fit can be trusted, from evidence that needs no ground truth."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

Grade = Literal["good", "check", "failed"]
WORST = 1000.0


@dataclass(frozen=True)
class Place:
    """The most doubtful place of a fit."""

    vertex: int  # of the reference
    error: float  # to expect there, in diameters
    words: str  # what is wrong, and what to do


@dataclass(frozen=True)
class Verdict:
    """How far a fit can be trusted, and why."""

    grade: Grade
    reason: str
    measures: Mapping[str, float]
    severity: float  # for ranking fits: under 0 if good, 0 to 1 to check, and up to WORST if failed
    place: Place | None = None  # if the reason names one


@dataclass(frozen=True)
class Rule:
    """A measure's two limits. Whether large or small values are bad follows from their order."""

    measure: str
    check: float
    failed: float  # infinite for a measure that never fails a fit
    words: str

    def is_broken(self, value: float) -> bool:
        return not (value <= self.check if self.failed > self.check else value >= self.check)

    def severity(self, value: float) -> float:
        """Above 0 past the first limit, and above 1 past the second."""
        return math.inf if math.isnan(value) else (value - self.check) / (self.failed - self.check)


def judge(
    measures: Mapping[str, float], rules: Sequence[Rule], praise: str, excused: Collection[Rule] = ()
) -> Verdict:
    """The worst that any rule gives. `praise` is the reason of a good fit; `excused` rules fail none."""
    rated = {rule: rule.severity(measures[rule.measure]) for rule in rules if rule.measure in measures}
    faults = [rule for rule in rated if rule.is_broken(measures[rule.measure])]
    worst = max(rated.values())
    if not faults:
        return Verdict("good", praise, measures, worst)
    faults.sort(key=lambda rule: -rated[rule])
    words = "; ".join(rule.words.format(measures[rule.measure]) for rule in faults)
    reason = words[0].upper() + words[1:]
    if any(rated[rule] > 1 and rule not in excused for rule in faults):
        return Verdict("failed", reason, measures, min(worst, WORST))
    return Verdict("check", reason, measures, min(worst, 1.0))


def tally(grades: Iterable[object]) -> str:
    counts = Counter(grades)
    return f"{counts['good']} good, {counts['check']} to check, {counts['failed']} failed"
