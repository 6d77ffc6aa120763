"""Operators that show a result in the viewport, and stop showing it."""

from typing import Any

import bpy
from bpy.props import EnumProperty

from ..controls import FEATURES, VIEWS
from ..steps import Steps
from ..ui.settings import settings_of
from ..viewport import views
from .job import Job, ResultJob


class ShowView(ResultJob):
    """Show the result over the meshes, without changing them"""

    bl_idname = "densecorr.show_view"
    bl_label = "Show View"
    replaceable = True

    view: EnumProperty(
        name="View", description="What to show", items=[(view, *words) for view, words in VIEWS.items()]
    )
    feature: EnumProperty(
        name="Feature",
        description="The feature whose values or importance to show",
        items=[(feature, label, "") for feature, label in FEATURES.items()],
        default="ball 3%",
    )

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:  # noqa: ANN401
        return VIEWS[properties.view][1]

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ..scene.models import chosen_model
        from ..scene.painting import painted

        settings = settings_of(context)
        model = chosen_model(settings, "") if self.view == "IMPORTANCE" else None
        views.show(
            self.view,
            self.feature,
            *(yield from painted(self.outcome(context), self.view, self.feature, model)),
        )


class RestoreView(Job):
    """Show the scene as it was, without any view of the result"""

    bl_idname = "densecorr.restore_view"
    bl_label = "Restore View"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(views.shown.view, "No view of the result is on")

    def run(self, context: bpy.types.Context) -> None:
        views.restore()


CLASSES = (ShowView, RestoreView)
