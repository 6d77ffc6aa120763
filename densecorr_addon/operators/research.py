"""Operators that summarise a model, project specimens onto it, and analyse them by themselves."""

from typing import TYPE_CHECKING

import bpy

from ..steps import Steps, part, remote
from ..ui.settings import SceneSettings, settings_of
from .models import ModelJob
from .research_job import AnalysisJob, PageJob, TableJob

if TYPE_CHECKING:
    from ...core.statistics.jobs import Findings, Wishes


class _OfSpecimens(AnalysisJob):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        collection = settings_of(context).research.collection
        return cls.needs(collection, "Choose a collection of specimens first") and super().poll(context)

    def subject(self, settings: SceneSettings) -> str:
        return settings.research.collection.name

    def findings(self, settings: SceneSettings, wishes: "Wishes") -> "Steps[Findings]":
        from ...core.statistics.jobs import analyse_landmarks, analyse_meshes
        from ..scene.specimens import geometry, markers, specimens

        collection = settings.research.collection
        if settings.research.points == "MARKERS":
            sets = yield from part(specimens(collection, markers), "", 0, 0.9)
            return (yield from part(remote(analyse_landmarks, sets, wishes), "", 0.9, 1))
        meshes = yield from part(specimens(collection, geometry), "", 0, 0.3)
        return (yield from part(remote(analyse_meshes, meshes, len(meshes), wishes), "", 0.3, 1))


class ModelSummary(ModelJob, AnalysisJob):
    """Show the model's components and its kept and noise variance"""

    bl_idname = "densecorr.model_summary"
    bl_label = "Model Summary"


class ModelPage(ModelJob, PageJob):  # type: ignore[misc]
    """Write a web page with the model's scree plot, scores, modes, generalisation and specificity"""

    bl_idname = "densecorr.model_page"
    bl_label = "Write Model Page"


class Project(ModelJob, _OfSpecimens, TableJob):  # type: ignore[misc]
    """Write each specimen's size, distance and scores on the model. They must share its vertices"""

    bl_idname = "densecorr.project"
    bl_label = "Project Specimens"

    def findings(self, settings: SceneSettings, wishes: "Wishes") -> "Steps[Findings]":
        from ...core.statistics.jobs import project
        from ..scene.models import panel_model
        from ..scene.specimens import geometry, specimens

        model = panel_model(settings)
        meshes = yield from part(specimens(settings.research.collection, geometry), "", 0, 0.5)
        return (yield from part(remote(project, model, meshes, len(meshes), wishes), "", 0.5, 1))


class Procrustes(_OfSpecimens, TableJob):  # type: ignore[misc]
    """Align the specimens, do PCA on them, and write each one's size, distance and scores"""

    bl_idname = "densecorr.procrustes"
    bl_label = "Write Scores"


class ProcrustesPage(_OfSpecimens, PageJob):  # type: ignore[misc]
    """Align the specimens, do PCA on them, and write a web page of the statistics"""

    bl_idname = "densecorr.procrustes_page"
    bl_label = "Write Specimens Page"


CLASSES = (ModelSummary, ModelPage, Project, Procrustes, ProcrustesPage)
