"""What a feature must supply to join the dictionary."""

from collections.abc import Callable
from dataclasses import dataclass

from ..arrays import Floats
from .pyramid import Pyramid


@dataclass(frozen=True)
class Feature:
    """A scalar function of space, given as bands of values on the surface that add up to it."""

    name: str
    # (points, bands) values at the points of pyramid level `level`; None if the surface lacks the feature
    measure: Callable[[Pyramid], Floats | None]
    level: int
    # For each band, the distance from the surface over which it fades to zero; infinite if it does not.
    reach: tuple[float, ...]
    # Deviation between corresponding points: the least that training may assume, and the guess without it.
    floor: float
    generic: float
