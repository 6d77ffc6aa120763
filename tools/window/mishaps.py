"""What may happen during a run. Each must leave the scene whole and the next warp working."""

from typing import Any

import bpy

from .addon import census, idle, module, running, settings, shown
from .hands import Action, Hands
from .workflow import start_warp


def _dismiss_error(hands: Hands) -> Action:
    yield from hands.press("ESC")
    assert not running() and not shown().preview


def kill_worker(hands: Hands) -> Action:
    before = census()
    yield from start_warp(hands)
    module("runtime.background").worker().process.kill()
    yield from idle(hands)
    yield from hands.shot("worker-killed")
    yield from _dismiss_error(hands)
    assert census() == before


def undo_during_run(hands: Hands) -> Action:
    with hands.inside():
        bpy.ops.ed.undo_push(message="Before the run")
        bpy.ops.ed.undo_push(message="To be undone")
    before = census()
    yield from start_warp(hands)
    yield from hands.press("Z", ctrl=True)
    assert not running() and not shown().preview and census() == before


def delete_target_during_run(hands: Hands) -> Action:
    before = census()
    for obj in bpy.context.view_layer.objects:  # type: ignore[union-attr]
        obj.select_set(obj == settings().target)
    yield from start_warp(hands)
    yield from hands.press("DEL")
    yield from idle(hands)
    assert "Scan" not in bpy.context.scene.objects  # type: ignore[union-attr]
    yield from hands.shot("target-deleted")
    yield from _dismiss_error(hands)
    assert census()["results"] == before["results"]
    yield from hands.press("Z", ctrl=True)
    assert settings().target.users_scene


def switch_scene_during_run(hands: Hands) -> Action:
    window: Any = bpy.context.window_manager.windows[0]  # type: ignore[union-attr]
    home, other = window.scene, bpy.data.scenes.new("Elsewhere")
    settings().results.clear()
    yield from start_warp(hands)
    window.scene = other
    yield from hands.until(lambda: not running(), "the job's end")
    yield 0.3
    assert not settings().results and home.densecorr.result.verdict == "good"
    window.scene = home
    bpy.data.scenes.remove(other)
    yield 0.3


def open_file_during_run(hands: Hands) -> Action:
    path = str(hands.frame_buffer.with_name("project.blend"))
    bpy.ops.wm.save_as_mainfile(filepath=path)
    before = census()
    yield from hands.push("place_markers")
    yield from start_warp(hands)
    bpy.ops.wm.open_mainfile(filepath=path)
    yield 1.0
    assert not running() and not shown().preview and not module("markers.properties").state.placing
    assert all(census()[kind] == before[kind] for kind in ("results", "objects", "texts", "shape_keys"))
    assert len(settings().target.densecorr_markers) == 6


def warp_after_all_that(hands: Hands) -> Action:
    settings().results.clear()
    yield from start_warp(hands)
    yield from idle(hands)
    assert settings().result.verdict == "good"
