"""Warp."""

from collections import Counter

import bpy
from bpy.props import StringProperty

from ..steps import Steps
from ..ui.settings import WarpOptions, settings_of
from .job import LongJob, chosen


def _name(label: str, purpose: str) -> object:
    return StringProperty(name=label, description=purpose, options={"SKIP_SAVE"})


class Warp(WarpOptions, LongJob):
    """Fit the reference to the target. Neither is changed until you bake"""

    bl_idname = "densecorr.warp"
    bl_label = "Warp"
    bl_options = {"UNDO"}
    replaceable = True

    reference: _name("Reference", "Object name")
    target: _name("Target", "Object name")
    collection: _name("Collection", "The name of a collection, whose every mesh is a target")
    model: _name("Model", "'none', 'head', the name of a model kept in this file, or a model file's path")

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ..scene.jobs import warp_objects
        from ..scene.models import chosen_model
        from ..viewport import views

        settings = settings_of(context)
        reference = chosen(self.reference, bpy.data.objects, settings.reference, "reference")
        targets, model = self._targets(context, reference), chosen_model(settings, self.model)
        options = {
            name: getattr(self if self.properties.is_property_set(name) else settings, name)
            for name in WarpOptions.__annotations__
        }
        with views.previewing() as preview:
            yield from warp_objects(reference, targets, model, options, preview)
        self._report_results(len(targets))
        if self.options.is_invoke:
            views.follow_result(or_else="FIT")

    def _targets(self, context: bpy.types.Context, reference: bpy.types.Object) -> list[bpy.types.Object]:
        from ...core import InputError
        from ..scene.jobs import members_of
        from ..scene.read import GEOMETRY_TYPES

        settings = settings_of(context)
        if self.target or not (self.collection or settings.target_kind == "COLLECTION"):
            return [chosen(self.target, bpy.data.objects, settings.target, "target")]
        collection = chosen(self.collection, bpy.data.collections, settings.targets, "collection")
        if not (targets := [obj for obj in members_of(collection, GEOMETRY_TYPES) if obj != reference]):
            raise InputError(f"The collection '{collection.name}' holds no mesh to warp onto")
        return targets

    def _report_results(self, count: int) -> None:
        settings = settings_of(bpy.context)
        result = settings.result
        if count > 1:
            tally = Counter(each.verdict for each in settings.results)
            summary = f"{tally['good']} good, {tally['check']} to check, {tally['failed']} failed"
        else:
            for note in result.notes.splitlines():
                self.report({"WARNING"}, note)
            summary = f"{result.verdict.capitalize()}: {result.reason}"
        self.report({"INFO" if result.verdict == "good" else "WARNING"}, summary)


CLASSES = (Warp,)
