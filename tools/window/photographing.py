"""The tool that asks for a photo's landmarks, by mouse and keys."""

from importlib import import_module
from pathlib import Path

import bpy
import numpy as np

from .addon import PACKAGE, idle, module, settings
from .hands import Action, Hands

SIDE = 400  # pixels of the photo


def _portrait(path: Path) -> dict[str, tuple[float, float]]:
    """Saves the mean head from the front. Returns where its landmarks show, as shares of the sides."""
    core = import_module(f"{PACKAGE}.core")
    model, picture = core.head_model(), import_module(f"{PACKAGE}.core.views.picture")
    camera, mesh = picture.Camera(picture.UPRIGHT[0], np.zeros(3), 1 / 3), model.mesh
    pixels = picture.render(mesh.vertices, mesh.triangles, camera, mesh.colours, SIDE)
    path.write_bytes(core.formats.images.encode_png(pixels))
    return {str(number): (x, 1 - y) for number, (x, y, _) in enumerate(camera(model.landmarks.points), 1)}


def click_photo(hands: Hands) -> Action:
    places, state = _portrait(path := hands.output / "portrait.png"), module("photo.interface").state
    settings().model_source = "HEAD"  # whose landmarks the tool then asks for
    with hands.inside():
        bpy.ops.densecorr.add_photos(filepath=str(path))  # type: ignore[attr-defined]
        bpy.ops.densecorr.click_photo("INVOKE_DEFAULT")  # type: ignore[attr-defined]
    points, region = settings().photo.chosen.points, hands.region()

    def pixel(name: str) -> tuple[int, int]:
        x, y = state.tool.pixel(places[name])
        return round(region.x + x), round(region.y + y)

    yield from hands.click(pixel("37"))
    yield from hands.press("WHEELUPMOUSE")
    yield from hands.drag(pixel("31"), pixel("49"), "MIDDLEMOUSE")
    yield from hands.click(pixel("9"))  # a slip, which a drag mends
    yield from hands.drag(pixel("9"), pixel("46"))
    yield from hands.press("S")  # past 31
    for name in ("49", "55", "9", "40"):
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
