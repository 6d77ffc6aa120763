"""The time from one more marker to the next result, through the worker as the panel runs it.

python benchmarks/markers.py MODEL REFERENCE TARGET...
"""

import sys
import time
from pathlib import Path

import bpy
import numpy as np

import densecorr
from densecorr.core import Settings
from densecorr.core.formats.packed import PackedModel
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.densecorr_addon.controls import Groups
from densecorr.densecorr_addon.files.read import read_mesh
from densecorr.densecorr_addon.markers.objects import add_markers
from densecorr.densecorr_addon.runtime.background import Run
from densecorr.densecorr_addon.runtime.interface import settings_of
from densecorr.densecorr_addon.scene.write import add_object
from densecorr.densecorr_addon.warp.fitting import warp_objects
from densecorr.densecorr_addon.warp.results import outcome

MARKERS = 6


def warp_seconds(reference: bpy.types.Object, target: bpy.types.Object, model: PackedModel) -> float:
    start = time.perf_counter()
    run = Run(
        "Warp", warp_objects(reference, [target], model, Settings(), Groups(), lambda mesh, vertices: None)
    )
    while not run.advance():
        time.sleep(0.01)
    return time.perf_counter() - start


def main(model_file: Path, reference_file: Path, *target_files: Path) -> None:
    densecorr.register()
    scene, model, rng = bpy.context.scene, PackedModel.from_file(model_file), np.random.default_rng(0)
    assert scene
    own = read_mesh(reference_file)
    reference = add_object(own, "Reference", scene.collection)
    for path in target_files:
        target = add_object(read_mesh(path), path.stem, scene.collection)
        seconds = [warp_seconds(reference, target, model)]
        first = outcome(settings_of(bpy.context).results[0])
        picked = rng.choice(np.flatnonzero(first.measures["confidence"] > 0.9), MARKERS)
        for count in range(1, MARKERS + 1):
            names = tuple(map(str, range(count)))
            add_markers(reference, Landmarks(own.vertices[picked[:count]], names))
            add_markers(target, Landmarks(first.on_target[picked[:count]], names))
            seconds.append(warp_seconds(reference, target, model))
        print(f"{path.stem}: first {seconds[0]:.2f} s, then", *(f"{each:.2f}" for each in seconds[1:]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
