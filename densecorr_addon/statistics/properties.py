"""What the Statistics panel holds."""

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from ..controls import COMMON, KEEP_SIZE, NORMALISED


class ResearchSettings(bpy.types.PropertyGroup):
    limit: EnumProperty(
        name="Components",
        description="How the active components are chosen",
        items=(
            ("SHARE", "By Variance", "The fewest components that hold a share of the variance"),
            ("COUNT", "By Count", "A number of components"),
        ),
    )
    share: FloatProperty(
        name="Variance",
        description="The share of the variance that the active components hold",
        subtype="PERCENTAGE",
        default=100,
        min=1,
        max=100,
        precision=1,
    )
    count: IntProperty(name="Count", description="The number of active components", default=10, min=1)
    collection: PointerProperty(
        name="Specimens",
        description="Meshes that are in correspondence, or that carry the same markers",
        type=bpy.types.Collection,
    )
    points: EnumProperty(
        name="Points",
        description="What the Procrustes analysis compares",
        items=(
            ("VERTICES", "Vertices", "All vertices, which must correspond"),
            ("MARKERS", "Markers", "The markers, matched by name. The meshes need not correspond"),
        ),
    )
    normalised: BoolProperty(name="Normalised Scores", description=NORMALISED)
    keep_size: BoolProperty(name="Keep Size", description=KEEP_SIZE)
    common: BoolProperty(name="Common Markers Only", description=COMMON)
    summary: StringProperty(name="Summary", description="The last summary: its subject, then a fact a line")

    @property
    def components(self) -> float:
        return self.count if self.limit == "COUNT" else self.share / 100
