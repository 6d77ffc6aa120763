"""Operators that summarise a model, project specimens onto it, and analyse them by themselves."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import StringProperty
from bpy_extras.io_utils import ExportHelper

from .. import statistics
from ..files.outputs import Outputs
from ..models.operators import ModelOperator
from ..models.properties import model_name
from ..runtime.operators import RELATIVE, LongOperator, full_path, settings_of
from ..runtime.steps import Steps


class _Analysing(LongOperator):
    """Runs one of `analyses`, by default on the panel's model."""

    analyser = "of_model"

    def title(self, context: bpy.types.Context) -> str:
        return model_name(settings_of(context))

    def output(self) -> Path | None:
        return None

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        analyser, path = getattr(statistics.analyses, self.analyser), self.output()
        self.warn(
            (yield from statistics.analyses.analyse(context.scene, analyser, self.title(context), path))
        )
        if path:
            self.report({"INFO"}, f"Wrote {path}")


class _ToFile(ExportHelper, _Analysing):  # type: ignore[misc]
    """Asks for a file first, and then runs beside the interface."""

    filepath: StringProperty(
        name="File Path", description="The file to write", subtype="FILE_PATH", options=RELATIVE
    )

    def execute(self, context: bpy.types.Context) -> set[Any]:
        if self.options.is_invoke and not bpy.app.background:
            return LongOperator.invoke(self, context, None)  # type: ignore[arg-type]
        return super().execute(context)

    def output(self) -> Path:
        return Outputs().named(full_path(self.filepath), self.filename_ext)  # type: ignore[attr-defined]


class _ToPage(_ToFile):
    filename_ext = ".html"
    filter_glob: StringProperty(default="*.html", options={"HIDDEN"})


class _ToTable(_ToFile):
    filename_ext = ".csv"
    filter_glob: StringProperty(default="*.csv", options={"HIDDEN"})


class _OfSpecimens(_Analysing):
    analyser = "of_specimens"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        collection = settings_of(context).research.collection
        return cls.needs(collection, "Choose a collection of specimens first") and super().poll(context)

    def title(self, context: bpy.types.Context) -> str:
        return settings_of(context).research.collection.name


class ModelSummary(ModelOperator, _Analysing):
    """Show the model's components and its kept and noise variance"""

    bl_idname = "densecorr.model_summary"
    bl_label = "Model Summary"


class ModelPage(ModelOperator, _ToPage):  # type: ignore[misc]
    """Write a web page with the model's scree plot, scores, modes, generalisation and specificity"""

    bl_idname = "densecorr.model_page"
    bl_label = "Write Model Page"


class Project(ModelOperator, _OfSpecimens, _ToTable):  # type: ignore[misc]
    """Write each specimen's size, distance and scores on the model. They must share its vertices"""

    bl_idname = "densecorr.project"
    bl_label = "Project Specimens"
    analyser = "of_projection"


class Procrustes(_OfSpecimens, _ToTable):  # type: ignore[misc]
    """Align the specimens, do PCA on them, and write each one's size, distance and scores"""

    bl_idname = "densecorr.procrustes"
    bl_label = "Write Scores"


class ProcrustesPage(_OfSpecimens, _ToPage):  # type: ignore[misc]
    """Align the specimens, do PCA on them, and write a web page of the statistics"""

    bl_idname = "densecorr.procrustes_page"
    bl_label = "Write Specimens Page"
