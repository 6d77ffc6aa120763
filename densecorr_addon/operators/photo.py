"""Operators that list photos, fit the model to them, and show the result."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import StringProperty

from ..steps import Status, Steps, part, remote
from ..ui.photo_settings import LANDMARKS
from ..ui.settings import settings_of
from ..viewport.photo_state import state
from .job import Job, LongJob, chosen
from .photo_list import AddPhotos, RemovePhoto
from .photo_tool import ClickPhoto

if TYPE_CHECKING:
    from ...core.photo.shot import Shot


class FitPhoto(LongJob):
    """Make one textured head from all the photos, and a scene with each photo's camera and light"""

    bl_idname = "densecorr.fit_photo"
    bl_label = "Fit to Photos"
    bl_options = {"UNDO"}

    image: StringProperty(
        name="Image", description="A photo's file, in place of the panel's list", options={"SKIP_SAVE"}
    )
    landmarks: StringProperty(name="Landmarks", description=f"Its {LANDMARKS}", options={"SKIP_SAVE"})

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        from ...core import InputError
        from ...core.photo.job import photo_job, require_few
        from ..scene.photo import add_portrait
        from ..scene.photo_inputs import clicks_of, marked_reference, photo_model, shot_of

        state.tool = None
        scene: Any = context.scene
        model, shots = photo_model(scene.densecorr), list["Shot"]()
        listed = [(each.path, each.landmarks, clicks_of(each)) for each in scene.densecorr.photo.photos]
        if not (sources := [(self.image, self.landmarks, None)] if self.image else listed):
            raise InputError("Add a photo first")
        require_few(len(sources))
        for image, landmarks, clicks in sources:
            yield Status(f"Reading {bpy.path.basename(image)}", 0.1 * len(shots) / len(sources))
            shots.append((yield from shot_of(image, landmarks, clicks)))
        marked = yield from marked_reference(scene.densecorr)
        portrait, refusals = yield from part(remote(photo_job, model, shots, marked), "", 0.1, 0.85)
        if portrait is None:
            raise InputError(refusals[0])
        if all(view.verdict.grade == "failed" for view in portrait.views):
            raise InputError(f"{portrait.views[0].name}: {portrait.views[0].verdict.reason}")
        head, scenes = yield from part(add_portrait(model, portrait, scene.collection), "", 0.85, 1)
        settings = scene.densecorr
        settings.sliders.object = head
        for own in (each.densecorr for each in scenes):  # type: ignore[attr-defined]
            own.photo.home, own.sliders.object, own.model = scene, head, settings.model
            own.model_source = "OWN" if settings.model_source == "OWN" else "HEAD"
        fitted = zip(portrait.views, scenes, strict=True)
        for (image, *_), refusal in zip(sources, refusals, strict=True):
            view, made = (None, None) if refusal else next(fitted)
            words = f"Left out: {refusal}"
            if view:
                words = " ".join([f"{view.verdict.grade.capitalize()}: {view.verdict.reason}.", *view.notes])
            self.report({"INFO" if view and view.verdict.grade == "good" else "WARNING"}, words)
            for photo in (each for each in scene.densecorr.photo.photos if each.path == image):
                photo.scene, photo.verdict = made, words
        undisturbed = bpy.context.mode == "OBJECT" and bpy.context.scene == scene
        if self.options.is_invoke and not bpy.app.background and undisturbed:
            _show(bpy.context, scenes[0])


def _viewport(context: bpy.types.Context) -> Any:  # noqa: ANN401
    return context.area if context.area and context.area.type == "VIEW_3D" else None


def _show(context: bpy.types.Context, scene: bpy.types.Scene) -> None:
    from ..scene.photo import look_through

    context.window.scene = scene
    if area := _viewport(context):
        look_through(area)


class ShowPhoto(Job):
    """Go to the photo's scene, and look through its camera"""

    bl_idname = "densecorr.show_photo"
    bl_label = "Show Result"
    bl_options = {"INTERNAL", "UNDO"}

    scene: StringProperty(name="Scene", description="Scene name", options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context) -> None:
        _show(context, chosen(self.scene, bpy.data.scenes, None, "scene"))


class LeavePhoto(Job):
    """Return to the scene that lists the photos"""

    bl_idname = "densecorr.leave_photo"
    bl_label = "Back"
    bl_options = {"INTERNAL", "UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        context.window.scene = chosen("", (), settings_of(context).photo.home, "scene")
        if area := _viewport(context):
            area.spaces[0].region_3d.view_perspective = "PERSP"


CLASSES: tuple[type, ...] = (AddPhotos, RemovePhoto, ClickPhoto, FitPhoto, ShowPhoto, LeavePhoto)
