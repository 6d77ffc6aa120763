"""Operators that add photos to the panel's list and remove them."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, CollectionProperty, StringProperty
from bpy_extras.io_utils import ImportHelper

from ..ui.paths import RELATIVE
from ..ui.settings import settings_of
from .job import Job

_LANDMARK_SUFFIXES = (".pts", ".ljson", ".csv")


class AddPhotos(Job, ImportHelper):  # type: ignore[misc]
    """Add photos of one person. A landmark file of the same name beside each is taken too"""

    bl_idname = "densecorr.add_photos"
    bl_label = "Add Photos"
    bl_options = {"UNDO"}

    filepath: StringProperty(name="File Path", subtype="FILE_PATH", options={"SKIP_SAVE", *RELATIVE})
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE"})
    filter_image: BoolProperty(default=True, options={"HIDDEN"})
    filter_folder: BoolProperty(default=True, options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        from ...core import InputError

        settings, first = settings_of(context).photo, Path(bpy.path.abspath(self.filepath))
        paths = [first.parent / file.name for file in self.files if file.name] or [first]
        if missing := [path for path in paths if not path.is_file()]:
            raise InputError(f"{missing[0]} is not a file")
        for path in paths:
            if all(Path(bpy.path.abspath(photo.path)) != path for photo in settings.photos):
                photo, settings.row = settings.photos.add(), len(settings.photos) - 1
                beside = filter(Path.is_file, map(path.with_suffix, _LANDMARK_SUFFIXES))
                photo.path, photo.landmarks = str(path), str(next(beside, ""))


class RemovePhoto(Job):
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
