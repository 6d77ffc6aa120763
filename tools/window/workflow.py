"""The artist's way from the example scene to an animated morph."""

from typing import Any

import bpy

from .addon import census, idle, running, settings, shown
from .hands import Action, Hands


def load_example(hands: Hands) -> Action:
    yield from hands.open_sidebar()
    yield from hands.move((200, 300))
    yield from hands.press("SPACE", ctrl=True)  # the viewport fills the window
    yield from hands.push("load_example")
    yield from idle(hands)
    assert settings().reference and settings().target and settings().collection
    hands.area.spaces[0].show_region_toolbar = False
    hands.region().data.view_distance *= 0.88
    overlay = hands.area.spaces[0].overlay
    overlay.show_cursor = overlay.show_axis_x = overlay.show_axis_y = overlay.show_object_origins = False
    yield from hands.move((200, 100))
    yield from hands.shot("example")


def train(hands: Hands) -> Action:
    settings().model_source = "OWN"
    hands.area.tag_redraw()
    yield from hands.push("densecorr.train")
    assert running() == "Train"
    yield from hands.shot("training")
    yield from idle(hands)
    assert settings().model


def start_warp(hands: Hands) -> Action:
    """Returns once the mesh is seen converging."""
    yield from hands.push("densecorr.warp")
    yield from hands.move((200, 100))
    yield from hands.until(lambda: shown().preview or not running(), "the preview")
    assert running() == "Warp"


def cancel(hands: Hands) -> Action:
    before = census()
    yield from start_warp(hands)
    yield from hands.press("ESC")
    assert not running() and not shown().preview
    yield 1.0
    assert census() == before


def warp(hands: Hands) -> Action:
    yield from start_warp(hands)
    yield from hands.shot("warping", wait=0)
    yield from idle(hands)
    assert settings().result.verdict == "good", settings().result.reason
    assert not settings().reference.data.shape_keys


def view(hands: Hands) -> Action:
    before, settings().marker_tool.show = census(), False
    for name, picture in (("DISTANCE", "distance"), ("CHECKER", "view")):
        yield from hands.push(f"view='{name}'")
        yield from idle(hands)
        assert shown().view == name and shown().layers
        yield from hands.move((200, 100))
        yield from hands.shot(picture)
    yield from hands.push("restore_view")
    assert not shown().view and census() == before


def _keys() -> Any:  # noqa: ANN401
    keys = settings().reference.data.shape_keys
    return keys.key_blocks if keys else {}


def bake_and_undo(hands: Hands) -> Action:
    before = census()
    yield from hands.push("densecorr.bake")
    yield from idle(hands)
    assert list(_keys().keys()) == ["Basis", "Scan"]
    yield from hands.move((200, 100))
    yield from hands.press("Z", ctrl=True)
    assert not _keys() and census() == before
    yield from hands.press("Z", ctrl=True, shift=True)
    assert "Scan" in _keys()


def animate(hands: Hands) -> Action:
    yield from hands.push("densecorr.animate")
    scene: Any = bpy.context.scene
    start, end = settings().morph.frame_start, settings().morph.frame_end
    values = []
    for frame in range(start, end + 1):
        scene.frame_set(frame)
        values.append(_keys()["Scan"].value)
        yield 0.0
    assert values[0] == 0 and max(values) > 0.999, values
    scene.frame_set(start + next(step for step, value in enumerate(values) if value > 0.7))
    yield from hands.move((200, 100))
    yield from hands.shot("morph")


def refit(hands: Hands) -> Action:
    before = census()
    yield from hands.push("densecorr.refit")
    yield from idle(hands)
    copy: Any = bpy.context.active_object
    assert copy != settings().reference and len(copy.data.vertices) == len(settings().reference.data.vertices)
    yield from hands.move((200, 100))
    yield from hands.shot("refit")
    yield from hands.press("Z", ctrl=True)
    assert census() == before
