"""What the Sliders panel holds."""

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from .paths import RELATIVE

LABELS = (
    "A CSV file with a row for each mesh. Each column of numbers or two categories becomes a slider, "
    "as each of the objects' custom properties does"
)


class SliderSettings(bpy.types.PropertyGroup):
    labels: StringProperty(name="Labels", description=LABELS, subtype="FILE_PATH", options=RELATIVE)
    object: PointerProperty(
        description="The object with sliders that was last worked on", type=bpy.types.Object
    )
    shown: EnumProperty(
        name="Sliders",
        description="Which sliders to list",
        items=(
            ("attribute", "Attributes", "One for each label that the model was trained with"),
            ("shape", "Shape", "The components of shape, the largest first"),
            ("colour", "Colour", "The components of colour, the largest first"),
            ("region", "Regions", "Those that move one vertex group alone"),
        ),
        default="shape",
        options=set(),
    )
    row: IntProperty(name="Slider", description="The chosen row of the list", options=set())
    region: StringProperty(name="Region", description="A vertex group of the object, to get its own sliders")
    seed: IntProperty(name="Seed", description="Of the next random face. It counts up", min=0, options=set())
    spread: FloatProperty(
        name="Spread",
        description="How widely random faces vary; at 1, as the model's members do",
        default=1,
        min=0,
        max=3,
        options=set(),
    )
    factor: FloatProperty(
        name="Factor",
        description="How many times as far from the mean a caricature is. Below 0 it is the opposite face",
        default=1.5,
        min=-5,
        max=5,
        options=set(),
    )
    move: BoolProperty(
        name="Move onto Target",
        description="Let Fit also set the object's place, rotation and scale",
        default=True,
        options=set(),
    )


CLASSES = (SliderSettings,)
