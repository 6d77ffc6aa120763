"""Markers as they are saved with their object, and the settings of the marker tool."""

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatVectorProperty,
    IntProperty,
    IntVectorProperty,
    PointerProperty,
    StringProperty,
)

from ..scene import marker_names as names


class MarkerTie(bpy.types.PropertyGroup):
    """A point's hold on one mesh. See scene/marker_ties.py."""

    counts: IntVectorProperty(size=2, description="How many vertices and corners the mesh had")
    corners: IntVectorProperty(size=3, description="The corners of the triangle")
    vertices: IntVectorProperty(size=3, description="The vertices at those corners")
    shares: FloatVectorProperty(size=3, description="Barycentric coordinates")
    lift: FloatVectorProperty(size=3, description="The way from there to the point, in the triangle's frame")
    point: FloatVectorProperty(size=3, description="Where it last was, for when the triangle is gone")


def _name(marker: "Marker") -> str:
    return marker.name


def _rename(marker: Any, name: str) -> None:  # noqa: ANN401
    names.rename(marker.id_data, marker.name, name)


class Marker(bpy.types.PropertyGroup):
    label: StringProperty(
        name="Name", description="Markers pair by name. The partner is renamed too", get=_name, set=_rename
    )
    at_rest: PointerProperty(type=MarkerTie, description="Its place on the object's own mesh")
    displayed: PointerProperty(type=MarkerTie, description="Its place on what the modifiers make of that")


def _row(settings: Any) -> int:  # noqa: ANN401
    return names.index(names.listed_object(), settings.active)


def _choose_row(settings: Any, row: int) -> None:  # noqa: ANN401
    if 0 <= row < len(markers := names.markers_of(names.listed_object())):
        settings.active = markers[row].name


class MarkerSettings(bpy.types.PropertyGroup):
    side: EnumProperty(
        name="List",
        description="Whose markers are listed, imported and exported",
        items=(
            ("REFERENCE", "Reference", "List, import and export the reference's markers"),
            ("TARGET", "Target", "List, import and export the target's markers"),
        ),
        options=set(),
    )
    active: StringProperty(name="Active Marker", description="The name of the highlighted pair")
    row: IntProperty(
        name="Marker", description="Double-click to rename", get=_row, set=_choose_row, options=set()
    )
    show: BoolProperty(
        name="Show Markers", description="Draw the markers in the viewport", default=True, options=set()
    )
    auto_warp: BoolProperty(
        name="Warp on Change",
        description="Once there is a result, warp again whenever a pair is completed, moved or deleted",
        default=True,
        options=set(),
    )


CLASSES: tuple[type, ...] = (MarkerTie, Marker, MarkerSettings)
