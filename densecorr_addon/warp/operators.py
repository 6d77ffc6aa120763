"""Operators that warp, show a result, and write its landmarks."""

from functools import partial
from math import pi
from typing import Any

import bpy
from bpy.props import EnumProperty
from mathutils import Quaternion, Vector

from ...core import InputError, Settings
from ...core.warp.verdict import tally
from .. import models, warp
from ..controls import FEATURES, LANDMARK_FORMATS, LANDMARK_ITEMS, VIEWS, Groups
from ..runtime import interface as ui
from ..runtime.interface import BaseOperator, LongOperator, chosen, full_path, settings_of
from ..runtime.steps import Steps
from . import overlay
from .properties import StoredResult, WarpOptions, results_with


class ResultOperator(LongOperator):
    """Works on the result of a warp."""

    target: ui.name_argument(
        "Target", "The target whose result to use, if not the one chosen in the panel", "HIDDEN"
    )

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(settings_of(context).results, "Warp first") and super().poll(context)

    def stored(self, context: bpy.types.Context) -> StoredResult:
        settings = settings_of(context)
        found: StoredResult | None = settings.results.get(self.target) if self.target else settings.result
        if found is None:
            raise InputError(f"There is no result for '{self.target}'; warp onto it first")
        return found

    def outcome(self, context: bpy.types.Context) -> "warp.results.Outcome":
        return warp.results.outcome(self.stored(context))


class ResultsOperator(ResultOperator):
    """Works on one result by name, or else on those of the chosen result's warp."""

    all: ui.switch("All", "The reference's results from earlier warps too", options={"SKIP_SAVE", "HIDDEN"})

    def several(self, context: bpy.types.Context) -> list[StoredResult]:
        return [self.stored(context)] if self.target else results_with(settings_of(context), every=self.all)


class Warp(WarpOptions, LongOperator, label="Warp", options={"UNDO"}):
    """Fit the reference to the target. Neither is changed until you bake"""

    replaceable = True

    reference: ui.name_argument("Reference")
    target: ui.name_argument("Target")
    collection: ui.name_argument("Collection", "The name of a collection, whose every mesh is a target")
    model: ui.name_argument(
        "Model", "'none', 'head', the name of a model kept in this file, or a model file's path"
    )

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene, settings = context.scene, settings_of(context)
        reference = chosen(self.reference, bpy.data.objects, settings.reference, "reference")
        targets, model = self._targets(context, reference), models.library.chosen_model(settings, self.model)
        option = partial(self.option, settings)
        options, groups = Settings.read(option), Groups.read(option)
        with overlay.previewing() as preview:
            yield from warp.fitting.warp_objects(
                reference, targets, model, options, groups, preview, self.model, option("sequence")
            )
        self._report_results(scene.densecorr, len(targets))
        if self.options.is_invoke:
            overlay.follow_result(or_else="FIT")

    def _targets(self, context: bpy.types.Context, reference: bpy.types.Object) -> list[bpy.types.Object]:
        settings = settings_of(context)
        if self.target or not (self.collection or settings.target_kind == "COLLECTION"):
            return [chosen(self.target, bpy.data.objects, settings.target, "target")]
        collection = chosen(self.collection, bpy.data.collections, settings.targets, "collection")
        return warp.fitting.targets_in(collection, reference)

    def _report_results(self, settings: Any, count: int) -> None:  # noqa: ANN401
        result = settings.result
        if count > 1:
            summary = tally(each.verdict for each in results_with(settings))
        else:
            self.warn(result.notes.splitlines())
            summary = f"{result.verdict.capitalize()}: {result.reason}"
        self.report({"INFO" if result.verdict == "good" else "WARNING"}, summary)


class ShowView(ResultOperator, label="Show View"):
    """Show the result over the meshes, without changing them"""

    replaceable = True

    view: EnumProperty(
        name="View", description="What to show", items=[(view, *words) for view, words in VIEWS.items()]
    )
    feature: EnumProperty(
        name="Feature",
        description="The feature whose values or importance to show",
        items=[(feature, label, "") for feature, label in FEATURES.items()],
        default="ball 3%",
    )

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:  # noqa: ANN401
        return VIEWS[properties.view][1]

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        outcome, stored, model = self.outcome(context), self.stored(context), None
        if self.view == "IMPORTANCE":
            model = models.library.model_of_fit(settings_of(context), stored.model_digest, stored.model)
        layers, legend = yield from warp.drawing.painted(outcome, self.view, self.feature, model)
        overlay.show(self.view, self.feature, layers, legend)


