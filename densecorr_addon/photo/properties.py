"""The photos of one person, the points clicked on them, and the state of the tool that clicks."""

from dataclasses import dataclass, field
from typing import Any

import bpy
from bpy.props import CollectionProperty, FloatVectorProperty, IntProperty, PointerProperty, StringProperty
from mathutils import Vector

from ..runtime.operators import RELATIVE

LANDMARKS = "68 points as .pts or .ljson, or a table with names"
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


class PhotoPoint(bpy.types.PropertyGroup):
    """Named as the model's landmark is."""

    place: FloatVectorProperty(
        name="Place", description="From the upright photo's top left corner, as shares of its sides", size=2
    )


class PhotoEntry(bpy.types.PropertyGroup):
    path: StringProperty(name="Image", description="The photo's file", subtype="FILE_PATH", options=RELATIVE)
    landmarks: StringProperty(
        name="Landmarks",
        description=f"{LANDMARKS}. Leave it empty to use clicked points",
        subtype="FILE_PATH",
        options=RELATIVE,
    )
    points: CollectionProperty(type=PhotoPoint, name="Points", description="Points clicked on the photo")
    scene: PointerProperty(type=bpy.types.Scene, name="Scene", description="The scene of its latest fit")
    verdict: StringProperty(name="Verdict", description="How its latest fit went")


class PhotoSettings(bpy.types.PropertyGroup):
    photos: CollectionProperty(type=PhotoEntry, name="Photos", description="Photos of one person")
    row: IntProperty(name="Photo", description="The chosen photo", min=0, options=set())
    home: PointerProperty(
        type=bpy.types.Scene,
        name="Home",
        description="In a photo's own scene, the scene that lists the photo",
    )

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
    tool: Tool | None = None


state = State()
