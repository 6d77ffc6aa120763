"""Bootstrap."""

import bpy
from bpy.props import StringProperty

from ..steps import Steps
from ..ui.paths import RELATIVE
from ..ui.settings import settings_of
from ..ui.sliders_settings import LABELS
from .job import LongJob, chosen


class Bootstrap(LongJob):
    """Learn a model from a collection of scans that are not in correspondence. It takes minutes"""

    bl_idname = "densecorr.bootstrap"
    bl_label = "Bootstrap"
    bl_options = {"UNDO"}

    collection: StringProperty(name="Collection", description="Collection name", options={"SKIP_SAVE"})
    reference: StringProperty(
        name="Reference",
        description="The object that lends its topology. With none here or in the panel, a scan is chosen",
        options={"SKIP_SAVE"},
    )
    labels: StringProperty(
        name="Labels", description=LABELS, subtype="FILE_PATH", options={"SKIP_SAVE", *RELATIVE}
    )

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ..scene.bootstrap import bootstrap_on
        from ..scene.models import keep_model

        scene, settings = context.scene, settings_of(context)
        collection = chosen(self.collection, bpy.data.collections, settings.collection, "collection")
        reference = settings.reference
        if self.reference:
            reference = chosen(self.reference, bpy.data.objects, None, "reference")
        labels = self.labels or settings.sliders.labels
        model, summary, notes = yield from bootstrap_on(collection, reference, settings.options(), labels)
        text = keep_model(scene.densecorr, model)
        text.write("\n".join([summary, *notes, ""]))
        for note in notes:
            self.report({"WARNING"}, note)
        self.report(
            {"WARNING" if notes else "INFO"}, summary + f". The text '{text.name}' says more" * bool(notes)
        )


CLASSES = (Bootstrap,)
