"""What a model remembers of its collection, for judging it. No member can be rebuilt from it."""

from dataclasses import dataclass

from ..arrays import Floats


@dataclass(frozen=True, eq=False)
class Summary:
    variances: Floats  # of every component, including those left out


def summarise(deviations: Floats) -> Summary | None:
    """Of (members, n, 3) deviations from the mean."""
    return None
