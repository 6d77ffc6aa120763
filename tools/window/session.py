"""The order of the steps, and a watch on how long the interface stands still in each."""

import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from . import marking, mishaps, photographing, workflow
from .hands import Action, Hands, drive

STEPS = (
    workflow.load_example,
    marking.place_markers,
    marking.edit_markers,
    marking.navigate,
    workflow.cancel,
    workflow.train,
    workflow.warp,
    marking.warp_on_change,
    workflow.view,
    workflow.bake_and_undo,
    workflow.animate,
    workflow.refit,
    photographing.click_photo,
    photographing.fit_photo,
    mishaps.kill_worker,
    mishaps.undo_during_run,
    mishaps.delete_target_during_run,
    mishaps.switch_scene_during_run,
    mishaps.open_file_during_run,
    mishaps.warp_after_all_that,
)


@dataclass
class Stall:
    """The longest turn of Blender's event loop, in seconds. This script's own work is not counted."""

    elapsed: float = 0  # with drawing, which a virtual screen does in software
    busy: float = 0  # the main thread's processor time, which other programs do not lengthen


def watched(action: Action, stall: Stall) -> Action:
    for wait in action:
        end = time.monotonic() + wait
        while True:
            elapsed, busy = time.monotonic(), time.thread_time()
            yield 0.0
            stall.elapsed = max(stall.elapsed, time.monotonic() - elapsed)
            stall.busy = max(stall.busy, time.thread_time() - busy)
            if time.monotonic() >= end:
                break


def session(hands: Hands) -> Action:
    stalls = {}
    for step in STEPS:
        try:
            yield from watched(step(hands), stall := Stall())
        except Exception:
            yield from hands.shot("failure")
            raise
        stalls[step.__name__] = asdict(stall)
        print(f"{step.__name__:26} longest stall {stall.elapsed:.2f} s, busy {stall.busy:.2f} s", flush=True)
    (hands.output / "stalls.json").write_text(json.dumps(stalls, indent=2), "utf-8")


def main(folder: str) -> None:
    drive(session(Hands(Path(folder, "screen", "Xvfb_screen0"), Path(folder, "output"))))
