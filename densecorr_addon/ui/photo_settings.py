"""The photos of one person, and the points clicked on them."""

import bpy
from bpy.props import CollectionProperty, FloatVectorProperty, IntProperty, PointerProperty, StringProperty

from .paths import RELATIVE

LANDMARKS = "68 points as .pts or .ljson, or a table with names"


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


CLASSES: tuple[type, ...] = (PhotoPoint, PhotoEntry, PhotoSettings)
