"""Operators that load, save, delete and show a model."""

from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ..steps import Steps, remote
from ..ui.paths import RELATIVE
from ..ui.settings import settings_of
from .job import Job, LongJob


class _ModelFile:
    filename_ext = ".densecorr"
    filter_glob: StringProperty(default="*.densecorr", options={"HIDDEN"})
    filepath: StringProperty(name="File Path", subtype="FILE_PATH", options=RELATIVE)

    def path(self) -> Path:
        return Path(bpy.path.abspath(self.filepath))


class LoadModel(_ModelFile, Job, ImportHelper):  # type: ignore[misc]
    """Load a model file, or a Statismo or Scalismo model, and keep a copy of it in this file"""

    bl_idname = "densecorr.load_model"
    bl_label = "Load Model"
    bl_options = {"UNDO"}

    filter_glob: StringProperty(default="*.densecorr;*.h5;*.hdf5", options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        from ...core.formats.packed import PackedModel
        from ..scene.models import keep_model

        packed = PackedModel.from_file(self.path())
        self.report({"INFO"}, f"Loaded a model of {len(packed.model.shape)} components")
        keep_model(settings_of(context), packed)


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


class ModelJob(Job):
    """Works on the model that the panel shows."""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        settings = settings_of(context)
        source = settings.model_source
        present = source == "HEAD" or (source == "OWN" and settings.model)
        return cls.needs(
            present, "In the Model panel, choose Head, or train or load a model"
        ) and super().poll(context)


class SaveModel(_ModelFile, ModelJob, ExportHelper):  # type: ignore[misc]
    """Write the model to a file, for other projects and the command line"""

    bl_idname = "densecorr.save_model"
    bl_label = "Save Model"

    def run(self, context: bpy.types.Context) -> None:
        from ...core import InputError
        from ...core.formats.atomic import atomic
        from ..scene.models import panel_model

        if not self.path().name:
            raise InputError("Name a file to save the model to")
        with atomic(self.path()) as scratch:
            scratch.write_bytes(panel_model(settings_of(context)).content)
        self.report({"INFO"}, f"Saved {self.path()}")


class AddModelMesh(ModelJob, LongJob):
    """Add the model's mean shape to the scene, and use it as the reference"""

    bl_idname = "densecorr.add_model_mesh"
    bl_label = "Add as Reference"
    bl_options = {"UNDO"}

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ...core.jobs import mean_job
        from ..scene.models import panel_model
        from ..scene.write import add_object

        scene, settings = context.scene, settings_of(context)
        name = "Head" if settings.model_source == "HEAD" else f"{settings.model.name} Mean"
        mean = yield from remote(mean_job, panel_model(settings))
        scene.densecorr.reference = add_object(mean.mesh, name, scene.collection)


CLASSES = (LoadModel, SaveModel, DeleteModel, AddModelMesh)
