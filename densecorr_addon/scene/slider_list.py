"""Which of an object's shape keys are a model's sliders. The panel reads this, so it needs no numpy."""

import json
from functools import lru_cache
from typing import Any, NamedTuple

import bpy

_RECORD = "densecorr_sliders"  # a custom property of the mesh, as JSON


class Entry(NamedTuple):
    key: str
    kind: str  # attribute, shape, colour or region
    direction: list[float]  # the shape and colour weights of one deviation; empty for a component's own
    region: str = ""
    label: tuple[str, float, float, list[float]] | None = (
        None  # an attribute's name, mean, deviation, evidence
    )


class Record(NamedTuple):
    model: str  # a digest of its file
    entries: tuple[Entry, ...]

    def of_kind(self, kind: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind == kind]


def record_of(obj: bpy.types.Object | None) -> Record | None:
    data: Any = obj.data if obj and obj.type == "MESH" else None
    return _parsed(data[_RECORD]) if data and data.shape_keys and _RECORD in data else None


def keep_record(obj: bpy.types.Object, record: Record) -> None:
    data: Any = obj.data
    data[_RECORD] = json.dumps(record)


def slider_object(context: bpy.types.Context) -> bpy.types.Object | None:
    """The active object if it has sliders, or else the one last worked on."""
    last = context.scene.densecorr.sliders.object
    found = (obj for obj in (context.view_layer.objects.active, last) if record_of(obj) and obj.users_scene)
    return next(found, None)


@lru_cache(maxsize=4)
def _parsed(text: str) -> Record:
    model, entries = json.loads(text)
    return Record(model, tuple(Entry(*entry) for entry in entries))
