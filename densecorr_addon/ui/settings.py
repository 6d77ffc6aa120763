"""What the panel holds. It is saved with the scene."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, PointerProperty, StringProperty

from .. import controls

MODEL_BYTES = "densecorr_model"  # the custom property of a text data-block that holds a model file

_PATH_OPTIONS: set[Any] = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()


def _slider(name: str, slider: controls.Slider) -> object:
    default, least, most, purpose = slider
    return FloatProperty(name=name, description=purpose, default=default, min=least, max=most, options=set())


def _marker_file(side: str) -> object:
    purpose = f"Landmark file, in the {side.lower()}'s own coordinates. Points pair by name, or else by order"
    return StringProperty(name=side, description=purpose, subtype="FILE_PATH", options=_PATH_OPTIONS)


class WarpOptions:
    """Properties that the panel and the Warp operator both have."""

    stiffness: _slider("Stiffness", controls.STIFFNESS)
    detail: _slider("Detail", controls.DETAIL)
    keep_placement: BoolProperty(name="Keep Placement", description=controls.KEEP_PLACEMENT, options=set())
    two_way: BoolProperty(name="Two-Way Check", description=controls.TWO_WAY, options=set())
    exclude: StringProperty(name="Exclude", description=controls.EXCLUDE)
    pin: StringProperty(name="Pin", description=controls.PIN)
    target_exclude: StringProperty(name="Ignore on Target", description=controls.TARGET_EXCLUDE)
    markers: _marker_file("Reference")
    target_markers: _marker_file("Target")


class StoredResult(bpy.types.PropertyGroup):
    """The last warp."""

    reference: PointerProperty(type=bpy.types.Object)
    target: PointerProperty(type=bpy.types.Object)
    target_name: StringProperty(description="The name of the target when it was warped onto")
    reference_digest: StringProperty()
    target_digest: StringProperty()
    verdict: StringProperty(name="Verdict", description="good, check or failed; empty before the first warp")
    reason: StringProperty(name="Reason")
    notes: StringProperty(name="Notes", description="One remark on the input a line")
    arrays: StringProperty(subtype="BYTE_STRING", options={"HIDDEN"})
    key: StringProperty(description="The shape key that it was baked to")


def _is_mesh(_: object, obj: bpy.types.Object) -> bool:
    return obj.type == "MESH"


def _has_points(_: object, obj: bpy.types.Object) -> bool:
    return obj.type in ("MESH", "POINTCLOUD")


def _is_model(_: object, text: bpy.types.Text) -> bool:
    return text.get(MODEL_BYTES) is not None


class SceneSettings(WarpOptions, bpy.types.PropertyGroup):
    reference: PointerProperty(
        name="Reference", description="The mesh that gets the shape key", type=bpy.types.Object, poll=_is_mesh
    )
    target: PointerProperty(
        name="Target",
        description="The scan to morph into, as it is displayed. It is never changed",
        type=bpy.types.Object,
        poll=_has_points,
    )
    collection: PointerProperty(
        name="Collection",
        description="At least three meshes of one class, with the same topology and in correspondence",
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
    result: PointerProperty(type=StoredResult)


def settings_of(context: bpy.types.Context) -> SceneSettings:
    settings: SceneSettings = context.scene.densecorr
    return settings
