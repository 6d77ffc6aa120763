"""What the marker tool and the drawing share. It is no scene data, so undo and saving pass it by."""

from dataclasses import dataclass, field
from typing import NamedTuple

from mathutils import Vector


class Spot(NamedTuple):
    """A marker and a place for it, in its object's own coordinates."""

    owner: str
    name: str
    point: Vector


@dataclass
class State:
    placing: bool = False
    hovered: Spot | None = None
    dragged: Spot | None = None
    # By an object's session_uid: what its markers were, and where they are displayed.
    places: dict[int, tuple[object, list[Vector]]] = field(default_factory=dict)


state = State()
