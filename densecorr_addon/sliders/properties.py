"""What the Sliders panel holds, and which of an object's shape keys are a model's sliders."""

import json
from functools import lru_cache
from typing import Any, NamedTuple

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from ..models.properties import LABELS
from ..runtime.operators import RELATIVE

_RECORD = "densecorr_sliders"  # a custom property of the mesh, as JSON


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


class Entry(NamedTuple):
    key: str
    kind: str  # attribute, shape, colour or region
    direction: list[float]  # the shape and colour weights of one deviation; empty for a component's own
    region: str = ""
    label: tuple[str, float, float, list[float]] | None = (
        None  # an attribute's name, mean, deviation, evidence
    )


class Record(NamedTuple):
    model: str  # a digest of its file
    entries: tuple[Entry, ...]

    def of_kind(self, kind: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind == kind]


def record_of(obj: bpy.types.Object | None) -> Record | None:
    data: Any = obj.data if obj and obj.type == "MESH" else None
    return _parsed(data[_RECORD]) if data and data.shape_keys and _RECORD in data else None


def keep_record(obj: bpy.types.Object, record: Record) -> None:
    data: Any = obj.data
    data[_RECORD] = json.dumps(record)


def slider_object(context: bpy.types.Context) -> bpy.types.Object | None:
    """The active object if it has sliders, or else the one last worked on."""
    last = context.scene.densecorr.sliders.object
    found = (obj for obj in (context.view_layer.objects.active, last) if record_of(obj) and obj.users_scene)
    return next(found, None)


@lru_cache(maxsize=4)
def _parsed(text: str) -> Record:
    model, entries = json.loads(text)
    return Record(model, tuple(Entry(*entry) for entry in entries))
