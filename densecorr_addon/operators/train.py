"""Train."""

import bpy
from bpy.props import StringProperty

from ..steps import Steps
from ..ui.paths import RELATIVE
from ..ui.settings import settings_of
from ..ui.sliders_settings import LABELS
from .job import LongJob, chosen


class Train(LongJob):
    """Learn how the collection's meshes vary, also with their labels. The model is kept in this file"""

    bl_idname = "densecorr.train"
    bl_label = "Train"
    bl_options = {"UNDO"}

    collection: StringProperty(name="Collection", description="Collection name", options={"SKIP_SAVE"})
    labels: StringProperty(
        name="Labels", description=LABELS, subtype="FILE_PATH", options={"SKIP_SAVE", *RELATIVE}
    )

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ..scene.jobs import members_of
        from ..scene.models import keep_model
        from ..scene.training import labels_for, train_on

        collection = chosen(
            self.collection, bpy.data.collections, settings_of(context).collection, "collection"
        )
        scene, members = context.scene, members_of(collection)
        labels, notes = labels_for(members, self.labels or settings_of(context).sliders.labels)
        model = yield from train_on(collection, labels, scene.densecorr.reference)
        for note in notes:
            self.report({"WARNING"}, note)
        name = keep_model(scene.densecorr, model).name
        self.report({"INFO"}, f"Trained the model '{name}' on {len(members)} meshes")
