"""Export Landmarks."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ..controls import LANDMARK_FORMATS
from ..steps import Steps
from ..ui.paths import RELATIVE
from ..ui.settings import settings_of
from .job import ResultJob


class ExportLandmarks(ResultJob):
    """Write the reference's markers, where the warp put them, to a file for each target"""

    bl_idname = "densecorr.export_landmarks"
    bl_label = "Export Landmarks"

    directory: StringProperty(
        name="Folder", description="Where the files go", subtype="DIR_PATH", options={"SKIP_SAVE", *RELATIVE}
    )
    format: EnumProperty(
        name="Format",
        description="The kind of file",
        items=[(key, label, purpose) for key, (_, label, purpose) in LANDMARK_FORMATS.items()],
    )
    overwrite: BoolProperty(
        name="Overwrite", description="Replace files of the same names", options={"SKIP_SAVE"}
    )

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
        given = {name: getattr(self, name) for name in ("directory", "format", "overwrite", "target")}
        bpy.ops.densecorr.export_landmarks("INVOKE_DEFAULT", **given)  # type: ignore[attr-defined]
        return {"FINISHED"}

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ...core import InputError
        from ..scene.landmarks import export_landmarks

        if not self.directory:
            raise InputError("Name a folder for the landmark files")
        results = settings_of(context).results
        names = (
            [self.outcome(context).name]
            if self.target
            else [r.name for r in results if r.verdict != "failed"]
        )
        folder, suffix = Path(bpy.path.abspath(self.directory)), LANDMARK_FORMATS[self.format][0]
        notes = yield from export_landmarks(context.scene, names, folder, suffix, self.overwrite)
        for note in notes:
            self.report({"WARNING"}, note)
        self.report({"INFO"}, f"Wrote landmarks for {len(names)} targets to {folder}; failed fits get none")


CLASSES = (ExportLandmarks,)
