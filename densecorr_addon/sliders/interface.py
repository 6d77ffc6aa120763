"""The Sliders panel, the record of an object's sliders, and the operators that make, set and fit them."""

import json
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import bpy
from bpy.props import PointerProperty

from ...core import InputError
from .. import models, sliders
from ..models.interface import LABELS, ModelOperator, model_name
from ..runtime import interface as ui
from ..runtime.interface import BaseOperator, LongOperator, chosen, settings_of
from ..runtime.steps import Steps, part
from ..scene.keys import expression_keys, find_keys

if TYPE_CHECKING:
    from ...core.morphable.sliders import FittedFace

_RECORD = "densecorr_sliders"  # a custom property of the mesh, as JSON
_NONE = {
    "expression": "The model has no expressions.",
    "attribute": "The model was trained without labels.",
    "colour": "The model was trained without colour.",
}


class SliderSettings(bpy.types.PropertyGroup):
    """The Sliders panel's settings."""

    labels: ui.file_path("Labels", LABELS)
    object: PointerProperty(
        description="The object with sliders that was last worked on", type=bpy.types.Object
    )
    shown: ui.choice(
        "Sliders",
        "Which sliders to list",
        ("attribute", "Attributes", "One for each label that the model was trained with"),
        ("shape", "Shape", "The components of shape, the largest first"),
        ("colour", "Colour", "The components of colour, the largest first"),
        ("region", "Regions", "Those that move one vertex group alone"),
        ("expression", "Expressions", "The model's expressions, each from 0 to 1"),
        default="shape",
    )
    row: ui.integer("Slider", "The chosen row of the list")
    region: ui.string("Region", "A vertex group of the object, to get its own sliders")
    seed: ui.integer("Seed", "Of the next random face. It counts up", min=0)
    spread: ui.number(
        "Spread", "How widely random faces vary; at 1, as the model's members do", default=1, min=0, max=3
    )
    factor: ui.number(
        "Factor",
        "How many times as far from the mean a caricature is. Below 0 it is the opposite face",
        default=1.5,
        min=-5,
        max=5,
    )
    move: ui.switch(
        "Move onto Target", "Let Fit also set the object's place, rotation and scale", default=True
    )


class Entry(NamedTuple):
    """One slider: its shape key, and what that stands for in the model."""

    key: str
    kind: str  # attribute, shape, colour or region
    direction: list[float]  # the shape and colour weights of one deviation; empty for a component's own
    region: str = ""
    label: tuple[str, float, float, list[float]] | None = None  # attribute's name, mean, deviation, evidence


class Record(NamedTuple):
    """An object's sliders, and the model that they came from."""

    model: str  # a digest of its file
    entries: tuple[Entry, ...]

    def of_kind(self, kind: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind == kind]


def record_of(obj: bpy.types.Object | None) -> Record | None:
    data: Any = obj.data if obj and obj.type == "MESH" else None
    return _parsed(data[_RECORD]) if data and data.shape_keys and _RECORD in data else None


def keys_of(obj: bpy.types.Object) -> dict[str, bpy.types.ShapeKey]:
    """The sliders' shape keys, by the names in the record."""
    record = record_of(obj)
    return find_keys(obj.data.shape_keys, [entry.key for entry in record.entries]) if record else {}


def keep_record(obj: bpy.types.Object, record: Record) -> None:
    data: Any = obj.data
    data[_RECORD] = json.dumps(record)


def _slider_object(context: bpy.types.Context) -> bpy.types.Object | None:
    """The active object if it has sliders, or else the one last worked on."""
    last = context.scene.densecorr.sliders.object
    found = (obj for obj in (context.view_layer.objects.active, last) if record_of(obj) and obj.users_scene)
    return next(found, None)


@lru_cache(maxsize=4)
def _parsed(text: str) -> Record:
    model, entries = json.loads(text)
    return Record(model, tuple(Entry(*entry) for entry in entries))