class ShowPlace(ResultOperator, label="Go to the Place"):
    """Turn the view to the place that the verdict names, and show the fit on the target there"""

    replaceable = True

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        outcome, vertex = self.outcome(context), self.stored(context).place
        if vertex < 0:
            raise InputError(f"The verdict on '{outcome.name}' names no place")
        areas = [area for area in context.screen.areas if area.type == "VIEW_3D"] if context.screen else []
        towards, size = warp.drawing.view_of(outcome, vertex)
        for area in [context.area] if context.area in areas else areas:
            view = area.spaces.active.region_3d
            view.view_location, view.view_distance = outcome.on_target[vertex], size
            view.view_rotation = Vector(towards.tolist()).to_track_quat("Z", "Y")
            view.view_perspective = "PERSP" if view.view_perspective == "CAMERA" else view.view_perspective
        overlay.show(
            "FIT", overlay.shown.feature, *(yield from warp.drawing.painted(outcome, "FIT", "", None))
        )


class RemoveResult(ResultOperator, label="Remove Result", options={"UNDO"}):
    """Remove the chosen result from the list. What was baked from it stays"""

    def run(self, context: bpy.types.Context) -> None:
        settings = settings_of(context)
        chosen_row, row = (
            settings.results.find(settings.result.name),
            settings.results.find(self.stored(context).name),
        )
        settings.results.remove(row)
        overlay.restore()
        settings.active_result = max(0, min(chosen_row - (row < chosen_row), len(settings.results) - 1))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        return self.execute(context)


class RestoreView(BaseOperator, label="Restore View"):
    """Show the scene as it was, without any view of the result"""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(overlay.shown.view, "No view of the result is on")

    def run(self, context: bpy.types.Context) -> None:
        overlay.restore()


class ExportLandmarks(ResultsOperator, label="Export Landmarks"):
    """Write the reference's markers, where the warp put them, to a file for each target"""

    directory: ui.string(
        "Folder", "Where the files go", subtype="DIR_PATH", options={"SKIP_SAVE", *ui.RELATIVE}
    )
    format: EnumProperty(name="Format", description="The kind of file", items=LANDMARK_ITEMS)
    overwrite: ui.overwrite_argument()

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        result = settings_of(context).result
        marked = result and result.reference and result.reference.densecorr_markers
        return super().poll(context) and cls.needs(marked, "Place markers on the reference first")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if self.directory:
            return super().invoke(context, event)
        self._browsing = True
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> set[Any]:
        if not self.__dict__.pop("_browsing", False):
            return super().execute(context)
        given = {name: getattr(self, name) for name in ("directory", "format", "overwrite", "target", "all")}
        bpy.ops.densecorr.export_landmarks("INVOKE_DEFAULT", **given)  # type: ignore[attr-defined]
        return {"FINISHED"}

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        if not self.directory:
            raise InputError("Name a folder for the landmark files")
        results = self.several(context)
        failed = [] if self.target else [each.name for each in results if each.verdict == "failed"]
        names = [each.name for each in results if each.name not in failed]
        folder, suffix = full_path(self.directory), LANDMARK_FORMATS[self.format][0]
        job = warp.results.export_landmarks(
            settings_of(context), names, failed, folder, suffix, self.overwrite
        )
        self.warn((yield from job))
        self.report({"INFO"}, f"Wrote landmarks for {len(names)} targets to {folder}; failed fits get none")


class LoadExample(LongOperator, label="Load Example", options={"UNDO"}):
    """Add a scene with a head, a scan and a collection to train on. Your own scenes stay as they are"""

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene = yield from warp.example.example_scene()
        window = bpy.context.window
        window.scene = scene
        head = bpy.context.view_layer.objects.active = scene.densecorr.reference  # type: ignore[attr-defined]
        middle = sum(map(Vector, head.bound_box), Vector()) / 8
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                space = area.spaces.active
                space.shading.color_type = "VERTEX"
                view = space.region_3d
                view.view_rotation, view.view_distance = Quaternion((1, 0, 0), pi / 2), 0.75
                view.view_location = middle + Vector((0.07, 0, 0))  # the sidebar covers the right
