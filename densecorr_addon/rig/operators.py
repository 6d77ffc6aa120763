"""Operators that carry a rig across the last warp, in either direction."""

import bpy

from .. import rig
from ..controls import LAYERS, layer_summary
from ..runtime.operators import settings_of
from ..runtime.steps import Steps
from ..warp.operators import ResultOperator
from .properties import RefitOptions, TransferOptions


class _RigOperator(ResultOperator):
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and cls.needs(context.mode == "OBJECT", "Switch to Object Mode first")

    def conclude(self, message: str, verdict: str) -> None:
        if verdict == "failed":
            self.report({"WARNING"}, f"{message}, from a fit that failed")
        else:
            self.report({"INFO"}, message)


class Refit(RefitOptions, _RigOperator):
    """Make a copy of the reference and its rig in the target's shape and place, with its keys adapted"""

    bl_idname = "densecorr.refit"
    bl_label = "Refit"

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        outcome = self.outcome(context)
        copies = yield from rig.refit.refit_objects(
            outcome, whole=self.option(settings_of(context).rig, "family")
        )
        others = f" and {len(copies) - 1} more" if len(copies) > 1 else ""
        self.conclude(f"Made '{copies[outcome.reference].name}'{others}", outcome.verdict)


class Transfer(TransferOptions, _RigOperator):
    """Put the reference's shape keys, UV maps, vertex groups, colours and markers on the target's own mesh"""

    bl_idname = "densecorr.transfer"
    bl_label = "Transfer"

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        outcome = self.outcome(context)
        counts = yield from rig.transfer.transfer_to_target(
            outcome, [kind for kind in LAYERS if self.option(settings_of(context).rig, kind)]
        )
        self.conclude(f"Gave '{outcome.name}' {layer_summary(counts)}", outcome.verdict)