def _work_on(obj: bpy.types.Object) -> None:
    settings_of(bpy.context).sliders.object = obj
    objects = bpy.context.view_layer.objects
    if bpy.context.mode == "OBJECT" and obj.name in objects:
        for other in objects:
            other.select_set(other == obj)
        objects.active = obj


def _name(context: bpy.types.Context) -> str:
    return f"{model_name(settings_of(context))} Sliders"


class AddSliders(ModelOperator, LongOperator, label="Add Sliders", options={"UNDO"}):
    """Add an object whose shape keys are the model's attributes and components, in standard deviations"""

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene, model = context.scene, models.library.panel_model(settings_of(context))
        obj = yield from sliders.objects.add_sliders(model, _name(context), scene.collection)
        obj.location = scene.cursor.location
        _work_on(obj)


class _SliderOperator(BaseOperator, options={"UNDO"}):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(_slider_object(context), "Add an object with sliders first") and super().poll(
            context
        )

    def object(self, context: bpy.types.Context) -> bpy.types.Object:
        obj = settings_of(context).sliders.object = chosen("", (), _slider_object(context), "slider object")
        return obj


class Randomise(_SliderOperator, label="Randomise"):
    """Draw a random face. Attributes whose sliders you have moved are kept"""

    def run(self, context: bpy.types.Context) -> None:
        settings = settings_of(context).sliders
        sliders.values.randomise(self.object(context), settings.seed, settings.spread)
        settings.seed += 1


class Caricature(_SliderOperator, label="Caricature"):
    """Multiply every slider by the factor, which exaggerates how the face differs from the mean"""

    def run(self, context: bpy.types.Context) -> None:
        obj, factor = self.object(context), settings_of(context).sliders.factor
        scaled = {key: factor * value for key, value in sliders.values.values_of(obj).items()}
        sliders.values.set_values(obj, scaled)


class ResetSliders(_SliderOperator, label="Reset"):
    """Set every slider to 0, which is the mean"""

    def run(self, context: bpy.types.Context) -> None:
        sliders.values.set_values(self.object(context), {})


class AddRegion(_SliderOperator, ModelOperator, LongOperator, label="Add Region"):
    """Add sliders that move only this vertex group, and blend into the rest without a seam"""

    group: ui.name_argument("Group", "Vertex group name")

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        settings = settings_of(context)
        if not (group := self.group or settings.sliders.region):
            raise InputError("Choose a vertex group first")
        obj, model = self.object(context), models.library.panel_model(settings)
        yield from sliders.objects.add_region(obj, model, group)


class _ScanOperator(ModelOperator, LongOperator, options={"UNDO"}):
    target: ui.name_argument("Target")

    def scan(self, context: bpy.types.Context) -> bpy.types.Object:
        return chosen(self.target, bpy.data.objects, settings_of(context).target, "target")

    def report_fit(self, fit: "FittedFace") -> None:
        grade = fit.verdict.grade
        words = f"{grade.capitalize()}: {fit.verdict.reason}. Plausibility {fit.face.plausibility:.0%}"
        self.report({"INFO" if grade == "good" else "WARNING"}, words)


class FitSliders(_ScanOperator, label="Fit"):
    """Set the sliders to the model's best likeness of the target, in shape and colour"""

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene, name, scan = context.scene, _name(context), self.scan(context)
        model, obj = models.library.panel_model(settings_of(context)), _slider_object(context)
        obj = obj if obj != scan and sliders.objects.made_from(obj, model) else None
        fit = yield from part(sliders.objects.fitted_face(model, scan, obj), "", 0, 1 if obj else 0.8)
        obj = obj or (yield from part(sliders.objects.add_sliders(model, name, scene.collection), "", 0.8, 1))
        sliders.values.set_values(obj, sliders.values.face_values(sliders.values.sliders_of(obj), fit.face))
        if scene.densecorr.sliders.move:
            sliders.objects.place(obj, fit.pose)
        _work_on(obj)
        self.report_fit(fit)


