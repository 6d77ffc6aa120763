"""Operators that carry a rig across the last warp, in either direction."""

from typing import Any

import bpy

from ..controls import LAYERS, layer_summary
from ..steps import Steps
from ..ui.rig_settings import RefitOptions, TransferOptions
from ..ui.settings import settings_of
from .job import ResultJob


class _RigJob(ResultJob):
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and cls.needs(context.mode == "OBJECT", "Switch to Object Mode first")

    def option(self, context: bpy.types.Context, name: str) -> Any:  # noqa: ANN401
        """The operator's argument, or else the panel's choice."""
        return getattr(self if self.properties.is_property_set(name) else settings_of(context).rig, name)

    def conclude(self, message: str, verdict: str) -> None:
        if verdict == "failed":
            self.report({"WARNING"}, f"{message}, from a fit that failed")
        else:
            self.report({"INFO"}, message)


class Refit(RefitOptions, _RigJob):
    """Make a copy of the reference and its rig in the target's shape and place, with its keys adapted"""

    bl_idname = "densecorr.refit"
    bl_label = "Refit"

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ..scene.rig_refit import refit_objects

        outcome = self.outcome(context)
        copies = yield from refit_objects(outcome, whole=self.option(context, "family"))
        others = f" and {len(copies) - 1} more" * (len(copies) > 1)
        self.conclude(f"Made '{copies[outcome.reference].name}'{others}", outcome.verdict)


class Transfer(TransferOptions, _RigJob):
    """Put the reference's shape keys, UV maps, vertex groups, colours and markers on the target's own mesh"""

    bl_idname = "densecorr.transfer"
    bl_label = "Transfer"

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ..scene.rig_transfer import transfer_to_target

        outcome = self.outcome(context)
        counts = yield from transfer_to_target(
            outcome, [kind for kind in LAYERS if self.option(context, kind)]
        )
        self.conclude(f"Gave '{outcome.name}' {layer_summary(counts)}", outcome.verdict)


CLASSES = (Refit, Transfer)
