"""Baking the results of a warp."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import bpy

from ...core import InputError
from ...core.arrays import Floats
from ...core.transfer.colour_bake import bake_colour_file, has_colour
from ..steps import Steps, part, remote
from . import bulk
from .combine import transformed
from .keys import require_relative_keys
from .morph_blend import MOST_COLOURS
from .morph_material import colour_count, has_look
from .morph_objects import add_fitted_object, add_morph
from .morph_paint import MOST_UV_MAPS, UV_MAP, Paint
from .read import in_scene, local_mesh, reading, rest_geometry, world_matrix
from .result import Outcome


class Baked(NamedTuple):
    names: list[str]  # of the new keys or objects, one an outcome
    notes: list[str]


def bake(outcomes: Sequence[Outcome], options: Mapping[str, Any], name: str = "") -> Steps[Baked]:
    """Bakes outcomes of one reference under the values of `BakeOptions`. Nothing changes before the end."""
    reference, as_keys = outcomes[0].reference, options["mode"] == "KEY"
    if as_keys:
        require_relative_keys(reference)
    before = rest_geometry(reference)
    room = MOST_COLOURS - colour_count(reference) if as_keys else len(outcomes)
    size = None if options["size"] == "AUTO" else int(options["size"])
    # Where the targets stand before the user can move them.
    places = [world_matrix(each.target) if each.target else None for each in outcomes]
    paints: list[Paint | None] = []
    notes = []
    for index, outcome in enumerate(outcomes):
        paint = None
        try:
            if options["colour"]:
                span = index / len(outcomes), (index + 1) / len(outcomes)
                paint = yield from part(
                    _paint(outcome, places[index], size, room), f"{outcome.name}: ", *span
                )
        except _NoColour as reason:
            notes.append(str(reason))
        except InputError as error:
            if outcome.verdict != "failed":  # such a fit may lie nowhere near the colour
                raise
            notes.append(str(error))
        room -= paint is not None
        paints.append(paint)
    if not in_scene(reference) or rest_geometry(reference) != before:
        raise InputError("The reference was changed during the bake; warp again")
    if as_keys:
        require_relative_keys(reference)
    made = [
        add_morph(reference, name or outcome.name, outcome.offsets, paint)
        if as_keys
        else _add_object(outcome, name, paint)
        for outcome, paint in zip(outcomes, paints, strict=True)
    ]
    return Baked([each.name for each in made], list(dict.fromkeys(notes)))


class _NoColour(Exception):
    """Why a shape is baked without the colour that was asked for."""


def _paint(outcome: Outcome, matrix: Floats | None, size: int | None, room: int) -> Steps[Paint | None]:
    if outcome.target is None or matrix is None:
        raise _NoColour(f"'{outcome.name}' has been deleted, so only its shape was baked")
    target = yield from reading(outcome.target)
    if not has_colour(target):
        return None
    if room <= 0:
        raise _NoColour(f"A material blends at most {MOST_COLOURS} morphs, so further keys hold only a shape")
    # Only the colours of absent parts would be read from its images, and their materials show those anyway.
    shown = dict.fromkeys(image.name_full for image in bpy.data.images)
    reference = local_mesh(outcome.reference, at_rest=True, images=shown)
    layers = outcome.reference.data.uv_layers
    if packed := layers.get(UV_MAP) if not outcome.reference.data.is_editmode else None:
        reference = replace(reference, uvs=bulk.get(packed.uv, "vector", 2))
    uv_map, repack = UV_MAP if packed else "", len(layers) < MOST_UV_MAPS
    baked, png = yield from remote(
        bake_colour_file,
        reference,
        outcome.on_target,
        transformed(target, matrix),
        outcome.measures["unseen"] > 0.5,
        size=size,
        repack=repack,
        alpha=has_look(outcome.reference),
    )
    return Paint(baked, png, uv_map)


def _add_object(outcome: Outcome, name: str, paint: Paint | None) -> bpy.types.Object:
    target = outcome.target if in_scene(outcome.target) else None
    name = name or f"{outcome.reference.name} on {outcome.name}"
    return add_fitted_object(outcome.reference, target, name, outcome.on_target, paint)
