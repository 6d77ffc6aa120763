"""The Photo panel: the photos of one person, and the operators that list, fit and show them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, FloatVectorProperty, StringProperty
from bpy_extras.io_utils import ImportHelper
from mathutils import Vector

from ...core import InputError
from .. import photo as feature
from ..runtime import interface as ui
from ..runtime.interface import BaseOperator, LongOperator, chosen, full_path, settings_of
from ..runtime.steps import Steps

_LANDMARKS = "68 points as .pts or .ljson, or a table with names"
# For a model with the 68 iBUG points, those that are easiest to find, most telling first.
_FACE = {
    "37": "the outer corner of the eye on the photo's left",
    "46": "the outer corner of the eye on the photo's right",
    "31": "the tip of the nose",
    "49": "the corner of the mouth on the photo's left",
    "55": "the corner of the mouth on the photo's right",
    "9": "the bottom of the chin",
    "40": "the inner corner of the eye on the photo's left",
    "43": "the inner corner of the eye on the photo's right",
    "34": "the base of the nose, between the nostrils",
    "52": "the middle of the upper lip's top edge",
    "58": "the middle of the lower lip's bottom edge",
    "1": "the face's edge on the photo's left, at the top of the cheek",
    "17": "the face's edge on the photo's right, at the top of the cheek",
    "5": "the jaw's edge on the photo's left, level with the mouth",
    "13": "the jaw's edge on the photo's right, level with the mouth",
}
_LANDMARK_SUFFIXES = (".pts", ".ljson", ".csv")


class PhotoPoint(bpy.types.PropertyGroup):
    """A point clicked on a photo, named as the model's landmark is."""

    place: FloatVectorProperty(
        name="Place", description="From the upright photo's top left corner, as shares of its sides", size=2
    )


class PhotoEntry(bpy.types.PropertyGroup):
    """A listed photo, with its landmarks and its latest fit."""

    path: ui.file_path("Image", "The photo's file")
    landmarks: ui.file_path("Landmarks", f"{_LANDMARKS}. Leave it empty to use clicked points")
    points: CollectionProperty(type=PhotoPoint, name="Points", description="Points clicked on the photo")
    scene: ui.pointer("Scene", "The scene of its latest fit", type=bpy.types.Scene)
    verdict: ui.string("Verdict", "How its latest fit went")


class PhotoSettings(bpy.types.PropertyGroup):
    """The Photo panel's list."""

    photos: CollectionProperty(type=PhotoEntry, name="Photos", description="Photos of one person")
    row: ui.integer("Photo", "The chosen photo", min=0)
    home: ui.pointer("Home", "In a photo's own scene, the scene that lists the photo", type=bpy.types.Scene)

    @property
    def chosen(self) -> PhotoEntry | None:
        return self.photos[self.row] if self.row < len(self.photos) else None


def guide_for(names: list[str]) -> dict[str, str]:
    """The landmarks to ask for, in order, and the words for each."""
    if set(names) == {str(number) for number in range(1, 69)}:
        return _FACE
    return {name: f"the marker '{name}'" for name in names}


@dataclass
class Tool:
    """The photo that is being clicked, and where the viewport shows it."""

    area: int  # the address of the viewport that shows the photo
    path: str
    guide: dict[str, str]
    texture: Any
    corner: Vector  # the photo's top left, in the region's pixels
    extent: Vector  # from there to its bottom right
    skipped: set[str] = field(default_factory=set)
    hovered: str = ""

    def photo(self) -> Any:  # noqa: ANN401
        """Looked up anew each time, as undo replaces it. None once another is chosen."""
        photo = bpy.context.scene.densecorr.photo.chosen
        return photo if photo and photo.path == self.path else None

    def wanted(self) -> str:
        """The landmark that the next click places, if any is left."""
        return next((n for n in self.guide if n not in self.photo().points and n not in self.skipped), "")

    def label(self, name: str) -> str:
        return str(list(self.guide).index(name) + 1) if name in self.guide else "?"

    def pixel(self, place: Any) -> Vector:  # noqa: ANN401
        return self.corner + Vector(place) * self.extent

    def place(self, pixel: Vector) -> tuple[float, float]:
        return (pixel.x - self.corner.x) / self.extent.x, (pixel.y - self.corner.y) / self.extent.y

    def zoom(self, factor: float, about: Vector) -> None:
        if 50 < factor * self.extent.x < 100_000:
            self.corner, self.extent = about + factor * (self.corner - about), factor * self.extent


@dataclass
class State:
    """The running tool, if any. It is no part of the file."""

    tool: Tool | None = None


state = State()


