"""The tool that asks for a photo's landmarks, by mouse and keys."""

from importlib import import_module

import bpy
import numpy as np

from .addon import PACKAGE, idle, module, settings
from .hands import Action, Hands

SIDE = 400  # pixels of the photo
ASKED = ("37", "46", "31", "49", "55", "9", "40")  # the tool's first landmarks, in its order


def _places() -> dict[str, tuple[float, float]]:
    """Where a camera in front sees the mean head's landmarks, as shares of the photo's sides."""
    points = import_module(f"{PACKAGE}.core").head_model().landmarks.points
    return {name: tuple(0.5 + points[int(name) - 1, [0, 2]] * [3, -3]) for name in ASKED}


def click_photo(hands: Hands) -> Action:
    path, state = hands.output / "portrait.png", module("photo.interface").state
    grey = np.full((SIDE, SIDE, 3), 128, np.uint8)
    path.write_bytes(import_module(f"{PACKAGE}.core.formats.images").encode_png(grey))
    with hands.inside():
        bpy.ops.densecorr.add_photos(filepath=str(path))  # type: ignore[attr-defined]
        bpy.ops.densecorr.click_photo("INVOKE_DEFAULT")  # type: ignore[attr-defined]
    points, places, region = settings().photo.chosen.points, _places(), hands.region()

    def pixel(name: str) -> tuple[int, int]:
        x, y = state.tool.pixel(places[name])
        return round(region.x + x), round(region.y + y)

    yield from hands.click(pixel("37"))
    yield from hands.press("WHEELUPMOUSE")
    yield from hands.drag(pixel("31"), pixel("49"), "MIDDLEMOUSE")
    yield from hands.click(pixel("9"))  # a slip, which a drag mends
    yield from hands.drag(pixel("9"), pixel("46"))
    yield from hands.press("S")
    for name in ASKED[3:]:
        yield from hands.click(pixel(name))
    yield from hands.press("X")
    assert points.keys() == ["37", "46", "49", "55", "9"], points.keys()
    for point in points:
        assert np.allclose(point.place, places[point.name], atol=0.005), point.name
    yield from hands.shot("photo")
    yield from hands.press("ESC")
    assert not state.tool


def fit_photo(hands: Hands) -> Action:
    home = hands.window.scene
    with hands.inside():
        bpy.ops.densecorr.fit_photo("INVOKE_DEFAULT")  # type: ignore[attr-defined]
    yield from idle(hands)
    photo = home.densecorr.photo.chosen
    assert photo.verdict and hands.window.scene == photo.scene != home
    with hands.inside():
        bpy.ops.densecorr.leave_photo()  # type: ignore[attr-defined]
    yield 0.1
    assert hands.window.scene == home
