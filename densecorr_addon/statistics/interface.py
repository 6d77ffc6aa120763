"""The Statistics panel, and its operators, which summarise a model and analyse specimens."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty
from bpy_extras.io_utils import ExportHelper

from .. import statistics
from ..controls import COMMON, KEEP_SIZE, NORMALISED
from ..files.interface import FileWriter
from ..files.outputs import Output
from ..models.interface import ModelOperator, model_name
from ..runtime import interface as ui
from ..runtime.interface import LongOperator, settings_of
from ..runtime.steps import Steps


class ResearchSettings(bpy.types.PropertyGroup):
    """The Statistics panel's settings, and its last summary."""

    limit: EnumProperty(
        name="Components",
        description="How the active components are chosen",
        items=(
            ("SHARE", "By Variance", "The fewest components that hold a share of the variance"),
            ("COUNT", "By Count", "A number of components"),
        ),
    )
    share: FloatProperty(
        name="Variance",
        description="The share of the variance that the active components hold",
        subtype="PERCENTAGE",
        default=100,
        min=1,
        max=100,
        precision=1,
    )
    count: IntProperty(name="Count", description="The number of active components", default=10, min=1)
    collection: ui.pointer(
        "Specimens",
        "Meshes that are in correspondence, or that carry the same markers",
        type=bpy.types.Collection,
    )
    points: EnumProperty(
        name="Points",
        description="What the Procrustes analysis compares",
        items=(
            ("VERTICES", "Vertices", "All vertices, which must correspond"),
            ("MARKERS", "Markers", "The markers, matched by name. The meshes need not correspond"),
        ),
    )
    normalised: BoolProperty(name="Normalised Scores", description=NORMALISED)
    keep_size: BoolProperty(name="Keep Size", description=KEEP_SIZE)
    common: BoolProperty(name="Common Markers Only", description=COMMON)
    summary: ui.string("Summary", "The last summary: its subject, then a fact a line")

    @property
    def components(self) -> float:
        return self.count if self.limit == "COUNT" else self.share / 100


class _Analysing(LongOperator):
    """Runs one of `analyses`, by default on the panel's model."""

    analyser = "of_model"

    def title(self, context: bpy.types.Context) -> str:
        return model_name(settings_of(context))

    def output(self) -> Output | None:
        return None

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        analyser, output = getattr(statistics.analyses, self.analyser), self.output()
        notes = yield from statistics.analyses.analyse(context.scene, analyser, self.title(context), output)
        self.warn(notes)
        if output:
            self.report({"INFO"}, f"Wrote {output.path}")


class _ToFile(ExportHelper, FileWriter, _Analysing):  # type: ignore[misc]
    """Asks for a file first, and then runs beside the interface."""

    filepath: ui.file_path("File Path", "The file to write")

    def execute(self, context: bpy.types.Context) -> set[Any]:
        if self.options.is_invoke and not bpy.app.background:
            return LongOperator.invoke(self, context, None)  # type: ignore[arg-type]
        return super().execute(context)

    def output(self) -> Output:
        return self.output_file(self.filename_ext)  # type: ignore[attr-defined]


class _ToPage(_ToFile):
    filename_ext = ".html"
    filter_glob: ui.file_filter(".html")


class _ToTable(_ToFile):
    filename_ext = ".csv"
    filter_glob: ui.file_filter(".csv")


class _OfSpecimens(_Analysing):
    analyser = "of_specimens"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        collection = settings_of(context).research.collection
        return cls.needs(collection, "Choose a collection of specimens first") and super().poll(context)

    def title(self, context: bpy.types.Context) -> str:
        return settings_of(context).research.collection.name


class ModelSummary(ModelOperator, _Analysing, label="Model Summary"):
    """Show the model's components and its kept and noise variance"""


class ModelPage(ModelOperator, _ToPage, label="Write Model Page"):  # type: ignore[misc]
    """Write a web page with the model's scree plot, scores, modes, generalisation and specificity"""


class Project(ModelOperator, _OfSpecimens, _ToTable, label="Project Specimens"):  # type: ignore[misc]
    """Write each specimen's size, distance and scores on the model. They must share its vertices"""

    analyser = "of_projection"


class Procrustes(_OfSpecimens, _ToTable, label="Write Scores"):  # type: ignore[misc]
    """Align the specimens, do PCA on them, and write each one's size, distance and scores"""


class ProcrustesPage(_OfSpecimens, _ToPage, label="Write Specimens Page"):  # type: ignore[misc]
    """Align the specimens, do PCA on them, and write a web page of the statistics"""


class StatisticsPanel(ui.Sidebar, label="Statistics", closed=True):
    def draw(self, context: bpy.types.Context) -> None:
        settings, form = settings_of(context).research, self.form()
        for name in ("limit", settings.limit.lower(), "collection", "normalised"):
            form.prop(settings, name)

        column = self.layout.column(align=True)
        column.label(text="Model")
        ui.job_button(column, "model_summary", text="Show Summary", icon="INFO")
        ui.job_button(column, "model_page", text="Write Page...", icon="FILE_IMAGE")
        ui.job_button(column, "project", text="Project Specimens...", icon="SPREADSHEET")

        self.layout.label(text="Procrustes Analysis of the Specimens")
        form = self.form()
        for name in ("points", "keep_size", *(["common"] if settings.points == "MARKERS" else [])):
            form.prop(settings, name)
        column = self.layout.column(align=True)
        ui.job_button(column, "procrustes", text="Write Scores...", icon="SPREADSHEET")
        ui.job_button(column, "procrustes_page", text="Write Page...", icon="FILE_IMAGE")

        if settings.summary:
            subject, *facts = settings.summary.splitlines()
            column = self.layout.box().column(align=True)
            column.label(text=subject, translate=False)
            for fact in facts:
                row = column.split(factor=0.56)
                for cell in fact.split("\t", 1):
                    row.label(text=cell, translate=False)
