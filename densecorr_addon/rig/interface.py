"""The Rig panel, and its operators, which carry a rig across the last warp in either direction."""

from functools import partial

import bpy

from .. import rig, warp
from ..controls import FAMILY, LAYERS, NEUTRAL, layer_summary
from ..runtime import interface as ui
from ..runtime.interface import settings_of
from ..runtime.steps import Steps
from ..warp.operators import ResultOperator


def _layer(kind: str) -> object:
    label, purpose = LAYERS[kind]
    return ui.switch(label, purpose, default=True, options={"SKIP_SAVE"})


class RefitOptions:
    """Properties that the panel and the Refit operator both have."""

    family: ui.switch("Armature and Children", FAMILY, default=True, options={"SKIP_SAVE"})
    neutral: ui.switch("Without Expression", NEUTRAL, default=True, options={"SKIP_SAVE"})
    scans_as_keys: ui.switch(
        "Other Results as Keys",
        "Make each other result of this reference a key of the copy, named after its scan",
        options={"SKIP_SAVE"},
    )


class TransferOptions:
    """Properties that the panel and the Transfer operator both have."""

    shape_keys: _layer("shape_keys")
    uvs: _layer("uvs")
    groups: _layer("groups")
    colours: _layer("colours")
    markers: _layer("markers")


class RigSettings(RefitOptions, TransferOptions, bpy.types.PropertyGroup):
    """The Rig panel's settings."""


class _RigOperator(ResultOperator, options={"UNDO"}):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and cls.needs(context.mode == "OBJECT", "Switch to Object Mode first")

    def conclude(self, message: str, verdict: str) -> None:
        if verdict == "failed":
            self.report({"WARNING"}, f"{message}, from a fit that failed")
        else:
            self.report({"INFO"}, message)


class Refit(RefitOptions, _RigOperator, label="Refit"):
    """Make a copy of the reference and its rig in the target's shape and place, with its keys adapted"""

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        outcome, settings = self.outcome(context), settings_of(context)
        option = partial(self.option, settings.rig)
        others = [r for r in settings.results if r.reference == outcome.reference and r.name != outcome.name]
        scans = [warp.results.outcome(r) for r in others if option("scans_as_keys") and r.verdict != "failed"]
        copies = yield from rig.refit.refit_objects(
            outcome, scans, whole=option("family"), neutral=option("neutral")
        )
        more = f" and {len(copies) - 1} more" if len(copies) > 1 else ""
        self.conclude(f"Made '{copies[outcome.reference].name}'{more}", outcome.verdict)


class Transfer(TransferOptions, _RigOperator, label="Transfer"):
    """Put the reference's shape keys, UV maps, vertex groups, colours and markers on the target's own mesh"""

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        outcome = self.outcome(context)
        kinds = [kind for kind in LAYERS if self.option(settings_of(context).rig, kind)]
        counts = yield from rig.transfer.transfer_to_target(outcome, kinds)
        self.conclude(f"Gave '{outcome.name}' {layer_summary(counts)}", outcome.verdict)


class RigPanel(ui.Sidebar, label="Rig"):
    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        ui.job_button(ui.big(layout), "refit", text="Refit Rig to Target", icon="ARMATURE_DATA")
        ui.job_button(layout.row(), "transfer", text="Transfer to Target's Mesh", icon="MOD_DATA_TRANSFER")


class RigOptionsPanel(ui.Sidebar, label="Advanced", parent=RigPanel, closed=True):
    def draw(self, context: bpy.types.Context) -> None:
        settings = settings_of(context).rig
        for heading, names in (("Refit", ["family", "neutral", "scans_as_keys"]), ("Transfer", LAYERS)):
            column = self.layout.column(heading=heading, align=True)
            for name in names:
                column.prop(settings, name)
