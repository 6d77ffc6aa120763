"""The fit's controls, as the panel, the operators and the command line all describe them."""

from typing import NamedTuple


class Slider(NamedTuple):
    default: float
    least: float
    most: float
    purpose: str


HEAD = "head"  # the bundled model's name, wherever a model is asked for

STIFFNESS = Slider(1.0, 0.1, 10.0, "Higher stays nearer the reference's shape, lower follows the target")
DETAIL = Slider(0.5, 0.0, 1.0, "How much of the target's fine relief the result takes on")
KEEP_PLACEMENT = "Use the meshes where they stand, without searching for pose and scale"
TWO_WAY = "Also warp the target back onto the reference, for a surer verdict. Slower"
EXCLUDE = "Vertex group of the reference that is not fitted and only follows its surroundings"
PIN = "Vertex group of the reference that keeps its shape"
TARGET_EXCLUDE = "Vertex group of the target to ignore, such as hair"
