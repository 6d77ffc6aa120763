"""Long work beside the interface: a real worker process, driven as the modal operator drives it."""

import time

import bpy
import numpy as np
import psutil
import pytest
from scenes import FITTED, OWN, SCAN, add

from densecorr.core import InputError, Settings
from densecorr.densecorr_addon.controls import Groups
from densecorr.densecorr_addon.files.session import all_data
from densecorr.densecorr_addon.runtime import background
from densecorr.densecorr_addon.warp.fitting import warp_objects
from densecorr.densecorr_addon.warp.results import outcome


@pytest.fixture(autouse=True)
def meshes(empty_scene):
    add(OWN, "Head")
    add(SCAN, "Scan")
    yield
    background.cancel()


def started(previews):
    head, scan = bpy.data.objects["Head"], bpy.data.objects["Scan"]
    steps = warp_objects(head, [scan], None, Settings(), Groups(), lambda _, at: previews.append(at))
    background.now.run = background.Run("Warp", steps)
    return background.now.run


def drive(run, until=lambda: False):
    shown = []
    while not until() and not run.advance():
        shown.append(run.status.done)
        time.sleep(0.002)
    return shown


def under_way():
    previews = []
    drive(run := started(previews), until=lambda: previews)
    return run


def test_the_worker_gives_a_blocking_calls_answer_and_shows_its_way_there():
    previews = []
    shown = drive(started(previews))
    background.cancel()  # as the operator does at its end
    remotely = outcome(bpy.context.scene.densecorr.result).on_target
    bpy.ops.densecorr.warp(reference="Head", target="Scan")
    assert np.array_equal(remotely, outcome(bpy.context.scene.densecorr.result).on_target)
    assert shown == sorted(shown) and shown[-1] > 0.1
    assert previews[0].shape == FITTED.shape and not np.allclose(previews[0], FITTED, atol=1e-3)


def test_a_cancelled_run_leaves_nothing_and_the_same_worker_does_the_next():
    before = all_data()
    under_way()
    process = background.worker().process
    background.cancel()
    assert all_data() == before and not bpy.context.scene.densecorr.results
    drive(started([]))
    assert bpy.context.scene.densecorr.result.verdict and background.worker().process is process


def test_the_worker_and_its_files_go_when_blender_does():
    process = background.worker().process
    background.worker().orders.close()  # all that the worker sees of a crash
    assert process.wait(30) == 0 and not process.args[-1].exists()


def test_a_worker_that_dies_is_reported_and_replaced():
    run = started([])
    drive(run, until=lambda: run.status.step == "Preparing")
    background.worker().process.kill()
    with pytest.raises(InputError, match="worker process stopped"):
        drive(run)
    drive(started([]))
    assert bpy.context.scene.densecorr.result.verdict


@pytest.mark.parametrize(("name", "role"), [("Head", "reference"), ("Scan", "target")])
def test_an_object_deleted_meanwhile_is_named(name, role):
    run = under_way()
    bpy.data.objects.remove(bpy.data.objects[name])
    with pytest.raises(InputError, match=f"The {role} was deleted"):
        drive(run)
    assert not bpy.context.scene.densecorr.results


def test_undo_and_opening_a_file_end_the_run():
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo_push()
    for interruption in (bpy.ops.ed.undo, lambda: bpy.ops.wm.read_homefile(use_empty=True)):
        under_way()
        assert not bpy.ops.densecorr.train.poll()
        interruption()
        assert background.now.run is None and not bpy.context.scene.densecorr.results


def test_input_that_the_worker_refuses_keeps_its_message():
    bpy.data.objects["Head"].data.vertices[0].co.x = np.nan
    with pytest.raises(InputError, match="Head: 1 vertices are NaN"):
        drive(started([]))


def test_a_worker_starts_whatever_the_environment_says_of_another_python(monkeypatch):
    monkeypatch.setenv("PYTHONHOME", "/no/such/python")
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")
    background.stop_worker()
    drive(started([]))
    assert bpy.context.scene.densecorr.result.verdict
    assert "MALLOC_TRIM_THRESHOLD_" not in psutil.Process(background.worker().process.pid).environ()
