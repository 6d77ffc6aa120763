"""Operators that add photos to the panel's list and remove them."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, StringProperty
from bpy_extras.io_utils import ImportHelper

from ...core.errors import InputError
from .. import photo as feature
from ..runtime.operators import (
    RELATIVE,
    BaseOperator,
    LongOperator,
    chosen,
    full_path,
    name_argument,
    settings_of,
)
from ..runtime.steps import Steps
from .properties import LANDMARKS, state

_LANDMARK_SUFFIXES = (".pts", ".ljson", ".csv")


class AddPhotos(BaseOperator, ImportHelper):  # type: ignore[misc]
    """Add photos of one person. A landmark file of the same name beside each is taken too"""

    bl_idname = "densecorr.add_photos"
    bl_label = "Add Photos"
    bl_options = {"UNDO"}

    filepath: StringProperty(name="File Path", subtype="FILE_PATH", options={"SKIP_SAVE", *RELATIVE})
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE"})
    filter_image: BoolProperty(default=True, options={"HIDDEN"})
    filter_folder: BoolProperty(default=True, options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        settings, first = settings_of(context).photo, full_path(self.filepath)
        paths = [first.parent / file.name for file in self.files if file.name] or [first]
        if missing := [path for path in paths if not path.is_file()]:
            raise InputError(f"{missing[0]} is not a file")
        for path in paths:
            if all(full_path(photo.path) != path for photo in settings.photos):
                photo, settings.row = settings.photos.add(), len(settings.photos) - 1
                beside = filter(Path.is_file, map(path.with_suffix, _LANDMARK_SUFFIXES))
                photo.path, photo.landmarks = str(path), str(next(beside, ""))


class RemovePhoto(BaseOperator):
    """Take the chosen photo and its clicked points off the list. Its file and results stay"""

    bl_idname = "densecorr.remove_photo"
    bl_label = "Remove Photo"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(settings_of(context).photo.chosen, "No photo is chosen")

    def run(self, context: bpy.types.Context) -> None:
        settings = settings_of(context).photo
        settings.photos.remove(settings.row)
        settings.row = max(settings.row - 1, 0)


class FitPhoto(LongOperator):
    """Make one textured head from all the photos, and a scene with each photo's camera and light"""

    bl_idname = "densecorr.fit_photo"
    bl_label = "Fit to Photos"
    bl_options = {"UNDO"}

    image: name_argument("Image", "A photo's file, in place of the panel's list")
    landmarks: name_argument("Landmarks", f"Its {LANDMARKS}")

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        state.tool = None
        scene: Any = context.scene
        verdicts, scenes = yield from feature.portrait.fit_listed(scene, self.image, self.landmarks)
        for good, words in verdicts:
            self.report({"INFO" if good else "WARNING"}, words)
        undisturbed = bpy.context.mode == "OBJECT" and bpy.context.scene == scene
        if self.options.is_invoke and not bpy.app.background and undisturbed:
            _show(bpy.context, scenes[0])


def _viewport(context: bpy.types.Context) -> Any:  # noqa: ANN401
    return context.area if context.area and context.area.type == "VIEW_3D" else None


def _show(context: bpy.types.Context, scene: bpy.types.Scene) -> None:
    context.window.scene = scene
    if area := _viewport(context):
        feature.portrait.look_through(area)


class ShowPhoto(BaseOperator):
    """Go to the photo's scene, and look through its camera"""

    bl_idname = "densecorr.show_photo"
    bl_label = "Show Result"
    bl_options = {"INTERNAL", "UNDO"}

    scene: name_argument("Scene", "Scene name")

    def run(self, context: bpy.types.Context) -> None:
        _show(context, chosen(self.scene, bpy.data.scenes, None, "scene"))


class LeavePhoto(BaseOperator):
    """Return to the scene that lists the photos"""

    bl_idname = "densecorr.leave_photo"
    bl_label = "Back"
    bl_options = {"INTERNAL", "UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        context.window.scene = chosen("", (), settings_of(context).photo.home, "scene")
        if area := _viewport(context):
            area.spaces[0].region_3d.view_perspective = "PERSP"
