"""The shape error of fits to photographs of unseen heads, which Cycles renders.

    python benchmarks/photo.py CACHE_DIR [--first SEED] [--heads N]

The error is the mean distance between corresponding vertices of the face after similarity alignment,
weighted by area. The face is the skin from the jaw line to 3 cm above the brows, in front of the ears.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from photo_renders import JAW, photographs
from scipy.spatial import Delaunay

from densecorr.core import Model, head_model
from densecorr.core.arrays import Floats, length
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.core.geometry.similarity import procrustes
from densecorr.core.geometry.surface import weld
from densecorr.core.model.components import Components
from densecorr.core.photo.fitting import fit_photos
from densecorr.core.photo.scene import Photo

NOISE = 2.0  # pixels, in each coordinate
FIVE = np.isin(np.arange(1, 69), [31, 37, 46, 49, 55])


def face_areas(model: Model) -> Floats:
    assert model.landmarks
    mesh, marks, surface = model.mesh, model.landmarks.points, weld(model.mesh)
    outline = np.r_[marks, marks[JAW:27] + np.array([0, 0, 0.03])][:, [0, 2]]
    inside = (Delaunay(outline).find_simplex(mesh.vertices[:, [0, 2]]) >= 0) & (
        mesh.vertices[:, 1] < marks[:, 1].max()
    )
    skin = (mesh.groups["eyeballs"] + mesh.groups["inside mouth"] + mesh.groups["ears"]) < 0.5
    return surface.vertex_areas[surface.of_vertex] * inside * skin


def shape_error(found: Floats, truth: Floats, areas: Floats) -> float:
    return float(np.average(length(procrustes(found, truth, areas)(found) - truth), weights=areas))


def cases(model: Model, shots: list[dict[str, Any]], seed: int) -> dict[str, tuple[Model, list[Photo], bool]]:
    noise = np.random.default_rng([seed, 1]).normal(0, NOISE, (3, 68, 2))
    photos = [
        Photo(shot["pixels"], Landmarks(shot["placed"] + off)) for shot, off in zip(shots, noise, strict=True)
    ]
    one = photos[0]
    grey = np.rint(one.pixels @ [0.299, 0.587, 0.114]).astype(np.uint8)[..., None].repeat(3, axis=2)
    five = Landmarks(np.where(FIVE[:, None], one.landmarks.points, np.nan))
    plain = replace(
        model, mesh=replace(model.mesh, colours=None), colour=Components.none(len(model.mesh.vertices))
    )
    return {
        "one photo": (model, [one], True),
        "one photo, landmarks alone": (model, [one], False),
        "three photos": (model, photos, True),
        "three photos, landmarks alone": (model, photos, False),
        "greyscale": (model, [replace(one, pixels=grey)], True),
        "five landmarks": (model, [replace(one, landmarks=five)], True),
        "hidden jaw points given": (
            model,
            [replace(one, landmarks=Landmarks(shots[0]["anatomical"] + noise[0]))],
            True,
        ),
        "model without colour": (plain, [one], True),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--heads", type=int, default=20)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    model, of_mean, rows = head_model(), [], dict[str, list[tuple[float, bool, float]]]()
    areas = face_areas(model)
    for seed in range(options.first, options.first + options.heads):
        head, shots = photographs(model, seed, options.cache.resolve())
        of_mean.append(shape_error(model.mesh.vertices, head.vertices, areas))
        for name, (used, photos, pixels) in cases(model, shots, seed).items():
            start = time.process_time()
            fit = fit_photos(used, photos, pixels=pixels)
            good = all(view.verdict.grade == "good" for view in fit.views)
            error = shape_error(fit.mesh.vertices, head.vertices, areas)
            rows.setdefault(name, []).append((error, good, time.process_time() - start))
    print(f"the mean head: {1000 * np.mean(of_mean):.2f} mm")
    for name, row in rows.items():
        error, good, seconds = np.mean(row, axis=0)
        share = error / np.mean(of_mean)
        print(
            f"{name}: {1000 * error:.2f} mm, {share:.0%} of the mean head's; {good:.0%} good; {seconds:.1f} s"
        )


if __name__ == "__main__":
    main()
