"""Operators that make an object with sliders, set them, and fit the model to a scan."""

from typing import TYPE_CHECKING

import bpy

from ...core.errors import InputError
from .. import models, sliders
from ..models.properties import model_name
from ..runtime.operators import name_argument

if TYPE_CHECKING:
    from ...core.morphable.sliders import FittedFace

from ..models.operators import ModelOperator
from ..runtime.operators import BaseOperator, LongOperator, chosen, settings_of
from ..runtime.steps import Steps, part
from .properties import slider_object


def _work_on(obj: bpy.types.Object) -> None:
    settings_of(bpy.context).sliders.object = obj
    objects = bpy.context.view_layer.objects
    if bpy.context.mode == "OBJECT" and obj.name in objects:
        for other in objects:
            other.select_set(other == obj)
        objects.active = obj


def _name(context: bpy.types.Context) -> str:
    return f"{model_name(settings_of(context))} Sliders"


class AddSliders(ModelOperator, LongOperator):
    """Add an object whose shape keys are the model's attributes and components, in standard deviations"""

    bl_idname = "densecorr.add_sliders"
    bl_label = "Add Sliders"
    bl_options = {"UNDO"}

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene, model = context.scene, models.library.panel_model(settings_of(context))
        obj = yield from sliders.objects.add_sliders(model, _name(context), scene.collection)
        obj.location = scene.cursor.location
        _work_on(obj)


class _SliderOperator(BaseOperator):
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(slider_object(context), "Add an object with sliders first") and super().poll(context)

    def object(self, context: bpy.types.Context) -> bpy.types.Object:
        obj = settings_of(context).sliders.object = chosen("", (), slider_object(context), "slider object")
        return obj


class Randomise(_SliderOperator):
    """Draw a random face. Attributes whose sliders you have moved are kept"""

    bl_idname = "densecorr.randomise"
    bl_label = "Randomise"

    def run(self, context: bpy.types.Context) -> None:
        settings = settings_of(context).sliders
        sliders.values.randomise(self.object(context), settings.seed, settings.spread)
        settings.seed += 1


class Caricature(_SliderOperator):
    """Multiply every slider by the factor, which exaggerates how the face differs from the mean"""

    bl_idname = "densecorr.caricature"
    bl_label = "Caricature"

    def run(self, context: bpy.types.Context) -> None:
        obj, factor = self.object(context), settings_of(context).sliders.factor
        sliders.values.set_values(
            obj, {key: factor * value for key, value in sliders.values.values_of(obj).items()}
        )


class ResetSliders(_SliderOperator):
    """Set every slider to 0, which is the mean"""

    bl_idname = "densecorr.reset_sliders"
    bl_label = "Reset"

    def run(self, context: bpy.types.Context) -> None:
        sliders.values.set_values(self.object(context), {})


class AddRegion(_SliderOperator, ModelOperator, LongOperator):
    """Add sliders that move only this vertex group, and blend into the rest without a seam"""

    bl_idname = "densecorr.add_region"
    bl_label = "Add Region"

    group: name_argument("Group", "Vertex group name")

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        settings = settings_of(context)
        if not (group := self.group or settings.sliders.region):
            raise InputError("Choose a vertex group first")
        yield from sliders.objects.add_region(
            self.object(context), models.library.panel_model(settings), group
        )


class _ScanOperator(ModelOperator, LongOperator):
    bl_options = {"UNDO"}

    target: name_argument("Target")

    def scan(self, context: bpy.types.Context) -> bpy.types.Object:
        return chosen(self.target, bpy.data.objects, settings_of(context).target, "target")

    def report_fit(self, fit: "FittedFace") -> None:
        grade = fit.verdict.grade
        words = f"{grade.capitalize()}: {fit.verdict.reason}. Plausibility {fit.face.plausibility:.0%}"
        self.report({"INFO" if grade == "good" else "WARNING"}, words)


class FitSliders(_ScanOperator):
    """Set the sliders to the model's best likeness of the target, in shape and colour"""

    bl_idname = "densecorr.fit_sliders"
    bl_label = "Fit"

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene, name, scan = context.scene, _name(context), self.scan(context)
        model, obj = models.library.panel_model(settings_of(context)), slider_object(context)
        obj = obj if obj != scan and sliders.objects.made_from(obj, model) else None
        fit = yield from part(sliders.objects.fitted_face(model, scan, obj), "", 0, 1 if obj else 0.8)
        obj = obj or (yield from part(sliders.objects.add_sliders(model, name, scene.collection), "", 0.8, 1))
        sliders.values.set_values(obj, sliders.values.face_values(sliders.values.sliders_of(obj), fit.face))
        if scene.densecorr.sliders.move:
            sliders.objects.place(obj, fit.pose)
        _work_on(obj)
        self.report_fit(fit)


class CompleteScan(_ScanOperator):
    """Add a copy of the target in which the model fills what is missing, with its uncertainty"""

    bl_idname = "densecorr.complete_scan"
    bl_label = "Complete"

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene, scan = context.scene, self.scan(context)
        name = f"{scan.name} Completed"
        fit = yield from sliders.objects.fitted_face(models.library.panel_model(settings_of(context)), scan)
        sliders.objects.add_completed(fit, name, scene.collection)
        self.report_fit(fit)
