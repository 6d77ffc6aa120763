"""The Model panel, and its operators, which learn, load, save, delete and show a model."""

from functools import partial
from typing import Any

import bpy
from bpy.props import StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ... import core
from ...core import Settings
from ...core.formats.atomic import atomic
from .. import markers, models, scene as adapter
from ..controls import MODEL_SUFFIX, Groups
from ..files.interface import FileWriter
from ..runtime import interface as ui
from ..runtime.interface import BaseOperator, LongOperator, chosen, full_path, settings_of
from ..runtime.steps import Steps, remote

MODEL_BYTES = "densecorr_model"  # the custom property of a text data-block that holds a model file
LABELS = (
    "A CSV file with a row for each mesh. Each column of numbers or two categories becomes a slider, "
    "as each of the objects' custom properties does"
)


def _is_model(_: object, text: bpy.types.Text) -> bool:
    return text.get(MODEL_BYTES) is not None


class ModelSettings:
    """The part of the scene's settings that the Model panel shows."""

    collection: ui.pointer(
        "Collection",
        "Three or more of one class: meshes in correspondence to train, any scans to bootstrap",
        type=bpy.types.Collection,
    )
    model_source: ui.choice(
        "Model",
        "What is known about how such objects vary",
        ("NONE", "None", "Go by the reference alone, for any kind of object"),
        ("HEAD", "Head", "The bundled model of human heads"),
        ("OWN", "Own", "A model that was trained or loaded, and is kept in this file"),
    )
    model: ui.pointer("Model", "One of the models kept in this file", type=bpy.types.Text, poll=_is_model)


def model_name(settings: ModelSettings) -> str:
    return "Head" if settings.model_source == "HEAD" else settings.model.name


class _Learning(LongOperator, options={"UNDO"}):
    """Makes a model of a collection, and keeps it in this file."""

    collection: ui.name_argument("Collection", "Collection name")
    labels: ui.file_path("Labels", LABELS, options={"SKIP_SAVE", *ui.RELATIVE})

    def sources(self, context: bpy.types.Context) -> tuple[bpy.types.Collection, str]:
        """The collection, and the file of its labels."""
        settings = settings_of(context)
        collection = chosen(self.collection, bpy.data.collections, settings.collection, "collection")
        return collection, self.labels or settings.sliders.labels


class Train(_Learning, label="Train"):
    """Learn how the collection's meshes vary, also with their labels. The model is kept in this file"""

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene: Any = context.scene
        reference = scene.densecorr.reference
        model, members, notes = yield from models.library.train_on(*self.sources(context), reference)
        self.warn(notes)
        name = models.library.keep_model(scene.densecorr, model).name
        self.report({"INFO"}, f"Trained the model '{name}' on {members} meshes")


class Bootstrap(_Learning, label="Bootstrap"):
    """Learn a model from a collection of scans that are not in correspondence. It takes minutes"""

    reference: ui.name_argument(
        "Reference", "The object that lends its topology. With none here or in the panel, a scan is chosen"
    )

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene, panel, sources = context.scene, settings_of(context), self.sources(context)
        reference = panel.reference
        if self.reference:
            reference = chosen(self.reference, bpy.data.objects, None, "reference")
        settings, groups = Settings.read(partial(getattr, panel)), Groups.read(partial(getattr, panel))
        model, summary, notes = yield from models.library.bootstrap_on(*sources, reference, settings, groups)
        text = models.library.keep_model(scene.densecorr, model)
        text.write("\n".join([summary, *notes, ""]))
        self.warn(notes)
        if notes:
            summary += f". The text '{text.name}' says more"
        self.report({"WARNING" if notes else "INFO"}, summary)


class _ModelFile:
    filename_ext = MODEL_SUFFIX
    filter_glob: ui.file_filter(MODEL_SUFFIX)
    filepath: StringProperty(name="File Path", subtype="FILE_PATH", options=ui.RELATIVE)


class LoadModel(_ModelFile, BaseOperator, ImportHelper, label="Load Model", options={"UNDO"}):  # type: ignore[misc]
    """Load a model file, or a Statismo or Scalismo model, and keep a copy of it in this file"""

    filter_glob: ui.file_filter(MODEL_SUFFIX, ".h5", ".hdf5")

    def run(self, context: bpy.types.Context) -> None:
        packed = core.formats.packed.PackedModel.from_file(full_path(self.filepath))
        self.report({"INFO"}, f"Loaded a model of {len(packed.model.shape)} components")
        models.library.keep_model(settings_of(context), packed)


class DeleteModel(BaseOperator, label="Delete Model", options={"UNDO"}):
    """Delete the chosen model from this file"""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(settings_of(context).model, "No model is chosen")

    def run(self, context: bpy.types.Context) -> None:
        bpy.data.texts.remove(settings_of(context).model)


class ModelOperator(BaseOperator):
    """Works on the model that the panel shows."""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        settings = settings_of(context)
        source = settings.model_source
        present = source == "HEAD" or (source == "OWN" and settings.model)
        advice = "In the Model panel, choose Head, or train or load a model"
        return cls.needs(present, advice) and super().poll(context)


class SaveModel(_ModelFile, ModelOperator, FileWriter, ExportHelper, label="Save Model"):  # type: ignore[misc]
    """Write the model to a file, for other projects and the command line"""

    def run(self, context: bpy.types.Context) -> None:
        with self.output_file(MODEL_SUFFIX).writing() as path, atomic(path) as scratch:
            scratch.write_bytes(models.library.panel_model(settings_of(context)).content)
        self.report({"INFO"}, f"Saved {path}")


class AddModelMesh(ModelOperator, LongOperator, label="Add as Reference", options={"UNDO"}):
    """Add the model's mean shape to the scene, with its expressions and teeth, and use it as the reference"""

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene, settings = context.scene, settings_of(context)
        name = "Head" if settings.model_source == "HEAD" else f"{settings.model.name} Mean"
        model = models.library.panel_model(settings)
        mean, inside = (
            (yield from remote(core.jobs.model_mean, model)),
            (yield from remote(core.jobs.model_attachments, model)),
        )
        obj = scene.densecorr.reference = adapter.write.add_object(mean.mesh, name, scene.collection)
        adapter.write.add_keys(obj, mean.mesh.keys)
        if inside:
            adapter.write.add_attachment(inside, obj)


class AddModelLandmarks(ModelOperator, LongOperator, label="Add Model's Landmarks", options={"UNDO"}):
    """Put the model's landmarks on the reference, which must be the model's own mesh"""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(settings_of(context).reference, "Choose a reference first") and super().poll(context)

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        reference = settings_of(context).reference
        mean = yield from remote(core.jobs.model_mean, models.library.panel_model(settings_of(context)))
        count = markers.editing.add_model_landmarks(reference, mean)
        self.report({"INFO"}, f"Added {count} markers to '{reference.name}'")


class ModelPanel(ui.Sidebar, label="Model"):
    bl_order = 1

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, settings_of(context)
        layout.row().prop(settings, "model_source", expand=True)
        if settings.model_source == "OWN":
            self.form().prop(settings, "collection")
            self.form().prop(settings.sliders, "labels")
            row = layout.row(align=True)
            ui.job_button(row, "train")
            ui.job_button(row, "bootstrap")
            self.form().prop(settings, "model")
            row = layout.row(align=True)
            row.operator("densecorr.load_model", text="Load")
            row.operator("densecorr.save_model", text="Save")
            row.operator("densecorr.delete_model", text="Delete")
        if settings.model_source != "NONE":
            ui.job_button(layout, "add_model_mesh", icon="ADD")
