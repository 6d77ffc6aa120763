"""Markers as numbered discs. Those behind a surface shrink to faint dots."""

import math

import blf
import bpy
import gpu
from gpu_extras.batch import batch_for_shader
from mathutils import Vector

from ..scene.marker_names import numbers, pair_names, tool_settings
from .marker_picking import Disc, View
from .marker_state import state

Colour = tuple[float, float, float, float]
PAIRED: Colour = (0.2, 0.75, 1.0, 1.0)
ALONE: Colour = (1.0, 0.6, 0.15, 1.0)
INK: Colour = (0.03, 0.03, 0.03, 1.0)
WHITE: Colour = (1.0, 1.0, 1.0, 1.0)
_CIRCLE = [(math.cos(turn * math.tau / 24), math.sin(turn * math.tau / 24)) for turn in range(24)]
_FAN = [(0, corner, corner + 1) for corner in range(1, len(_CIRCLE) - 1)]


def draw(context: bpy.types.Context) -> None:
    view = View(context.space_data, context.region)
    active, paired, labels = tool_settings().active.casefold(), pair_names(), numbers()

    def fill(disc: Disc, size: float, colour: Colour) -> None:
        fill_disc(disc.pixel, size * view.radius, colour)

    numbered: list[Vector] = []
    discs = sorted(view.discs(), key=lambda disc: _rank(disc, active, paired))
    crowded = []
    for disc in discs:  # a disc that would cover a more important one is drawn as a dot
        crowded.append(any((disc.pixel - other).length < 2.5 * view.radius for other in numbered))
        if not disc.hidden and not crowded[-1]:
            numbered.append(disc.pixel)
    for disc, small in reversed(list(zip(discs, crowded, strict=True))):
        key = disc.spot.name.casefold()
        colour = PAIRED if key in paired else ALONE
        if disc.hidden:
            fill(disc, 0.3, (*colour[:3], 0.3))
        elif disc.spot == state.dragged:  # a disc would cover the place being aimed at
            fill(disc, 0.3, WHITE)
            write(labels.get(key, key), disc.pixel + Vector((0, 2.2 * view.radius)), view.radius, WHITE)
        elif small and not _in_hand(disc):
            fill(disc, 0.4, INK)
            fill(disc, 0.3, colour)
        else:
            if key == active or _in_hand(disc):
                fill(disc, 1.3, WHITE)
                if not key.isdecimal():
                    write(disc.spot.name, disc.pixel + Vector((0, 2.2 * view.radius)), view.radius, WHITE)
            fill(disc, 1.1, INK)
            fill(disc, 1.0, colour)
            write(labels.get(key, key), disc.pixel, view.radius, INK)
    gpu.state.blend_set("NONE")


def _in_hand(disc: Disc) -> bool:
    return any(spot and spot[:2] == disc.spot[:2] for spot in (state.hovered, state.dragged))


def _rank(disc: Disc, active: str, paired: set[str]) -> tuple[bool, ...]:
    """Lower for a disc that matters more."""
    key = disc.spot.name.casefold()
    return disc.hidden, not _in_hand(disc), key != active, key not in paired


def fill_disc(centre: Vector, radius: float, colour: Colour) -> None:
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    gpu.state.blend_set("ALPHA")  # text resets it
    with gpu.matrix.push_pop():  # type: ignore[attr-defined]
        gpu.matrix.translate(centre[:])
        gpu.matrix.scale_uniform(radius)
        shader.bind()
        shader.uniform_float("color", colour)
        batch_for_shader(shader, "TRIS", {"pos": _CIRCLE}, indices=_FAN).draw(shader)


def write(text: str, centre: Vector, radius: float, colour: Colour) -> None:
    blf.size(0, 1.25 * radius)
    blf.position(0, round(centre.x - blf.dimensions(0, text)[0] / 2), round(centre.y - 0.45 * radius), 0)
    blf.color(0, *colour)
    if colour == WHITE:  # it stands on the surface, whatever colour that has
        blf.enable(0, blf.SHADOW)
        blf.shadow(0, 6, *INK)
        blf.shadow_offset(0, 0, 0)
    blf.draw(0, text)
    blf.disable(0, blf.SHADOW)
