"""The user's controls over a fit. The panel and `--help` read them here, so this needs no numpy."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from ..errors import InputError


class Range(NamedTuple):
    """A number that the user may set."""

    default: float
    least: float
    most: float
    purpose: str


STIFFNESS = Range(1.0, 0.1, 10.0, "Higher stays nearer the reference's shape, lower follows the target")
DETAIL = Range(0.5, 0.0, 1.0, "How much of the target's fine relief the result takes on")
METHODS = {
    "features": ("Features", "Learned features and shape components; for any shape"),
    "flow": ("Optical Flow", "Blanz and Vetter's flow on a cylinder; for heads, and less accurate"),
}
_MARGIN = 1e-6  # lets Blender's single-precision sliders reach their ends


@dataclass(frozen=True)
class Settings:
    """How a fit is made."""

    stiffness: float = STIFFNESS.default
    detail: float = DETAIL.default
    keep_placement: bool = False  # start from where the meshes lie, and search for no other pose
    two_way: bool = False  # also warp back, and let the verdict see how far from home the points land
    method: str = "features"
    expressions: bool = True  # solve for the weights of the reference's shape keys, or of the model's

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"The method must be {' or '.join(map(repr, METHODS))}, not {self.method!r}")
        for name, (_, low, high, _) in (("stiffness", STIFFNESS), ("detail", DETAIL)):
            if not low - _MARGIN <= (value := getattr(self, name)) <= high + _MARGIN:
                raise InputError(f"The {name} must lie between {low:g} and {high:g}, not {value}")

    @classmethod
    def read(cls, value_of: Callable[[str], Any]) -> "Settings":
        """From anything that has a value for each name, such as a panel."""
        return cls(**{each.name: value_of(each.name) for each in fields(cls)})


DEFAULTS = Settings()
