"""The user's controls."""

from dataclasses import dataclass

from ..errors import InputError


@dataclass(frozen=True)
class Settings:
    stiffness: float = 1.0  # 0.1 to 10: how firmly the reference holds its shape
    detail: float = 0.5  # 0 to 1: from the smooth warp alone to the target's finest relief
    keep_placement: bool = False  # start from where the meshes lie, and search for no other pose
    two_way: bool = False  # also warp back, and let the verdict see how far from home the points land
    method: str = "features"  # or "flow": optical flow between cylindrical charts

    def __post_init__(self) -> None:
        if self.method not in ("features", "flow"):
            raise InputError(f"The method must be 'features' or 'flow', not {self.method!r}")
        for name, low, high in (("stiffness", 0.1, 10), ("detail", 0, 1)):
            # The margin lets Blender's single-precision sliders reach their ends.
            if not low - 1e-6 <= (value := getattr(self, name)) <= high + 1e-6:
                raise InputError(f"The {name} must lie between {low} and {high}, not {value}")
