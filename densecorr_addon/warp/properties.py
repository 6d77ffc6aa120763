"""What goes into a warp and what comes out, as it is saved with the scene."""

import bpy
from bpy.props import CollectionProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from ...core.warp.settings import DETAIL, METHODS, STIFFNESS, Range
from .. import controls
from ..runtime import interface as ui
from . import overlay


def _slider(name: str, slider: Range) -> object:
    default, least, most, purpose = slider
    return ui.number(name, purpose, default=default, min=least, max=most)


class WarpOptions:
    """Properties that the panel and the Warp operator both have."""

    stiffness: _slider("Stiffness", STIFFNESS)
    detail: _slider("Detail", DETAIL)
    keep_placement: ui.switch("Keep Placement", controls.KEEP_PLACEMENT)
    two_way: ui.switch("Two-Way Check", controls.TWO_WAY)
    expressions: ui.switch("Expressions", controls.EXPRESSIONS, default=True)
    sequence: ui.switch("Sequence", controls.SEQUENCE)
    method: ui.choice(
        "Method", "How correspondence is found", *[(method, *words) for method, words in METHODS.items()]
    )
    exclude: ui.string("Exclude", controls.EXCLUDE)
    pin: ui.string("Pin", controls.PIN)
    target_exclude: ui.string("Ignore on Target", controls.TARGET_EXCLUDE)


class StoredResult(bpy.types.PropertyGroup):
    """The warp onto one target, whose name it has."""

    reference: PointerProperty(type=bpy.types.Object)
    target: PointerProperty(type=bpy.types.Object)
    reference_digest: StringProperty()
    target_digest: StringProperty()
    verdict: ui.string("Verdict", "good, check or failed")
    severity: FloatProperty(description="Higher is worse")
    reason: StringProperty(name="Reason")
    notes: ui.string("Notes", "One remark on the input a line")
    arrays: StringProperty(subtype="BYTE_STRING", options={"HIDDEN"})
    expression: StringProperty(description="The weight of each key that was solved for, as JSON")
    place: IntProperty(description="The reference's vertex at the place to check, if any", default=-1)
    key: StringProperty(description="The shape key that it was baked to")
    object: StringProperty(description="The object that it was baked to")
    batch: IntProperty(description="The same for the results of one warp")
    model: StringProperty(description="The model's file, if it was named by one")
    model_digest: StringProperty(description="Of the model that made the fit; empty for none")


def _is_mesh(_: object, obj: bpy.types.Object) -> bool:
    return obj.type == "MESH"


def _has_points(_: object, obj: bpy.types.Object) -> bool:
    return obj.type in ("MESH", "POINTCLOUD")


def _result_chosen(settings: "WarpSettings", _: object) -> None:
    if settings.target_kind == "COLLECTION" and settings.result:
        settings.target = settings.result.target  # so that markers go on it
    overlay.follow_result()


class WarpSettings(WarpOptions):
    """The part of the scene's settings that a warp reads and writes."""

    reference: ui.pointer(
        "Reference", "The mesh that gets the shape key", type=bpy.types.Object, poll=_is_mesh
    )
    target: ui.pointer(
        "Target",
        "The scan to morph into, as it is displayed. It is never changed",
        type=bpy.types.Object,
        poll=_has_points,
    )
    target_kind: ui.choice(
        "Warp Onto",
        "Whether there is one target or many",
        ("OBJECT", "Object", "One scan", "OBJECT_DATA", 0),
        ("COLLECTION", "Collection", "Every mesh in a collection", "OUTLINER_COLLECTION", 1),
    )
    targets: ui.pointer("Targets", "The scans to morph into, one key for each", type=bpy.types.Collection)
    results: CollectionProperty(type=StoredResult)
    active_result: ui.integer("Result", "The result to show and to work on", update=_result_chosen)

    @property
    def result(self) -> StoredResult | None:
        """The one that is chosen in the list."""
        results = self.results
        return results[max(0, min(self.active_result, len(results) - 1))] if results else None


def results_with(settings: WarpSettings, *, every: bool = False) -> list[StoredResult]:
    """Those of the chosen result's warp, or `every` one of its reference."""
    chosen = settings.result
    if chosen is None:
        return []
    return [
        r for r in settings.results if r.reference == chosen.reference and (every or r.batch == chosen.batch)
    ]
