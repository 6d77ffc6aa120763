"""Between the values of an object's sliders and a Face."""

from collections.abc import Mapping
from dataclasses import replace

import bpy
import numpy as np

from ...core import InputError
from ...core.model.model import Attribute
from ...core.morphable.face import Face
from .interface import Record, keys_of, record_of

RANGE, WIDEST = 3.0, 10.0  # deviations: a slider's usual ends, and the farthest that Blender allows


def sliders_of(obj: bpy.types.Object) -> Record:
    if (record := record_of(obj)) is None:
        raise InputError(f"'{obj.name}' has no sliders; make an object with Add Sliders")
    return record


def values_of(obj: bpy.types.Object) -> dict[str, float]:
    """By the key's first name. One that is muted or deleted counts as 0."""
    shown = {name: key.value for name, key in keys_of(obj).items() if not key.mute}
    return {entry.key: shown.get(entry.key, 0.0) for entry in sliders_of(obj).entries}


def set_values(obj: bpy.types.Object, values: Mapping[str, float]) -> None:
    """Sliders that are not named go to 0. One that must go past its end gets a longer range."""
    keys = keys_of(obj)
    for entry in sliders_of(obj).entries:
        if key := keys.get(entry.key):
            value = float(np.clip(values.get(entry.key, 0), -WIDEST, WIDEST))
            key.slider_max = max(RANGE, np.ceil(abs(value)))
            key.slider_min, key.value = -key.slider_max, value


def face_of(obj: bpy.types.Object) -> Face:
    record, values = sliders_of(obj), values_of(obj)
    shape, colour = (np.array([values[e.key] for e in record.of_kind(kind)]) for kind in ("shape", "colour"))
    face = Face(shape, colour)
    none, regions = face.caricature(0), dict[str, Face]()
    for entry in record.of_kind("attribute"):
        face = face.plus(values[entry.key] * np.array(entry.direction))
    for entry in record.of_kind("region"):
        step = values[entry.key] * np.array(entry.direction)
        regions[entry.region] = regions.get(entry.region, none).plus(step)
    return replace(face, regions=regions)


def face_values(record: Record, face: Face) -> dict[str, float]:
    """The values of the components' and regions' sliders that show the face. Weights it lacks are 0."""
    pairs = [*zip(record.of_kind("shape"), face.shape, strict=False)]
    pairs += zip(record.of_kind("colour"), face.colour, strict=False)
    values = {entry.key: float(weight) for entry, weight in pairs}
    regional = (entry for entry in record.of_kind("region") if entry.region in face.regions)
    return values | {e.key: float(face.regions[e.region].weights @ e.direction) for e in regional}


def attributes_of(record: Record) -> list[Attribute]:
    shapes = len(record.of_kind("shape"))
    attributes = []
    for entry in record.entries:
        if entry.label:
            name, mean, deviation, evidence = entry.label
            shape, colour = np.split(np.array(entry.direction), [shapes])
            attributes.append(Attribute(name, shape, colour, mean, deviation, np.array(evidence)))
    return attributes


def randomise(obj: bpy.types.Object, seed: int, spread: float) -> None:
    """Attributes whose sliders have been moved keep their values, and the new face shows just those."""
    record, values, mean = sliders_of(obj), values_of(obj), face_of(obj).caricature(0)
    attributes = attributes_of(record)
    held = [(e.key, a) for e, a in zip(record.of_kind("attribute"), attributes, strict=True) if values[e.key]]
    drawn = spread * np.random.default_rng(seed).standard_normal(len(mean.weights))
    face = mean.plus(drawn).labelled(attributes, {each.name: each.mean for _, each in held})
    bounded = {key: min(max(value, -RANGE), RANGE) for key, value in face_values(record, face).items()}
    set_values(obj, bounded | {key: values[key] for key, _ in held})
