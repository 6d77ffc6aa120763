"""The marker tool, by mouse and keys."""

from importlib import import_module
from typing import Any

import bpy
from mathutils import Vector

from .addon import PACKAGE, idle, markers, module, running, settings
from .hands import Action, Hands

NOSE, EYE, MOUTH, CHIN = 30, 45, 54, 8  # among the 68 landmarks


def landmark(obj: Any, row: int) -> Vector:  # noqa: ANN401
    """Roughly where the head model's landmark lies on one of the example's heads, in world space."""
    point = import_module(f"{PACKAGE}.core").head_model().landmarks.points[row]
    return obj.matrix_world @ obj.closest_point_on_mesh(point)[1]


def _names() -> list[list[str]]:
    return [list(markers(obj)) for obj in (settings().reference, settings().target)]


def _placing() -> bool:
    return bool(module("markers.properties").state.placing)


def place_markers(hands: Hands) -> Action:
    head, scan = settings().reference, settings().target
    places = {row: [landmark(obj, row) for obj in (head, scan)] for row in (NOSE, EYE, MOUTH, CHIN)}
    yield from hands.push("place_markers")
    assert _placing()
    for row in (NOSE, EYE):
        for place in places[row]:
            yield from hands.click(hands.pixel(place))
    for side in (1, 0):  # two on the scan, and then their partners in the same order
        for row in (MOUTH, CHIN):
            yield from hands.click(hands.pixel(places[row][side]))
    assert _names() == [["1", "2", "3", "4"]] * 2, _names()
    for side, obj in enumerate((head, scan)):
        for found, wanted in zip(markers(obj).values(), places.values(), strict=True):
            assert hands.pixel(found) == hands.pixel(wanted[side])
            assert (found - wanted[side]).length < 0.02  # and so not on the far side


def edit_markers(hands: Hands) -> Action:
    nose = markers(settings().reference)["1"]
    x, y = hands.pixel(nose)
    yield from hands.drag((x, y), (x, y + 30))
    assert markers(settings().reference)["1"].z > nose.z + 0.01
    yield from hands.press("Z", ctrl=True)
    assert (markers(settings().reference)["1"] - nose).length < 1e-6 and _placing()

    yield from hands.move(hands.pixel(markers(settings().target)["4"]))
    yield from hands.press("X")
    assert _names() == [["1", "2", "3"]] * 2, _names()

    yield from hands.move(hands.pixel(markers(settings().reference)["2"]))
    yield from hands.press("F2")
    yield from hands.write("eye.L")
    yield from hands.press("RET")
    yield from hands.press("RET")
    assert _names() == [["1", "eye.L", "3"]] * 2, _names()
    for name in ("3", "eye.L"):
        yield from hands.move(hands.pixel(markers(settings().reference)[name]))
        yield from hands.press("M")
        yield from idle(hands)
    assert _names() == [["1", "eye.L", "3", "4", "eye.R"]] * 2, _names()
    for obj in (settings().reference, settings().target):
        left, right = (obj.matrix_world.inverted() @ markers(obj)[name] for name in ("eye.L", "eye.R"))
        assert (Vector((-right.x, right.y, right.z)) - left).length < 0.006, (right, left)

    yield from hands.click(hands.pixel(landmark(settings().reference, CHIN)))
    yield from hands.move((200, 100))
    yield from hands.shot("markers")
    yield from hands.press("X")


def navigate(hands: Hands) -> Action:
    view = hands.region().data
    rotation, distance = view.view_rotation.copy(), view.view_distance
    yield from hands.drag((200, 200), (420, 220), "MIDDLEMOUSE")
    yield from hands.send("WHEELDOWNMOUSE", "PRESS")
    yield from hands.shot("markers-behind")
    assert view.view_rotation != rotation and view.view_distance > distance and _placing()
    view.view_rotation, view.view_distance = rotation, distance
    yield from hands.press("ESC")
    assert not _placing() and len(markers(settings().target)) == 5


def warp_on_change(hands: Hands) -> Action:
    before = settings().result.arrays
    yield from hands.push("place_markers")
    for obj in (settings().reference, settings().target):
        assert not running()
        yield from hands.click(hands.pixel(landmark(obj, CHIN)))
    assert running() == "Warp"
    yield from idle(hands)
    assert settings().result.arrays != before and settings().result.verdict == "good"
    yield from hands.push("place_markers")
    assert not _placing() and bpy.context.mode == "OBJECT"
