"""What the operators of the statistics share."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import bpy
from bpy.props import StringProperty
from bpy_extras.io_utils import ExportHelper

from ..steps import Steps, remote
from ..ui.paths import RELATIVE
from ..ui.settings import SceneSettings, settings_of
from .job import LongJob

if TYPE_CHECKING:
    from ...core.statistics.jobs import Findings, Wishes


class AnalysisJob(LongJob):
    filename_ext: ClassVar[str] = ""

    def subject(self, settings: SceneSettings) -> str:
        return "Head" if settings.model_source == "HEAD" else settings.model.name

    def findings(self, settings: SceneSettings, wishes: "Wishes") -> "Steps[Findings]":
        from ...core.statistics.jobs import describe
        from ..scene.models import panel_model

        return (yield from remote(describe, panel_model(settings), wishes))

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        yield from self.analysed(context)

    def analysed(self, context: bpy.types.Context) -> "Steps[Findings]":
        from ...core.statistics.jobs import Wishes

        scene, settings = context.scene, settings_of(context)
        own, subject = settings.research, self.subject(settings)
        title = subject if self.filename_ext == ".html" else ""
        wishes = Wishes(own.components, own.normalised, not own.keep_size, own.common, title)
        found = yield from self.findings(settings, wishes)
        if found.facts:
            scene.densecorr.research.summary = "\n".join([subject, *map("\t".join, found.facts.items())])
        for note in found.notes:
            self.report({"WARNING"}, note)
        return found


class _ToFile(ExportHelper, AnalysisJob):  # type: ignore[misc]
    """Asks for a file first, and then runs beside the interface."""

    filepath: StringProperty(
        name="File Path", description="The file to write", subtype="FILE_PATH", options=RELATIVE
    )

    def execute(self, context: bpy.types.Context) -> set[Any]:
        if self.options.is_invoke and not bpy.app.background:
            return LongJob.invoke(self, context, None)  # type: ignore[arg-type]
        return super().execute(context)

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ...core import InputError
        from ...core.formats.page import write_page

        path = Path(bpy.path.abspath(self.filepath))
        if path.suffix.lower() != self.filename_ext:
            raise InputError(f"Name a {self.filename_ext} file to write")
        found = yield from self.analysed(context)
        if found.page:
            write_page(path, found.page)
        else:
            found.scores.write(path)
        self.report({"INFO"}, f"Wrote {path}")


class PageJob(_ToFile):
    filename_ext = ".html"
    filter_glob: StringProperty(default="*.html", options={"HIDDEN"})


class TableJob(_ToFile):
    filename_ext = ".csv"
    filter_glob: StringProperty(default="*.csv", options={"HIDDEN"})
