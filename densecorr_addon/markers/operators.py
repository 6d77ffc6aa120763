"""Operators that add, rename, delete and mirror markers, and import and export them."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty

from ...core import InputError
from .. import markers
from ..controls import LANDMARK_FORMATS, LANDMARK_ITEMS
from ..files.inputs import LANDMARK_SUFFIXES
from ..files.interface import FileWriter
from ..runtime import interface as ui
from ..runtime.interface import BaseOperator, LongOperator, chosen, full_path, redraw, settings_of
from ..runtime.steps import Steps
from . import properties as names
from .properties import sides, tool_settings


def warp_again(context: bpy.types.Context) -> None:
    """After a pair has changed, if the user wants that and these two objects have been warped before."""
    warp: Any = bpy.ops.densecorr.warp  # type: ignore[attr-defined]
    both = sides()
    warped = any([result.reference, result.target] == both for result in settings_of(context).results)
    if tool_settings().auto_warp and warped and warp.poll():
        warp("INVOKE_DEFAULT", True, target=both[1].name)


class AddMarker(BaseOperator, label="Add Marker", options={"UNDO", "INTERNAL"}):
    """Put a marker on the place of an object that is nearest to a point, or move it there"""

    object: ui.name_argument("Object")
    location: FloatVectorProperty(name="Location", description="A point in world space", subtype="XYZ")
    name: ui.name_argument("Name", "Left empty, the first free number")

    def run(self, context: bpy.types.Context) -> None:
        obj = chosen(self.object, bpy.data.objects, names.listed_object(), "mesh")
        name = " ".join(self.properties.name.split()) or names.new_name(obj)
        markers.objects.put_in_world(obj, name, self.location)
        names.tool_settings().active = name
        redraw()


class _OnMarkers(BaseOperator, options={"UNDO"}):
    """An operator on one pair of the panel's reference and target."""

    marker: ui.name_argument("Marker", "Left empty, the active one")

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        marked = any(map(names.markers_of, names.sides()))
        return cls.needs(marked, "There are no markers") and super().poll(context)

    def chosen_names(self, every: bool = False) -> list[str]:
        if every:
            return list(dict.fromkeys(name for obj in names.sides() for name in names.names_on(obj)))
        name = self.marker or names.tool_settings().active
        if not any(names.has(obj, name) for obj in names.sides()):
            raise InputError(f"No marker is named '{name}'" if self.marker else "Choose a marker first")
        return [name]


class RenameMarker(_OnMarkers, label="Rename Marker"):
    """Rename the active marker and its partner"""

    bl_property = "new_name"

    new_name: ui.string("Name", "Mirroring flips left and right, as in eye.L")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        self.new_name = self.marker or names.tool_settings().active
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "new_name")

    def run(self, context: bpy.types.Context) -> None:
        (old,) = self.chosen_names()
        owner = next(obj for obj in names.sides() if names.has(obj, old))
        if not names.rename(owner, old, self.new_name):
            raise InputError(f"The name '{self.new_name}' is empty, or another marker has it")
        redraw()


class RemoveMarker(_OnMarkers, label="Delete Marker"):
    """Delete the active marker and its partner"""

    all: ui.switch("All", "Every marker of both meshes", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:  # noqa: ANN401
        return "Delete every marker of the reference and the target" if properties.all else ""

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        pairs = names.pair_names()
        status = self.execute(context)
        if names.pair_names() != pairs:
            warp_again(context)
        return status

    def run(self, context: bpy.types.Context) -> None:
        doomed, listed = self.chosen_names(self.all), names.listed_object()
        row = names.index(listed, doomed[0])
        for obj in names.sides():
            if self.all:
                names.markers_of(obj).clear()
            elif names.has(obj, doomed[0]):
                names.markers_of(obj).remove(names.index(obj, doomed[0]))
        left = names.names_on(listed)
        names.tool_settings().active = left[min(row, len(left) - 1)] if left else ""
        redraw()


class MirrorMarkers(_OnMarkers, LongOperator, label="Mirror Marker"):
    """Copy the active marker and its partner to the other side of each mesh's own plane of symmetry"""

    replaceable = True  # so that it need not wait for the warp that its marker started

    all: ui.switch("All", "Every marker that lacks a mirror image", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:  # noqa: ANN401
        return "Give every marker that lacks one a mirror image" if properties.all else ""

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        status = super().modal(context, event)
        if "FINISHED" in status and any(map(names.is_pair, self.made)):
            warp_again(context)
        return status

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        self.made = yield from markers.editing.mirror_markers(names.sides(), self.chosen_names(self.all))
        names.tool_settings().active = self.made[-1]


class _MarkerFile(BaseOperator):
    filepath: ui.file_path("File Path", "A landmark file")
    object: ui.name_argument("Object", "Left empty, the one listed in the panel", "HIDDEN")

    def owner(self) -> bpy.types.Object:
        side = names.tool_settings().side.lower()
        return chosen(self.object, bpy.data.objects, names.listed_object(), side)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if not (self.object or names.listed_object()):
            return self.execute(context)  # which says why, before a file is asked for
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class ImportMarkers(_MarkerFile, label="Import Markers", options={"UNDO"}):
    """Add the points of a landmark file to the listed mesh. They are in that mesh's own coordinates"""

    filter_glob: ui.file_filter(*LANDMARK_SUFFIXES)

    def run(self, context: bpy.types.Context) -> None:
        count, notes = markers.editing.import_markers(self.owner(), full_path(self.filepath))
        summary = f"Imported {count} markers to '{self.owner().name}'."
        self.report({"WARNING" if notes else "INFO"}, " ".join((summary, *notes)))
        redraw()


def _suffix(path: str) -> str:
    return next((suffix for suffix, *_ in LANDMARK_FORMATS.values() if path.lower().endswith(suffix)), "")


class ExportMarkers(_MarkerFile, FileWriter, label="Export Markers"):
    """Write the listed mesh's markers to a file, in that mesh's own coordinates"""

    filter_glob: ui.file_filter(".csv", ".tps", ".json")
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    format: EnumProperty(
        name="Format",
        description="The kind of file. From a script, the file's suffix decides",
        items=LANDMARK_ITEMS,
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
        elif full_path(self.filepath).name:
            stem = self.filepath[: len(self.filepath) - len(suffix)]
            self.filepath = stem + LANDMARK_FORMATS[self.format][0]
        self.shown_format = self.format
        return before != (self.filepath, self.format)

    def run(self, context: bpy.types.Context) -> None:
        suffixes = (suffix for suffix, *_ in LANDMARK_FORMATS.values())
        markers.editing.export_markers(self.owner(), lambda: self.output_file(*suffixes))
        self.report({"INFO"}, f"Saved {full_path(self.filepath)}")
