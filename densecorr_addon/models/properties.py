"""What the Model panel holds."""

import bpy
from bpy.props import (
    EnumProperty,
    PointerProperty,
)

MODEL_BYTES = "densecorr_model"  # the custom property of a text data-block that holds a model file
LABELS = (
    "A CSV file with a row for each mesh. Each column of numbers or two categories becomes a slider, "
    "as each of the objects' custom properties does"
)


def _is_model(_: object, text: bpy.types.Text) -> bool:
    return text.get(MODEL_BYTES) is not None


class ModelSettings:
    """The part of the scene's settings that the Model panel shows."""

    collection: PointerProperty(
        name="Collection",
        description="Three or more of one class: meshes in correspondence to train, any scans to bootstrap",
        type=bpy.types.Collection,
    )
    model_source: EnumProperty(
        name="Model",
        description="What is known about how such objects vary",
        items=(
            ("NONE", "None", "Go by the reference alone, for any kind of object"),
            ("HEAD", "Head", "The bundled model of human heads"),
            ("OWN", "Own", "A model that was trained or loaded, and is kept in this file"),
        ),
        options=set(),
    )
    model: PointerProperty(
        name="Model", description="One of the models kept in this file", type=bpy.types.Text, poll=_is_model
    )


def model_name(settings: ModelSettings) -> str:
    return "Head" if settings.model_source == "HEAD" else settings.model.name
