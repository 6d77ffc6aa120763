"""What the panel holds. It is saved with the scene."""

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from .. import controls
from .markers_settings import MarkerSettings
from .morph_settings import MorphSettings
from .photo_settings import PhotoSettings
from .research_settings import ResearchSettings
from .rig_settings import RigSettings
from .sliders_settings import SliderSettings

MODEL_BYTES = "densecorr_model"  # the custom property of a text data-block that holds a model file


def _slider(name: str, slider: controls.Slider) -> object:
    default, least, most, purpose = slider
    return FloatProperty(name=name, description=purpose, default=default, min=least, max=most, options=set())


class WarpOptions:
    """Properties that the panel and the Warp operator both have."""

    stiffness: _slider("Stiffness", controls.STIFFNESS)
    detail: _slider("Detail", controls.DETAIL)
    keep_placement: BoolProperty(name="Keep Placement", description=controls.KEEP_PLACEMENT, options=set())
    two_way: BoolProperty(name="Two-Way Check", description=controls.TWO_WAY, options=set())
    method: EnumProperty(
        name="Method",
        description="How correspondence is found",
        items=[(method, *words) for method, words in controls.METHODS.items()],
        options=set(),
    )
    exclude: StringProperty(name="Exclude", description=controls.EXCLUDE)
    pin: StringProperty(name="Pin", description=controls.PIN)
    target_exclude: StringProperty(name="Ignore on Target", description=controls.TARGET_EXCLUDE)


class StoredResult(bpy.types.PropertyGroup):
    """The warp onto one target, whose name it has."""

    reference: PointerProperty(type=bpy.types.Object)
    target: PointerProperty(type=bpy.types.Object)
    target_name: StringProperty(description="The name of the target when it was warped onto")
    reference_digest: StringProperty()
    target_digest: StringProperty()
    verdict: StringProperty(name="Verdict", description="good, check or failed")
    severity: FloatProperty(description="Higher is worse")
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


def _result_chosen(settings: "SceneSettings", _: object) -> None:
    from ..viewport import views

    if settings.target_kind == "COLLECTION" and settings.result:
        settings.target = settings.result.target  # so that markers go on it
    views.follow_result()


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
    target_kind: EnumProperty(
        name="Warp Onto",
        description="Whether there is one target or many",
        items=(
            ("OBJECT", "Object", "One scan", "OBJECT_DATA", 0),
            ("COLLECTION", "Collection", "Every mesh in a collection", "OUTLINER_COLLECTION", 1),
        ),
        options=set(),
    )
    targets: PointerProperty(
        name="Targets", description="The scans to morph into, one key for each", type=bpy.types.Collection
    )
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
    results: CollectionProperty(type=StoredResult)
    active_result: IntProperty(
        name="Result", description="The result to show and to work on", options=set(), update=_result_chosen
    )
    marker_tool: PointerProperty(type=MarkerSettings)
    morph: PointerProperty(type=MorphSettings)
    rig: PointerProperty(type=RigSettings)
    sliders: PointerProperty(type=SliderSettings)
    photo: PointerProperty(type=PhotoSettings)
    research: PointerProperty(type=ResearchSettings)

    def options(self) -> dict[str, Any]:
        """The values of `WarpOptions`."""
        return {name: getattr(self, name) for name in WarpOptions.__annotations__}

    @property
    def result(self) -> StoredResult | None:
        """The one that is chosen in the list."""
        results = self.results
        return results[max(0, min(self.active_result, len(results) - 1))] if results else None


def settings_of(context: bpy.types.Context) -> SceneSettings:
    settings: SceneSettings = context.scene.densecorr
    return settings


CLASSES = (StoredResult, SceneSettings)
