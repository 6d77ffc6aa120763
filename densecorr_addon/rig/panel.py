"""The Rig panel."""

import bpy

from ..controls import LAYERS
from ..runtime.operators import settings_of
from ..runtime.panels import Sidebar, big, job_button


class RigPanel(Sidebar):
    bl_idname = "DENSECORR_PT_rig"
    bl_label = "Rig"

    def draw(self, context: bpy.types.Context) -> None:
        job_button(big(self.layout), "refit", text="Refit Rig to Target", icon="ARMATURE_DATA")
        job_button(self.layout.row(), "transfer", text="Transfer to Target's Mesh", icon="MOD_DATA_TRANSFER")


class RigOptionsPanel(Sidebar):
    bl_idname = "DENSECORR_PT_rig_options"
    bl_parent_id = RigPanel.bl_idname
    bl_label = "Advanced"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        settings = settings_of(context).rig
        for heading, names in (("Refit", ["family"]), ("Transfer", LAYERS)):
            column = self.layout.column(heading=heading, align=True)
            for name in names:
                column.prop(settings, name)
