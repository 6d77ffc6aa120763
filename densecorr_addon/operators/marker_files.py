"""Operators that bring markers from a file or a model, and write them to a file."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ..controls import LANDMARK_FORMATS
from ..scene import marker_names as names
from ..steps import Steps, remote
from ..ui.layout import redraw
from ..ui.paths import RELATIVE
from ..ui.settings import settings_of
from .job import Job, LongJob, chosen
from .models import ModelJob


class _MarkerFile(Job):
    filepath: StringProperty(
        name="File Path", description="A landmark file", subtype="FILE_PATH", options=RELATIVE
    )
    object: StringProperty(
        name="Object", description="Left empty, the one listed in the panel", options={"SKIP_SAVE", "HIDDEN"}
    )

    def owner(self) -> bpy.types.Object:
        return chosen(
            self.object, bpy.data.objects, names.listed_object(), names.tool_settings().side.lower()
        )

    def path(self) -> Path:
        return Path(bpy.path.abspath(self.filepath))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if not (self.object or names.listed_object()):
            return self.execute(context)  # which says why, before a file is asked for
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class ImportMarkers(_MarkerFile):
    """Add the points of a landmark file to the listed mesh. They are in that mesh's own coordinates"""

    bl_idname = "densecorr.import_markers"
    bl_label = "Import Markers"
    bl_options = {"UNDO"}

    filter_glob: StringProperty(
        default="*.csv;*.tsv;*.txt;*.fcsv;*.json;*.ljson;*.pp;*.pts;*.tps", options={"HIDDEN"}
    )

    def run(self, context: bpy.types.Context) -> None:
        from ..scene.marker_files import import_markers

        count, notes = import_markers(self.owner(), self.path())
        summary = f"Imported {count} markers to '{self.owner().name}'."
        self.report({"WARNING" if notes else "INFO"}, " ".join((summary, *notes)))
        redraw()


def _suffix(path: str) -> str:
    return next((suffix for suffix, *_ in LANDMARK_FORMATS.values() if path.lower().endswith(suffix)), "")


class ExportMarkers(_MarkerFile):
    """Write the listed mesh's markers to a file, in that mesh's own coordinates"""

    bl_idname = "densecorr.export_markers"
    bl_label = "Export Markers"

    filter_glob: StringProperty(default="*.csv;*.tps;*.json", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    format: EnumProperty(
        name="Format",
        description="The kind of file. From a script, the file's suffix decides",
        items=[(key, label, purpose) for key, (_, label, purpose) in LANDMARK_FORMATS.items()],
    )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        owner = bpy.data.objects.get(self.object) or names.listed_object()
        if owner is None or not names.markers_of(owner):
            return self.execute(context)
        self.filepath = bpy.path.clean_name(owner.name) + LANDMARK_FORMATS[self.format][0]
        self.shown_format = self.format
        return super().invoke(context, event)

    def check(self, context: bpy.types.Context) -> bool:
        """Keeps the file browser's name and format in step, whichever the user changed."""
        before, suffix = (self.filepath, self.format), _suffix(self.filepath)
        if suffix and self.format == self.shown_format:
            self.format = next(key for key, (known, *_) in LANDMARK_FORMATS.items() if known == suffix)
        elif self.path().name:
            self.filepath = (
                self.filepath[: len(self.filepath) - len(suffix)] + LANDMARK_FORMATS[self.format][0]
            )
        self.shown_format = self.format
        return before != (self.filepath, self.format)

    def run(self, context: bpy.types.Context) -> None:
        from ..scene.marker_files import export_markers

        export_markers(self.owner(), self.path())
        self.report({"INFO"}, f"Saved {self.path()}")


class AddModelLandmarks(ModelJob, LongJob):
    """Put the model's landmarks on the reference, which must be the model's own mesh"""

    bl_idname = "densecorr.add_model_landmarks"
    bl_label = "Add Model's Landmarks"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(settings_of(context).reference, "Choose a reference first") and super().poll(context)

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ...core.jobs import mean_job
        from ..scene.marker_files import add_model_landmarks
        from ..scene.models import panel_model

        reference = settings_of(context).reference
        mean = yield from remote(mean_job, panel_model(settings_of(context)))
        self.report({"INFO"}, f"Added {add_model_landmarks(reference, mean)} markers to '{reference.name}'")
