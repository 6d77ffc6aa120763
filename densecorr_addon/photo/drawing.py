"""The photo over the viewport, with its numbered points and what to click next."""

from pathlib import Path
from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Vector
from numpy.typing import NDArray

from ...core.photo.texture import LINEAR
from ..files.photo import read_shot
from ..markers.viewport import INK, PAIRED, WHITE, Colour, fill_disc, fill_polygon, write
from ..runtime.steps import finish
from .interface import state

BANNER = 7  # its height, in discs' radii
_KEYS = "Drag: move    X: delete    S: skip    Wheel: zoom    Middle button: pan    Esc: finish"
_SQUARE = ((0, 0), (1, 0), (1, 1), (0, 1))
_BACKDROP: Colour = (0.1, 0.1, 0.1, 1.0)
_ENOUGH = 5


def radius() -> float:
    return 8 * bpy.context.preferences.system.ui_scale


def pixels_of(path: Path) -> NDArray[np.uint8]:
    return finish(read_shot(path, None)).pixels


def texture_of(pixels: NDArray[np.uint8]) -> Any:  # noqa: ANN401
    """From (height, width, 3) sRGB."""
    values = np.ones((*pixels.shape[:2], 4), np.float32)
    values[..., :3] = LINEAR[pixels]
    buffer = gpu.types.Buffer("FLOAT", values.size, values.ravel())  # type: ignore[call-arg]
    return gpu.types.GPUTexture(pixels.shape[1::-1], format="RGBA16F", data=buffer)  # type: ignore[call-arg]


def free_part(area: Any) -> tuple[Vector, Vector]:  # noqa: ANN401
    """The corners, in the main region, of what toolbars, sidebar and headers leave of it."""
    main = next(region for region in area.regions if region.type == "WINDOW")
    low, high = Vector((0, 0)), Vector((main.width, main.height))
    for region in (each for each in area.regions if min(each.width, each.height) > 1):
        if region.alignment == "LEFT":
            low.x = max(low.x, region.x + region.width - main.x)
        elif region.alignment == "RIGHT":
            high.x = min(high.x, region.x - main.x)
        elif region.alignment == "TOP":
            high.y = min(high.y, region.y - main.y)
    return low, high


def draw() -> None:
    tool, region = state.tool, bpy.context.region
    if not tool or tool.area != bpy.context.area.as_pointer() or not (photo := tool.photo()):
        return
    fill_polygon([(x * region.width, y * region.height) for x, y in _SQUARE], _BACKDROP)
    shader = gpu.shader.from_builtin("IMAGE")
    corners: Any = {"pos": [tool.pixel(corner)[:] for corner in _SQUARE], "texCoord": _SQUARE}
    shader.bind()
    shader.uniform_sampler("image", tool.texture)
    batch_for_shader(shader, "TRIS", corners, indices=((0, 1, 2), (0, 2, 3))).draw(shader)
    size = radius()
    for point in photo.points:  # the number stands aside, so that the place itself can be seen
        pixel, colour = tool.pixel(point.place), WHITE if point.name == tool.hovered else PAIRED
        fill_disc(pixel, 0.5 * size, INK)
        fill_disc(pixel, 0.35 * size, colour)
        write(tool.label(point.name), pixel + Vector((0, 1.7 * size)), size, WHITE)
    low, high = free_part(bpy.context.area)
    fill_polygon([(x * region.width, y * BANNER * size) for x, y in _SQUARE], INK)
    prompt = "All points are placed or skipped"
    if wanted := tool.wanted():
        prompt = f"{tool.label(wanted)} of {len(tool.guide)}: click {tool.guide[wanted]}"
        if len(photo.points) >= _ENOUGH:
            prompt += ", or finish"
    middle = (low.x + high.x) / 2
    write(prompt, Vector((middle, 4.8 * size)), 1.6 * size, WHITE)
    write(_KEYS, Vector((middle, 1.8 * size)), 1.1 * size, PAIRED)
    gpu.state.blend_set("NONE")
