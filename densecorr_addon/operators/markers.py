"""Operators that add, rename, delete and mirror markers."""

from typing import Any

import bpy
from bpy.props import BoolProperty, FloatVectorProperty, StringProperty

from ..scene import marker_names as names
from ..steps import Steps
from ..ui.layout import redraw
from .job import Job, LongJob, chosen
from .marker_files import AddModelLandmarks, ExportMarkers, ImportMarkers
from .marker_tool import PlaceMarkers
from .marker_warp import warp_again


class AddMarker(Job):
    """Put a marker on the place of an object that is nearest to a point, or move it there"""

    bl_idname = "densecorr.add_marker"
    bl_label = "Add Marker"
    bl_options = {"UNDO", "INTERNAL"}

    object: StringProperty(name="Object", description="Object name", options={"SKIP_SAVE"})
    location: FloatVectorProperty(name="Location", description="A point in world space", subtype="XYZ")
    name: StringProperty(name="Name", description="Left empty, the first free number", options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context) -> None:
        import numpy as np

        from ..scene.combine import moved
        from ..scene.marker_shapes import Shapes
        from ..scene.markers import put_marker
        from ..scene.read import world_matrix

        obj = chosen(self.object, bpy.data.objects, names.listed_object(), "mesh")
        name = " ".join(self.properties.name.split()) or names.new_name(obj)
        put_marker(Shapes(obj), name, moved(np.array(self.location), np.linalg.pinv(world_matrix(obj))))
        names.tool_settings().active = name
        redraw()


class _OnMarkers(Job):
    """An operator on one pair of the panel's reference and target."""

    bl_options = {"UNDO"}

    marker: StringProperty(name="Marker", description="Left empty, the active one", options={"SKIP_SAVE"})

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(any(map(names.markers_of, names.sides())), "There are no markers") and super().poll(
            context
        )

    def chosen_names(self, every: bool = False) -> list[str]:
        from ...core import InputError

        if every:
            return list(dict.fromkeys(name for obj in names.sides() for name in names.names_on(obj)))
        name = self.marker or names.tool_settings().active
        if not any(names.has(obj, name) for obj in names.sides()):
            raise InputError(f"No marker is named '{name}'" if self.marker else "Choose a marker first")
        return [name]


class RenameMarker(_OnMarkers):
    """Rename the active marker and its partner"""

    bl_idname = "densecorr.rename_marker"
    bl_label = "Rename Marker"
    bl_property = "new_name"

    new_name: StringProperty(name="Name", description="Mirroring flips left and right, as in eye.L")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        self.new_name = self.marker or names.tool_settings().active
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "new_name")

    def run(self, context: bpy.types.Context) -> None:
        from ...core import InputError

        (old,) = self.chosen_names()
        owner = next(obj for obj in names.sides() if names.has(obj, old))
        if not names.rename(owner, old, self.new_name):
            raise InputError(f"The name '{self.new_name}' is empty, or another marker has it")
        redraw()


class RemoveMarker(_OnMarkers):
    """Delete the active marker and its partner"""

    bl_idname = "densecorr.remove_marker"
    bl_label = "Delete Marker"

    all: BoolProperty(name="All", description="Every marker of both meshes", options={"SKIP_SAVE"})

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


class MirrorMarkers(_OnMarkers, LongJob):
    """Copy the active marker and its partner to the other side of each mesh's own plane of symmetry"""

    bl_idname = "densecorr.mirror_markers"
    bl_label = "Mirror Marker"
    replaceable = True  # so that it need not wait for the warp that its marker started

    all: BoolProperty(name="All", description="Every marker that lacks a mirror image", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:  # noqa: ANN401
        return "Give every marker that lacks one a mirror image" if properties.all else ""

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        status = super().modal(context, event)
        if "FINISHED" in status and any(map(names.is_pair, self.made)):
            warp_again(context)
        return status

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ..scene.marker_mirror import mirror_markers

        self.made = yield from mirror_markers(names.sides(), self.chosen_names(self.all))
        names.tool_settings().active = self.made[-1]


CLASSES: tuple[type, ...] = (
    PlaceMarkers,
    AddMarker,
    RenameMarker,
    RemoveMarker,
    MirrorMarkers,
    ImportMarkers,
    ExportMarkers,
    AddModelLandmarks,
)
