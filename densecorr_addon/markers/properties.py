"""Markers as they are saved with their object, how they pair by name, and the state of their tool."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import bpy
from bpy.props import FloatVectorProperty, IntVectorProperty, PointerProperty
from mathutils import Vector

from ..runtime import interface as ui


class MarkerTie(bpy.types.PropertyGroup):
    """A point's hold on one mesh. See ties.py."""

    counts: IntVectorProperty(size=2, description="How many vertices and corners the mesh had")
    corners: IntVectorProperty(size=3, description="The corners of the triangle")
    vertices: IntVectorProperty(size=3, description="The vertices at those corners")
    shares: FloatVectorProperty(size=3, description="Barycentric coordinates")
    lift: FloatVectorProperty(size=3, description="The way from there to the point, in the triangle's frame")
    point: FloatVectorProperty(size=3, description="Where it last was, for when the triangle is gone")


def _rename(marker: Any, name: str) -> None:  # noqa: ANN401
    rename(marker.id_data, marker.name, name)


class Marker(bpy.types.PropertyGroup):
    """A named point of an object, which pairs with its namesake on the other."""

    label: ui.string(
        "Name",
        "Markers pair by name. The partner is renamed too",
        get=lambda marker: marker.name,
        set=_rename,
    )
    at_rest: PointerProperty(type=MarkerTie, description="Its place on the object's own mesh")
    displayed: PointerProperty(type=MarkerTie, description="Its place on what the modifiers make of that")


def _row(settings: Any) -> int:  # noqa: ANN401
    return index(listed_object(), settings.active)


def _choose_row(settings: Any, row: int) -> None:  # noqa: ANN401
    if 0 <= row < len(markers := markers_of(listed_object())):
        settings.active = markers[row].name


class MarkerSettings(bpy.types.PropertyGroup):
    """The Markers panel's settings."""

    side: ui.choice(
        "List",
        "Whose markers are listed, imported and exported",
        ("REFERENCE", "Reference", "List, import and export the reference's markers"),
        ("TARGET", "Target", "List, import and export the target's markers"),
    )
    active: ui.string("Active Marker", "The name of the highlighted pair")
    row: ui.integer("Marker", "Double-click to rename", get=_row, set=_choose_row)
    show: ui.switch("Show Markers", "Draw the markers in the viewport", default=True)
    auto_warp: ui.switch(
        "Warp on Change",
        "Once there is a result, warp again whenever a pair is completed, moved or deleted",
        default=True,
    )


def markers_of(obj: bpy.types.Object | None) -> Any:  # noqa: ANN401
    return obj.densecorr_markers if obj else ()  # type: ignore[attr-defined]


def tool_settings() -> Any:  # noqa: ANN401
    return bpy.context.scene.densecorr.marker_tool


def sides() -> list[bpy.types.Object]:
    """The panel's reference and target, as far as they are chosen and not deleted."""
    settings = bpy.context.scene.densecorr
    chosen = dict.fromkeys((settings.reference, settings.target))
    return [obj for obj in chosen if obj and obj.users_collection and obj.type in ("MESH", "POINTCLOUD")]


def other_side(obj: bpy.types.Object) -> bpy.types.Object | None:
    both = sides()
    return next((other for other in both if other != obj), None) if obj in both else None


def listed_object() -> bpy.types.Object | None:
    obj = getattr(bpy.context.scene.densecorr, tool_settings().side.lower())
    return obj if obj in sides() else None


def names_on(obj: bpy.types.Object | None) -> list[str]:
    return [marker.name for marker in markers_of(obj)]


def index(obj: bpy.types.Object | None, name: str) -> int:
    """That of the marker with this name, or -1. As in pairing, letter case counts only where it must."""
    names = names_on(obj)
    if name not in names:
        names, name = [other.casefold() for other in names], name.casefold()
    return names.index(name) if name in names else -1


def has(obj: bpy.types.Object | None, name: str) -> bool:
    return index(obj, name) >= 0


def spelling(obj: bpy.types.Object, name: str) -> str:
    """The name as the object's marker has it, if there is one."""
    return names_on(obj)[index(obj, name)] if has(obj, name) else name


def is_pair(name: str) -> bool:
    return sum(has(obj, name) for obj in sides()) == 2


def is_single(name: str) -> bool:
    return sum(has(obj, name) for obj in sides()) == 1


def next_step() -> str:
    """What a click of the marker tool will do."""
    active = tool_settings().active
    lacking = [obj.name for obj in sides() if is_single(active) and not has(obj, active)]
    return f"Click the partner of {active} on {lacking[0]}" if lacking else "Click a point on either mesh"


def pair_names() -> set[str]:
    """In lower case."""
    found = [{name.casefold() for name in names_on(obj)} for obj in sides()]
    return found[0] & found[1] if len(found) == 2 else set()


def numbers() -> dict[str, str]:
    """For each name in lower case, the number on its disc: the name itself if that is a number."""
    names = dict.fromkeys(name.casefold() for obj in sides() for name in names_on(obj))
    free = _free_numbers(names)
    return {name: name if name.isdecimal() else next(free) for name in names}


def new_name(obj: bpy.types.Object) -> str:
    return next(_free_numbers([*numbers().values(), *names_on(obj)]))


def _free_numbers(taken: Iterable[str]) -> Iterator[str]:
    used = set(taken)
    return (number for number in map(str, count(1)) if number not in used)


def rename(obj: bpy.types.Object, old: str, new: str) -> bool:
    """Renames the partner too, unless the new name is taken there, which makes a new pair.

    Returns False for a name that is empty, or that another of the object's markers has.
    """
    new = " ".join(new.split())
    owners = [owner for owner in (obj, other_side(obj)) if has(owner, old)]
    free = [owner for owner in owners if index(owner, new) in (-1, index(owner, old))]
    if not new or obj not in free:
        return False
    for owner in free:
        markers_of(owner)[index(owner, old)].name = tool_settings().active = new
    return True


class Spot(NamedTuple):
    """A marker and a place for it, in its object's own coordinates."""

    owner: str
    name: str
    point: Vector


@dataclass
class State:
    """What the marker tool is doing. It is no part of the file."""

    placing: bool = False
    hovered: Spot | None = None
    dragged: Spot | None = None
    # By an object's session_uid: what its markers were, and where they are displayed.
    places: dict[int, tuple[object, list[Vector]]] = field(default_factory=dict)


state = State()