class AddPhotos(BaseOperator, ImportHelper, label="Add Photos", options={"UNDO"}):  # type: ignore[misc]
    """Add photos of one person. A landmark file of the same name beside each is taken too"""

    filepath: StringProperty(name="File Path", subtype="FILE_PATH", options={"SKIP_SAVE", *ui.RELATIVE})
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE"})
    filter_image: BoolProperty(default=True, options={"HIDDEN"})
    filter_folder: BoolProperty(default=True, options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        settings, first = settings_of(context).photo, full_path(self.filepath)
        paths = [first.parent / file.name for file in self.files if file.name] or [first]
        if missing := [path for path in paths if not path.is_file()]:
            raise InputError(f"{missing[0]} is not a file")
        for path in paths:
            if all(full_path(photo.path) != path for photo in settings.photos):
                photo, settings.row = settings.photos.add(), len(settings.photos) - 1
                beside = filter(Path.is_file, map(path.with_suffix, _LANDMARK_SUFFIXES))
                photo.path, photo.landmarks = str(path), str(next(beside, ""))


class RemovePhoto(BaseOperator, label="Remove Photo", options={"UNDO"}):
    """Take the chosen photo and its clicked points off the list. Its file and results stay"""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(settings_of(context).photo.chosen, "No photo is chosen")

    def run(self, context: bpy.types.Context) -> None:
        settings = settings_of(context).photo
        settings.photos.remove(settings.row)
        settings.row = max(settings.row - 1, 0)


class FitPhoto(LongOperator, label="Fit to Photos", options={"UNDO"}):
    """Make one textured head from all the photos, and a scene with each photo's camera and light"""

    image: ui.name_argument("Image", "A photo's file, in place of the panel's list")
    landmarks: ui.name_argument("Landmarks", f"Its {_LANDMARKS}")

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        state.tool = None
        scene = context.scene
        verdicts, scenes = yield from feature.portrait.fit_listed(self.image, self.landmarks)
        for good, words in verdicts:
            self.report({"INFO" if good else "WARNING"}, words)
        undisturbed = bpy.context.mode == "OBJECT" and bpy.context.scene == scene
        if self.options.is_invoke and not bpy.app.background and undisturbed:
            _show(bpy.context, scenes[0])


def _viewport(context: bpy.types.Context) -> Any:  # noqa: ANN401
    return context.area if context.area and context.area.type == "VIEW_3D" else None


def _show(context: bpy.types.Context, scene: bpy.types.Scene) -> None:
    context.window.scene = scene
    if area := _viewport(context):
        feature.portrait.look_through(area)


class ShowPhoto(BaseOperator, label="Show Result", options={"INTERNAL", "UNDO"}):
    """Go to the photo's scene, and look through its camera"""

    scene: ui.name_argument("Scene", "Scene name")

    def run(self, context: bpy.types.Context) -> None:
        _show(context, chosen(self.scene, bpy.data.scenes, None, "scene"))


class LeavePhoto(BaseOperator, label="Back", options={"INTERNAL", "UNDO"}):
    """Return to the scene that lists the photos"""

    def run(self, context: bpy.types.Context) -> None:
        context.window.scene = chosen("", (), settings_of(context).photo.home, "scene")
        if area := _viewport(context):
            area.spaces[0].region_3d.view_perspective = "PERSP"


class PhotoList(ui.RowList):
    """The photos, and how many points each has."""

    bl_idname = "DENSECORR_UL_photos"

    def draw_row(self, layout: bpy.types.UILayout, photo: PhotoEntry) -> None:
        layout.label(text=bpy.path.basename(photo.path), icon="IMAGE_DATA", translate=False)
        right = layout.row()
        right.alignment = "RIGHT"
        right.label(text="File" if photo.landmarks else str(len(photo.points)))


class PhotoPanel(ui.Sidebar, label="Photo", closed=True):
    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, settings_of(context).photo
        if settings.home:
            layout.operator("densecorr.leave_photo", text=f"Back to {settings.home.name}", icon="BACK")
            _outcome(layout, settings.home, context)
            return
        if not settings.photos:
            ui.big(layout).operator("densecorr.add_photos", icon="ADD")
            ui.paragraph(layout, "One or several photos of one person.", context)
            return
        row = layout.row()
        row.template_list(PhotoList.bl_idname, "", settings, "photos", settings, "row", rows=2)
        buttons = row.column(align=True)
        buttons.operator("densecorr.add_photos", text="", icon="ADD")
        buttons.operator("densecorr.remove_photo", text="", icon="REMOVE")
        if photo := settings.chosen:
            form = self.form()
            form.prop(photo, "path")
            form.prop(photo, "landmarks")
            layout.operator("densecorr.click_photo", icon="RESTRICT_SELECT_OFF", depress=bool(state.tool))
        ui.job_button(ui.big(layout), "fit_photo", icon="USER")
        if photo and photo.verdict:
            ui.paragraph(layout, photo.verdict, context)
        if photo and photo.scene:
            layout.operator("densecorr.show_photo", icon="VIEW_CAMERA").scene = photo.scene.name


def _outcome(layout: bpy.types.UILayout, home: Any, context: bpy.types.Context) -> None:  # noqa: ANN401
    for photo in home.densecorr.photo.photos:
        row, shown = layout.row(), photo.scene == context.scene
        row.enabled = bool(photo.scene)
        name = bpy.path.basename(photo.path)
        button = row.operator("densecorr.show_photo", text=name, icon="VIEW_CAMERA", depress=shown)
        button.scene = photo.scene.name if photo.scene else ""
        if shown or not photo.scene:
            ui.paragraph(layout, photo.verdict, context)
