"""Operators that make an object with sliders, set them, and fit the model to a scan."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import StringProperty

from ..scene.slider_list import slider_object
from ..steps import Steps, part
from ..ui.settings import settings_of
from .job import Job, LongJob, chosen
from .models import ModelJob
from .train import Train

if TYPE_CHECKING:
    from ...core.morphable.jobs import FittedFace


def _work_on(obj: bpy.types.Object) -> None:
    settings_of(bpy.context).sliders.object = obj
    objects = bpy.context.view_layer.objects
    if bpy.context.mode == "OBJECT" and obj.name in objects:
        for other in objects:
            other.select_set(other == obj)
        objects.active = obj


def _name(context: bpy.types.Context) -> str:
    settings = settings_of(context)
    return f"{'Head' if settings.model_source == 'HEAD' else settings.model.name} Sliders"


class AddSliders(ModelJob, LongJob):
    """Add an object whose shape keys are the model's attributes and components, in standard deviations"""

    bl_idname = "densecorr.add_sliders"
    bl_label = "Add Sliders"
    bl_options = {"UNDO"}

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ..scene.models import panel_model
        from ..scene.sliders import add_sliders

        scene, model = context.scene, panel_model(settings_of(context))
        obj = yield from add_sliders(model, _name(context), scene.collection)
        obj.location = scene.cursor.location
        _work_on(obj)


class _SliderJob(Job):
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(slider_object(context), "Add an object with sliders first") and super().poll(context)

    def object(self, context: bpy.types.Context) -> bpy.types.Object:
        obj = settings_of(context).sliders.object = chosen("", (), slider_object(context), "slider object")
        return obj


class Randomise(_SliderJob):
    """Draw a random face. Attributes whose sliders you have moved are kept"""

    bl_idname = "densecorr.randomise"
    bl_label = "Randomise"

    def run(self, context: bpy.types.Context) -> None:
        from ..scene.slider_values import randomise

        settings = settings_of(context).sliders
        randomise(self.object(context), settings.seed, settings.spread)
        settings.seed += 1


class Caricature(_SliderJob):
    """Multiply every slider by the factor, which exaggerates how the face differs from the mean"""

    bl_idname = "densecorr.caricature"
    bl_label = "Caricature"

    def run(self, context: bpy.types.Context) -> None:
        from ..scene.slider_values import set_values, values_of

        obj, factor = self.object(context), settings_of(context).sliders.factor
        set_values(obj, {key: factor * value for key, value in values_of(obj).items()})


class ResetSliders(_SliderJob):
    """Set every slider to 0, which is the mean"""

    bl_idname = "densecorr.reset_sliders"
    bl_label = "Reset"

    def run(self, context: bpy.types.Context) -> None:
        from ..scene.slider_values import set_values

        set_values(self.object(context), {})


class AddRegion(_SliderJob, ModelJob, LongJob):
    """Add sliders that move only this vertex group, and blend into the rest without a seam"""

    bl_idname = "densecorr.add_region"
    bl_label = "Add Region"

    group: StringProperty(name="Group", description="Vertex group name", options={"SKIP_SAVE"})

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ...core import InputError
        from ..scene.models import panel_model
        from ..scene.sliders import add_region

        settings = settings_of(context)
        if not (group := self.group or settings.sliders.region):
            raise InputError("Choose a vertex group first")
        yield from add_region(self.object(context), panel_model(settings), group)


class _ScanJob(ModelJob, LongJob):
    bl_options = {"UNDO"}

    target: StringProperty(name="Target", description="Object name", options={"SKIP_SAVE"})

    def scan(self, context: bpy.types.Context) -> bpy.types.Object:
        return chosen(self.target, bpy.data.objects, settings_of(context).target, "target")

    def report_fit(self, fit: "FittedFace") -> None:
        grade = fit.verdict.grade
        words = f"{grade.capitalize()}: {fit.verdict.reason}. Plausibility {fit.face.plausibility:.0%}"
        self.report({"INFO" if grade == "good" else "WARNING"}, words)


class FitSliders(_ScanJob):
    """Set the sliders to the model's best likeness of the target, in shape and colour"""

    bl_idname = "densecorr.fit_sliders"
    bl_label = "Fit"

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ..scene.models import panel_model
        from ..scene.slider_values import face_values, set_values, sliders_of
        from ..scene.sliders import add_sliders, fitted_face, made_from, place

        scene, name, scan = context.scene, _name(context), self.scan(context)
        model, obj = panel_model(settings_of(context)), slider_object(context)
        obj = obj if obj != scan and made_from(obj, model) else None
        fit = yield from part(fitted_face(model, scan, obj), "", 0, 1 if obj else 0.8)
        obj = obj or (yield from part(add_sliders(model, name, scene.collection), "", 0.8, 1))
        set_values(obj, face_values(sliders_of(obj), fit.face))
        if scene.densecorr.sliders.move:
            place(obj, fit.pose)
        _work_on(obj)
        self.report_fit(fit)


class CompleteScan(_ScanJob):
    """Add a copy of the target in which the model fills what is missing, with its uncertainty"""

    bl_idname = "densecorr.complete_scan"
    bl_label = "Complete"

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ..scene.models import panel_model
        from ..scene.sliders import add_completed, fitted_face

        scene, scan = context.scene, self.scan(context)
        name = f"{scan.name} Completed"
        fit = yield from fitted_face(panel_model(settings_of(context)), scan)
        add_completed(fit, name, scene.collection)
        self.report_fit(fit)


CLASSES = (Train, AddSliders, Randomise, Caricature, ResetSliders, AddRegion, FitSliders, CompleteScan)
