"""The controls, as the panel, the operators and the command line all describe them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

HEAD = "head"  # the bundled model's name, wherever a model is asked for

REPLACE = "Replace files that are not DenseCorr's own unchanged results"
KEEP_PLACEMENT = "Use the meshes where they stand, without searching for pose and scale"
EXPRESSIONS = "Solve for the weights of the reference's shape keys, or of the model's expressions"
SEQUENCE = "The targets are the frames of one take, each of which starts from the one before"
NEUTRAL = "Leave the scan's expression out, and keep the face beneath it"
TWO_WAY = "Also warp the target back onto the reference, for a surer verdict. Slower"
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
    "ERROR": ("Error", "How far from its true place to expect each vertex"),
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
LANDMARK_ITEMS = [(key, label, purpose) for key, (_, label, purpose) in LANDMARK_FORMATS.items()]
BESIDE = "beside"  # in place of a pattern: the landmark file that has the mesh file's name

MODEL_SUFFIX = ".densecorr"
SCENE_SUFFIXES = (".blend", ".glb")  # in small letters only, or Blender adds one of its own

# Statistics.
NORMALISED = "Give the scores in standard deviations, not in the shapes' unit"
KEEP_SIZE = "Only move and turn the shapes, so that size stays in the components"
COMMON = "Use only the landmarks that are placed on every specimen"

# Carrying a rig.
FAMILY = "Also copy the armature, the other meshes that it deforms, and the children of all these"

# What a transfer can carry: the name in scripts and on the command line, the label, and the purpose.
LAYERS = {
    "shape_keys": ("Shape Keys", "Carry the shape keys, with their ranges, relative keys, masks and drivers"),
    "uvs": ("UV Maps", "Carry the UV maps, cut along the target's edges where they have seams"),
    "groups": ("Vertex Groups", "Carry the vertex groups, such as the weights of bones"),
    "colours": ("Colours", "Carry the colour attributes"),
    "markers": ("Markers", "Give the target the reference's markers that it lacks"),
}


@dataclass(frozen=True)
class Groups:
    """The vertex groups that steer a warp, by name. Empty names are passed over."""

    exclude: Sequence[str] = ()
    pin: Sequence[str] = ()
    target_exclude: Sequence[str] = ()

    @classmethod
    def read(cls, name_for: Callable[[str], str]) -> "Groups":
        """From a panel, which has one name for each."""
        return cls(*([name_for(each.name)] for each in fields(cls)))


def frame_order(name: str) -> list[tuple[int, str]]:
    """Sorts frame9 before frame10."""
    return [
        (int(digits or 0), rest) for digits, rest in re.findall(r"([0-9]{0,18})([^0-9]*)", name.casefold())
    ]


def layer_summary(counts: dict[str, int]) -> str:
    """As in '57 shape keys, 1 UV map'."""
    labels = {kind: label.lower().replace("uv", "UV") for kind, (label, _) in LAYERS.items()}
    said = [f"{n} {labels[kind][:-1] if n == 1 else labels[kind]}" for kind, n in counts.items() if n]
    return ", ".join(said) or "nothing new"
