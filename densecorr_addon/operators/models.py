"""Operators that train, load, save, delete and show a model."""

from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ..ui.settings import settings_of
from .job import Job, chosen, progress_cursor


class Train(Job):
    """Learn how the collection's meshes vary. The model is kept in this file"""

    bl_idname = "densecorr.train"
    bl_label = "Train"
    bl_options = {"UNDO"}

    collection: StringProperty(name="Collection", description="Collection name", options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context) -> None:
        from ..scene.jobs import train_on
        from ..scene.models import keep_model

        settings = settings_of(context)
        collection = chosen(self.collection, bpy.data.collections, settings.collection, "collection")
        with progress_cursor(context) as progress:
            model = train_on(collection, progress)
        name = keep_model(settings, model, collection.name).name
        self.report({"INFO"}, f"Trained the model '{name}' on {model.members} meshes")


class _ModelFile:
    filename_ext = ".densecorr"
    filter_glob: StringProperty(default="*.densecorr", options={"HIDDEN"})
    filepath: StringProperty(name="File Path", subtype="FILE_PATH")

    def path(self) -> Path:
        return Path(bpy.path.abspath(self.filepath))


class LoadModel(_ModelFile, Job, ImportHelper):  # type: ignore[misc]
    """Load a model file, and keep a copy of it in this file"""

    bl_idname = "densecorr.load_model"
    bl_label = "Load Model"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        from ...core import load_model
        from ..scene.models import keep_model

        keep_model(settings_of(context), load_model(self.path()), self.path().stem)


class DeleteModel(Job):
    """Delete the chosen model from this file"""

    bl_idname = "densecorr.delete_model"
    bl_label = "Delete Model"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(settings_of(context).model, "No model is chosen")

    def run(self, context: bpy.types.Context) -> None:
        bpy.data.texts.remove(settings_of(context).model)


class _ModelJob(Job):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        settings = settings_of(context)
        source = settings.model_source
        return cls.needs(
            source == "HEAD" or (source == "OWN" and settings.model), "Train or load a model first"
        )


class SaveModel(_ModelFile, _ModelJob, ExportHelper):  # type: ignore[misc]
    """Write the model to a file, for other projects and the command line"""

    bl_idname = "densecorr.save_model"
    bl_label = "Save Model"

    def run(self, context: bpy.types.Context) -> None:
        from ...core import InputError, save_model
        from ..scene.models import panel_model

        if not self.path().name:
            raise InputError("Name a file to save the model to")
        save_model(panel_model(settings_of(context)), self.path())
        self.report({"INFO"}, f"Saved {self.path()}")


class AddModelMesh(_ModelJob):
    """Add the model's mean shape to the scene, and use it as the reference"""

    bl_idname = "densecorr.add_model_mesh"
    bl_label = "Add as Reference"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        from ..scene.models import panel_model
        from ..scene.write import add_object

        settings = settings_of(context)
        name = "Head" if settings.model_source == "HEAD" else f"{settings.model.name} Mean"
        settings.reference = add_object(panel_model(settings).mesh, name, context.scene.collection)
