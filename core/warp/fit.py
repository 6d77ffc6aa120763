"""What a fit gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ..arrays import Bools, Floats
from .verdict import Verdict
from .warp import Warp

# Given the reference's (n, 3) vertices in the target's coordinates, after each step of a fit.
Watch: TypeAlias = Callable[[Floats], None]
MEASURES = ("distance", "stretch", "confidence", "unseen")


@dataclass(frozen=True, eq=False)
class Fit:
    """Arrays have a row for each of the reference's vertices, in its own order."""

    vertices: Floats  # (n, 3) on the target, in its coordinates
    shape: Floats  # (n, 3) the same shape in the reference's place and unit: the shape key
    warp: Warp  # moves any other point
    verdict: Verdict
    notes: tuple[str, ...]  # what the user should know about the input
    distance: Floats  # (n,) from the target, in its unit
    stretch: Floats  # (n,) the factor, 1 or more, by which the vertex's worst edge grew or shrank
    confidence: Floats  # (n,) 0 to 1
    unseen: Bools  # (n,) the target shows nothing here, so the shape is the model's guess

    @property
    def measures(self) -> dict[str, Floats]:
        """The four values per vertex by name, as numbers."""
        return {name: np.asarray(getattr(self, name), float) for name in MEASURES}
