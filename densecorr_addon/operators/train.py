"""Train."""

import bpy
from bpy.props import StringProperty

from ..steps import Steps
from ..ui.settings import settings_of
from .job import LongJob, chosen


class Train(LongJob):
    """Learn how the collection's meshes vary. The model is kept in this file"""

    bl_idname = "densecorr.train"
    bl_label = "Train"
    bl_options = {"UNDO"}

    collection: StringProperty(name="Collection", description="Collection name", options={"SKIP_SAVE"})

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ..scene.jobs import members_of
        from ..scene.models import keep_model
        from ..scene.training import train_on

        collection = chosen(
            self.collection, bpy.data.collections, settings_of(context).collection, "collection"
        )
        scene, count = context.scene, len(members_of(collection))
        model = yield from train_on(collection)
        name = keep_model(scene.densecorr, model).name
        self.report({"INFO"}, f"Trained the model '{name}' on {count} meshes")
