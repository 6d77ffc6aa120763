"""Batches whose workers, or whose own process, are killed."""

import csv
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import bpy
import psutil
import pytest
from scenes import OWN, add, lump, write_ply

from densecorr.densecorr_addon.cli.main import run
from densecorr.densecorr_addon.runtime import background, pool
from densecorr.densecorr_addon.runtime.worker import Worker

WARP = ["warp", "--reference", "own.ply", "scans", "-o", "out"]
NAMES = ["a", "b", "c", "d"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    background.stop_worker()  # the panel's, which an earlier test may have left
    monkeypatch.chdir(tmp_path)
    write_ply(Path("own.ply"), OWN.vertices, OWN.triangles)
    for seed, name in enumerate(NAMES, 1):
        write_ply(Path(f"scans/{name}.ply"), lump(seed).vertices, OWN.triangles)


def report():
    with Path("out/report.csv").open(newline="", encoding="utf-8-sig") as file:
        return {row["target"]: row for row in csv.DictReader(file)}


def workers(parent=None):
    found = []
    for child in psutil.Process(parent).children(recursive=True):
        with suppress(psutil.Error):
            found += [child] * ("--worker" in child.cmdline())
    return found


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_target_that_kills_its_worker_fails_alone(monkeypatch):
    def send(self, call, threads, send=Worker.send):
        if "c.ply" in str(call.args):
            self.process.kill()
        return send(self, call, threads)

    monkeypatch.setattr(Worker, "send", send)
    assert run([*WARP, "--jobs", "1"]) == 1
    assert [row["result"] for row in report().values()] == ["a.obj", "b.obj", "", "d.obj"]
    assert "its worker stopped" in report()["c"]["reason"]
    assert not workers()


def test_a_killed_batch_leaves_no_worker_and_goes_on_where_it_was(capfd, monkeypatch):
    words = [*WARP, "--morph", "scans/all.blend"]
    code = f"from densecorr.densecorr_addon.cli.main import run; run({[*words, '--jobs', '1']})"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as batch:
        assert batch.stdout.readline().startswith(b"[1/4] a")
        orphans = workers(batch.pid)
        batch.kill()
    assert orphans
    with suppress(psutil.NoSuchProcess):
        until(lambda: all(worker.status() == psutil.STATUS_ZOMBIE for worker in orphans))

    started = []
    monkeypatch.setattr(pool, "available_memory", lambda: pool.WORKER_BYTES)
    monkeypatch.setattr(Worker, "stop", lambda self, stop=Worker.stop: started.append(self) or stop(self))
    written = Path("out/a.obj").stat().st_mtime_ns
    assert run([*words, "--jobs", "2"]) == 0
    assert len(started) == 1  # there was no memory for a second
    assert "skipped" in capfd.readouterr().out and Path("out/a.obj").stat().st_mtime_ns == written
    assert sorted(path.name for path in Path("out").iterdir())[1:] == [
        *(f"{n}.obj" for n in NAMES),
        "report.csv",
        "report.html",
    ]
    assert list(report()) == NAMES
    assert [key.name for key in bpy.data.shape_keys[0].key_blocks[1:]] == NAMES


def test_a_worker_loads_blender_in_the_midst_of_a_batch():
    """Its libraries would lock up against the fit that is under way."""
    add(lump(5), "Scan")
    bpy.ops.wm.stl_export(filepath=str(Path("scans/b2.stl").absolute()))
    bpy.ops.wm.usd_export(filepath=str(Path("scans/c2.usdc").absolute()))
    code = f"from densecorr.densecorr_addon.cli.main import run; run({[*WARP, '--jobs', '1']})"
    subprocess.run([sys.executable, "-c", code], timeout=300, check=True)
    assert [row["result"] for row in report().values()] == [f"{n}.obj" for n in sorted([*NAMES, "b2", "c2"])]


def test_a_cluster_finishes_the_batch_though_a_worker_is_killed(monkeypatch):
    distributed = pytest.importorskip("distributed")

    def say(self, line):
        if line.startswith("[1/4]"):
            psutil.Process(local.workers[0].pid).kill()

    monkeypatch.setattr("densecorr.densecorr_addon.cli.console.Console.say", say)
    # A spawned Python that had Blender's folders on its path would find the wrong bpy.
    monkeypatch.setattr(sys, "path", [path for path in sys.path if "scripts" not in Path(path).parts])
    quiet = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **quiet) as local:
        first = local.workers[0].pid
        assert run([*WARP, "--scheduler", local.scheduler_address]) == 0
        assert local.workers[0].pid != first
        assert not workers()
    assert [row["result"] for row in report().values()] == [f"{name}.obj" for name in NAMES]
    there = Path("out/d.obj").read_bytes()
    assert run(["warp", "--reference", "own.ply", "scans/d.ply", "-o", "here"]) == 0
    assert Path("here/d.obj").read_bytes() == there


def test_a_scheduler_that_is_not_there_is_named(capfd, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("densecorr.densecorr_addon.runtime.cluster.PATIENCE", 0.2)
    with closing(socket.socket()) as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        assert run([*WARP, "--scheduler", address]) == 1
    assert f"No Dask scheduler answers at {address}" in capfd.readouterr().err
    assert not Path("out").exists()
