"""How well planted attributes are recovered, and how honest a completion's uncertainty is.

    python benchmarks/morphable.py COLLECTION_DIR

The collection is of heads in correspondence, with Y up and facing +Z. Its last members are held out.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from densecorr.core import Mesh, Model, train
from densecorr.core.arrays import Floats, length
from densecorr.core.geometry.similarity import procrustes
from densecorr.core.geometry.surface import weld
from densecorr.core.model.components import principal_components
from densecorr.core.morphable.attributes import with_attributes
from densecorr.core.morphable.morphable import Morphable
from densecorr.densecorr_addon.files.inputs import find_files
from densecorr.densecorr_addon.files.read import read_mesh

HELD_OUT = 6
CUTS = {"face only": (0, 0, 1), "one side": (1, 0, 0), "upper half": (0, 1, 0)}


def plants(home: Floats, diameter: float) -> dict[str, Floats]:
    """What one deviation of each planted label does."""
    nose = np.exp(-((length(home - home[home[:, 2].argmax()]) / (0.1 * diameter)) ** 2))[:, None] * [0, 0, 1]
    return {
        "nose longer by 1.5% of the diameter": 0.015 * diameter * nose,
        "nose longer by 3%": 0.03 * diameter * nose,
        "head wider by 5%": (home - home.mean(axis=0)) * [0.05, 0, 0],
    }


def planted(members: list[Mesh], bump: Floats, seed: int) -> tuple[float, float]:
    """Correlations of the change found with the one planted, and of unseen members' labels with theirs."""
    rng, home = np.random.default_rng(seed), members[0].vertices
    bump = procrustes(home, home + bump).inverse()(home + bump) - home
    values = rng.normal(size=len(members))
    shapes = np.array([procrustes(home, m.vertices).inverse()(m.vertices) for m in members])
    shapes += values[:, None, None] * bump
    meshes = [Mesh(shape, name=str(index)) for index, shape in enumerate(shapes)]
    known = len(meshes) * 4 // 5
    mean = shapes[:known].mean(axis=0)
    plain = Model.from_mesh(Mesh(mean))
    model = replace(plain, shape=principal_components((shapes[:known] - mean).astype(np.float32), 100))
    labels = {"bump": {str(index): value for index, value in enumerate(values[:known].tolist())}}
    morphable = Morphable(model := with_attributes(model, meshes[:known], labels))
    found = np.tensordot(model.attributes[0].shape, model.shape.offsets, 1)
    read = [morphable.project(mesh).labels(model.attributes)["bump"] for mesh in meshes[known:]]
    return np.corrcoef(found.ravel(), bump.ravel())[0, 1], np.corrcoef(read, values[known:])[0, 1]


def completed(morphable: Morphable, whole: Mesh, axis: tuple[int, ...], seed: int) -> Floats:
    """(n, 4) each vertex's error, its uncertainty, the plain warp's error, and whether it was cut off."""
    upright = procrustes(whole.vertices, morphable.model.mesh.vertices)(whole.vertices)
    kept = upright @ axis > np.mean(np.quantile(upright @ axis, [0.02, 0.98]))
    truth = Rotation.random(random_state=seed).apply(upright)
    faces = whole.triangles[kept[whole.triangles].all(axis=1)]
    fit = morphable.fit(Mesh.from_faces(truth, faces, colours=whole.colours))
    errors = length(fit.completed.vertices - truth), length(fit.warped.vertices - truth)
    return np.c_[errors[0], fit.uncertainty, errors[1], ~kept]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", type=Path)
    members = [read_mesh(path) for path in find_files([parser.parse_args().collection], "mesh")]
    for name, bump in plants(members[0].vertices, weld(members[0]).diameter).items():
        found = np.mean([planted(members, bump, seed) for seed in range(4)], axis=0)
        print(f"{name}, mean of 4 seeds: direction {found[0]:.3f}, unseen labels {found[1]:.3f}")
    morphable = Morphable(train(members[:-HELD_OUT]))
    for name, axis in CUTS.items():
        table = np.concatenate([completed(morphable, m, axis, i) for i, m in enumerate(members[-HELD_OUT:])])
        for place, rows in (("kept", table[table[:, 3] == 0]), ("cut off", table[table[:, 3] == 1])):
            error, expected, warp, _ = np.sqrt((rows**2).mean(axis=0))
            within = np.mean(rows[:, 0] < 2 * rows[:, 1])
            print(
                f"{name}, {place}: RMS error {error:.3g}, uncertainty {expected:.3g}, "
                f"within twice it {within:.1%}; the warp alone {warp:.3g}"
            )


if __name__ == "__main__":
    main()
