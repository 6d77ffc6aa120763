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
METHODS = {
    "features": ("Features", "Learned features and shape components; for any shape"),
    "flow": ("Optical Flow", "Blanz and Vetter's flow on a cylinder; for heads, and less accurate"),
}
EXCLUDE = "Vertex group of the reference that is not fitted and only follows its surroundings"
PIN = "Vertex group of the reference that keeps its shape"
TARGET_EXCLUDE = "Vertex group of the target to ignore, such as hair"

# What the viewport can show of a result: each view's label and purpose.
VIEWS = {
    "FIT": ("Fit", "The fitted mesh as a wireframe on the target"),
    "CHECKER": ("Checker", "One pattern on both meshes, on which corresponding places look alike"),
    "DISTANCE": ("Distance", "How far the fitted mesh lies from the target"),
    "STRETCH": ("Stretch", "How much the reference's edges grew or shrank"),
    "CONFIDENCE": ("Confidence", "How surely each place has found its partner"),
    "FEATURE": ("Features", "The values of a feature that the warp compares, on both meshes"),
    "IMPORTANCE": ("Importance", "Where the model relies on a feature"),
}
FEATURES = {
    "distance": "Surface",
    "normal": "Normal",
    "ball 3%": "Fine Curvature",
    "ball 8%": "Broad Curvature",
    "colour": "Colour",
}

# The landmark files that can be written: suffix, label and purpose.
LANDMARK_FORMATS = {
    "CSV": (".csv", "CSV", "A table of names and coordinates"),
    "TPS": (".tps", "TPS", "For morphometrics programs. It holds no names"),
    "SLICER": (".mrk.json", "3D Slicer", "A point list of Slicer's markups"),
}
BESIDE = "beside"  # in place of a pattern: the landmark file that has the mesh file's name