class CompleteScan(_ScanOperator, label="Complete"):
    """Add a copy of the target in which the model fills what is missing, with its uncertainty"""

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene, scan = context.scene, self.scan(context)
        name = f"{scan.name} Completed"
        fit = yield from sliders.objects.fitted_face(models.library.panel_model(settings_of(context)), scan)
        sliders.objects.add_completed(fit, name, scene.collection)
        self.report_fit(fit)


class SliderList(ui.RowList):
    """The sliders of the chosen kind."""

    bl_idname = "DENSECORR_UL_sliders"

    def draw_row(self, layout: bpy.types.UILayout, key: bpy.types.ShapeKey) -> None:
        layout.prop(key, "value", text=key.name, slider=True, translate=False)

    def filter_items(self, context: bpy.types.Context, keys: Any, name: str) -> tuple[list[int], list[int]]:  # type: ignore[override]  # noqa: ANN401
        obj, kind = _slider_object(context), settings_of(context).sliders.shown
        own, wanted = keys_of(obj) if obj else {}, self.filter_name.casefold()
        names = (
            (own[entry.key].name for entry in record_of(obj).of_kind(kind) if entry.key in own) if own else ()
        )
        if obj and kind == "expression":
            names = (key.name for key in expression_keys(obj))
        shown = {name for name in names if wanted in name.casefold()}
        return [self.bitflag_filter_item if key.name in shown else 0 for key in keys.key_blocks], []


class SlidersPanel(ui.Sidebar, label="Sliders", closed=True):
    def draw(self, context: bpy.types.Context) -> None:
        layout, settings, obj = self.layout, settings_of(context).sliders, _slider_object(context)
        ui.job_button(ui.big(layout), "add_sliders", icon="ADD")
        if obj is None or (record := record_of(obj)) is None:
            return
        layout.label(text=obj.name, icon="OBJECT_DATA", translate=False)
        layout.grid_flow(columns=2, row_major=True, align=True).prop(settings, "shown", expand=True)
        if settings.shown == "region":
            row = layout.row(align=True)
            row.prop_search(settings, "region", obj, "vertex_groups", text="")
            ui.job_button(row, "add_region", text="Add")
        if record.of_kind(settings.shown) or (settings.shown == "expression" and expression_keys(obj)):
            keys = obj.data.shape_keys
            layout.template_list(SliderList.bl_idname, "", keys, "key_blocks", settings, "row", rows=6)
        elif settings.shown in _NONE:
            ui.paragraph(layout, _NONE[settings.shown], context)
        _readings(layout, obj)
        column = layout.column(align=True)
        for operator, option in (("randomise", "spread"), ("caricature", "factor")):
            row = column.row(align=True)
            row.operator(f"densecorr.{operator}")
            row.prop(settings, option)
        column.operator("densecorr.reset_sliders")
        shading = context.space_data.shading
        if record.of_kind("colour") and shading.type == "SOLID" and shading.color_type != "VERTEX":
            ui.paragraph(layout, "Colour shows in Material Preview.", context)


def _readings(layout: bpy.types.UILayout, obj: bpy.types.Object) -> None:
    face, column = sliders.values.face_of(obj), layout.column(align=True)
    column.progress(text=f"Plausibility {face.plausibility:.0%}", factor=face.plausibility)
    column.label(text=f"Distance {face.distance:.1f}, usually {len(face.weights) ** 0.5:.1f}")
    for name, value in face.labels(sliders.values.attributes_of(sliders.values.sliders_of(obj))).items():
        column.label(text=f"{name}: {value:.3g}", translate=False)


class SlidersScanPanel(ui.Sidebar, label="From a Scan", parent=SlidersPanel):
    def draw(self, context: bpy.types.Context) -> None:
        form, settings = self.form(), settings_of(context)
        form.prop(settings, "target")
        self.layout.prop(settings.sliders, "move")
        column = self.layout.column(align=True)
        ui.job_button(column, "fit_sliders")
        ui.job_button(column, "complete_scan")
