"""Markers in a viewport: what lies under the cursor, and numbered discs, which shrink behind a surface."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import blf
import bpy
import gpu
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader
from mathutils import Vector

from ...core import InputError
from ...core.arrays import length
from .objects import displayed_points
from .properties import Spot, markers_of, names_on, numbers, pair_names, sides, state, tool_settings
from .ties import Shapes

_RADIUS = 9  # of a marker's disc, in pixels at an interface scale of 1
_SUNKEN = 0.004  # of an object's size: how deep under the surface a marker still counts as seen
Colour = tuple[float, float, float, float]
PAIRED: Colour = (0.2, 0.75, 1.0, 1.0)
_ALONE: Colour = (1.0, 0.6, 0.15, 1.0)
INK: Colour = (0.03, 0.03, 0.03, 1.0)
WHITE: Colour = (1.0, 1.0, 1.0, 1.0)
_CIRCLE = [(math.cos(turn * math.tau / 24), math.sin(turn * math.tau / 24)) for turn in range(24)]


class Disc(NamedTuple):
    """A marker as it appears on the screen."""

    spot: Spot
    pixel: Vector
    hidden: bool


class View:
    """One region of a 3D viewport, and the reference and target as far as it shows them."""

    def __init__(self, space: Any, region: Any) -> None:  # noqa: ANN401
        self.region = region
        self.objects = [obj for obj in sides() if obj.mode != "EDIT" and obj.visible_get(viewport=space)]
        self.radius = _RADIUS * bpy.context.preferences.system.ui_scale
        self._to_world = region.data.perspective_matrix.inverted_safe()

    def pixel(self, event: bpy.types.Event) -> Vector:
        return Vector((event.mouse_x - self.region.x, event.mouse_y - self.region.y))

    def discs(self, under: Vector | None = None) -> Iterator[Disc]:
        """All markers, or those under a pixel."""
        for obj in self.objects:
            points = dict(zip(names_on(obj), _places(obj), strict=False))
            if state.dragged and state.dragged.owner == obj.name:
                points[state.dragged.name] = state.dragged.point
            slack = _SUNKEN * obj.dimensions.length
            for name, point in points.items():
                world = obj.matrix_world @ point
                pixel = location_3d_to_region_2d(self.region, self.region.data, world)
                if pixel and (under is None or (pixel - under).length <= self.radius):
                    yield Disc(Spot(obj.name, name, point), pixel, self._hidden(world, pixel, slack))

    def marker_at(self, pixel: Vector) -> Spot | None:
        near = [disc for disc in self.discs(pixel) if not disc.hidden]
        return min(near, key=lambda disc: (disc.pixel - pixel).length).spot if near else None

    def surface_at(self, pixel: Vector, only: str = "") -> Spot | None:
        """The foremost place on either object, or on the one named."""
        start, direction = self._ray(pixel)
        hits = []
        for obj in self.objects:
            if only in ("", obj.name):
                point = _cast(obj, start, direction) if _has_faces(obj) else self._cloud_point(obj, pixel)
                if point is not None:
                    hits.append(((obj.matrix_world @ point - start).length, Spot(obj.name, "", point)))
        return min(hits, key=lambda hit: hit[0])[1] if hits else None

    def _ray(self, pixel: Vector) -> tuple[Vector, Vector]:
        """From the near clipping plane, so that what the view cuts away is not hit."""
        x, y = 2 * pixel.x / self.region.width - 1, 2 * pixel.y / self.region.height - 1
        ends = [self._to_world @ Vector((x, y, depth, 1)) for depth in (-1, 0.9)]
        start, end = (end.xyz / end.w for end in ends)
        return start, (end - start).normalized()

    def _hidden(self, world: Vector, pixel: Vector, slack: float) -> bool:
        start, _ = self._ray(pixel)
        back = (start - world).normalized()
        reach = (start - world).length
        hits = ((obj, _cast(obj, world + slack * back, back)) for obj in self.objects if _has_faces(obj))
        return any(hit is not None and (obj.matrix_world @ hit - world).length < reach for obj, hit in hits)

    def _cloud_point(self, obj: bpy.types.Object, pixel: Vector) -> Vector | None:
        """Of the cloud's front layer under the cursor, the point nearest to the cursor."""
        cloud = Shapes(obj).displayed
        matrix = np.array(self.region.data.perspective_matrix @ obj.matrix_world)
        x, y, depth, w = matrix[:, :3] @ cloud.mesh.vertices.T + matrix[:, 3:]
        with np.errstate(divide="ignore", invalid="ignore"):
            across, up = (x / w + 1) * self.region.width / 2, (y / w + 1) * self.region.height / 2
            gaps = np.hypot(across - pixel.x, up - pixel.y)
        under = np.flatnonzero((gaps <= self.radius) & (np.abs(depth) < w))
        if not len(under):
            return None
        points = cloud.mesh.vertices[under]
        front = length(points - points[(depth[under] / w[under]).argmin()]) <= 0.05 * cloud.diagonal
        return Vector(points[front][gaps[under][front].argmin()])


def view_under(window: Any, event: bpy.types.Event) -> View | None:  # noqa: ANN401
    """The viewport under the cursor, unless its sidebar or a header lies on top."""
    for area in window.screen.areas:
        under = [
            region
            for region in area.regions
            if 0 <= event.mouse_x - region.x < region.width and 0 <= event.mouse_y - region.y < region.height
        ]
        if area.type == "VIEW_3D" and [region.type for region in under] == ["WINDOW"]:
            return View(area.spaces.active, under[0])
    return None


def _places(obj: bpy.types.Object) -> list[Vector]:
    stamp = [marker.displayed.point[:] for marker in markers_of(obj)]
    if state.places.get(obj.session_uid, (None,))[0] != stamp:
        try:
            points = list(map(Vector, displayed_points(Shapes(obj, read_only=True)))) if stamp else []
        except InputError:  # nothing of the object is displayed
            points = []
        state.places[obj.session_uid] = stamp, points
    return state.places[obj.session_uid][1]


def _has_faces(obj: bpy.types.Object) -> bool:
    return bool(getattr(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data, "polygons", ()))


def _cast(obj: bpy.types.Object, start: Vector, direction: Vector) -> Vector | None:
    """Where a ray of the world first meets the object, in the object's own coordinates."""
    to_own = obj.matrix_world.inverted_safe()
    hit, point, *_ = obj.ray_cast(to_own @ start, to_own.to_3x3() @ direction)
    return point if hit else None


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
        colour = PAIRED if key in paired else _ALONE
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


def fill_polygon(corners: Sequence[Sequence[float]], colour: Colour) -> None:
    """It must be convex."""
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.bind()
    shader.uniform_float("color", colour)
    fan = [(0, corner, corner + 1) for corner in range(1, len(corners) - 1)]
    batch_for_shader(shader, "TRIS", {"pos": corners}, indices=fan).draw(shader)


def fill_disc(centre: Vector, radius: float, colour: Colour) -> None:
    gpu.state.blend_set("ALPHA")  # text resets it
    with gpu.matrix.push_pop():  # type: ignore[attr-defined]
        gpu.matrix.translate(centre[:])
        gpu.matrix.scale_uniform(radius)
        fill_polygon(_CIRCLE, colour)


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
