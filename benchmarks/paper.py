"""The two tables of Steinke, Schölkopf and Blanz (2006), on any folder of meshes in correspondence.

The last meshes by name are the test set, the three before them choose each row's regularisation, and the
rest are trained on. Errors are in the unit of the files.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from scipy.spatial.transform import Rotation

from densecorr.core import InputError, Mesh, Model, Settings, Solver, train
from densecorr.core.arrays import Floats, length
from densecorr.core.features.fields import NAMES
from densecorr.core.formats.landmarks import read_landmarks
from densecorr.core.geometry.sampling import Locator, SurfacePoints, vertex_colours
from densecorr.core.geometry.similarity import Similarity, procrustes
from densecorr.core.geometry.surface import weld
from densecorr.core.model.components import Components
from densecorr.core.model.model import Statistics, Tuning
from densecorr.core.model.template import Template
from densecorr.core.warp.matching import Matcher
from densecorr.core.warp.setup import Setup
from densecorr.core.warp.stages import FINE
from densecorr.densecorr_addon.files.inputs import find_files
from densecorr.densecorr_addon.files.read import read_mesh

HELD_OUT = 3
EVIDENCE_FACTORS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)
KERNELS_ONLY = Settings(detail=0, keep_placement=True)


@dataclass(frozen=True)
class Case:
    target: Mesh
    truth: Floats  # (n, 3) in the target's coordinates
    to_file_unit: float


def case(member: Mesh, mean: Mesh, rng: np.random.Generator) -> Case:
    """The member, a few degrees off the mean's pose, as a subdivided soup of triangles."""
    onto, centre = procrustes(member.vertices, mean.vertices), mean.vertices.mean(axis=0)
    turn = Rotation.from_rotvec(np.radians(3) * rng.normal(size=3)).as_matrix()
    truth = Similarity(turn, 1, centre - turn @ centre)(onto(member.vertices))
    colours = vertex_colours(member)
    corners = (truth if colours is None else np.c_[truth, colours])[member.triangles]
    points = np.concatenate([corners, (corners + np.roll(corners, -1, axis=1)) / 2], axis=1)
    soup = points[:, [0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5]].reshape(-1, points.shape[2])
    faces = np.arange(len(soup)).reshape(-1, 3)
    target = Mesh.from_faces(soup[:, :3], faces, colours=None if colours is None else soup[:, 3:])
    return Case(target, truth, 1 / onto.scale)


def errors(solver: Solver, cases: list[Case], markers: SurfacePoints | None) -> Floats:
    """The mean uniform error, marker error and distance from the true surface."""
    surface, rows = weld(solver.reference), []
    for each in cases:
        found, truth = solver.fit(each.target).vertices[surface.source], each.truth[surface.source]
        true_surface = surface.moved_to(truth)
        off = length(found - Locator(true_surface).closest(found).interpolation(true_surface) @ truth)
        uniform, distance = (
            np.average(e, weights=surface.vertex_areas) for e in (length(found - truth), off)
        )
        at_markers = (
            np.nan if markers is None else length(markers.interpolation(surface) @ (found - truth)).mean()
        )
        rows.append(each.to_file_unit * np.array([uniform, at_markers, distance]))
    return np.mean(rows, axis=0)


def everywhere(stage: Statistics, *, equal: bool) -> Statistics:
    """One pair of matrices for all places: their means, or each feature's variance over space."""
    matching, random = stage.matching.mean(axis=0), stage.random.mean(axis=0)
    if equal:
        matching = np.diag(random.diagonal())
    shape = stage.matching.shape
    return replace(stage, matching=np.broadcast_to(matching, shape), random=np.broadcast_to(random, shape))


def rows(model: Model) -> Iterator[tuple[str, Model]]:
    """The paper's settings: no shape components, and every feature trusted as it was learned."""
    tuning = Tuning(trust=(1.0,) * len(NAMES), eigenvectors=1)
    plain = replace(model, shape=Components.none(len(model.mesh.vertices)), tuning=tuning)
    equal, same = (
        tuple(everywhere(stage, equal=flag) for stage in model.statistics) for flag in (True, False)
    )
    yield (
        "(a) all weights equal",
        replace(plain, statistics=equal, tuning=replace(tuning, eigenvectors=len(NAMES))),
    )
    yield "(b) learned, the same everywhere", replace(plain, statistics=same)
    for letter, count in zip("cdef", (1, 2, 4, 6), strict=True):
        label = f"({letter}) {count} eigenvector{'s' * (count > 1)}"
        yield label, replace(plain, tuning=replace(tuning, eigenvectors=count))
    without = tuple(float(name.startswith(("distance", "normal"))) for name in NAMES)
    yield "(g) 1 eigenvector, no balls or colour", replace(plain, tuning=replace(tuning, trust=without))


def regularised(model: Model, held_out: list[Case]) -> Solver:
    """With the weight of the features against smoothness that does best on the held-out meshes."""

    def solver(factor: float) -> Solver:
        evidence = tuple(factor * value for value in model.tuning.evidence)
        return Solver(replace(model, tuning=replace(model.tuning, evidence=evidence)), None, KERNELS_ONLY)

    return min(map(solver, EVIDENCE_FACTORS), key=lambda each: errors(each, held_out, None)[0])


def contributions(model: Model) -> Floats:
    """(q, F) each feature's share in the first eigenvector, at the finest scale."""
    template = Template(model.mesh)
    matcher = Matcher(Setup(model, template), FINE.sampling)
    spreads = np.sqrt(model.statistics[-1].random.mean(axis=0).diagonal())
    shares = np.abs(matcher.weights(template.fields.present, model.tuning)[:, :, 0]) * spreads
    return shares / shares.sum(axis=1, keepdims=True)


def line(label: str, *cells: float | str) -> None:
    print(
        "|", " | ".join([label, *(c if isinstance(c, str) else f"{c:.3f}" for c in cells)]), "|", flush=True
    )


def run(folder: Path, tests: int, marker_file: Path | None) -> None:
    paths, rng = find_files([folder], "mesh"), np.random.default_rng(0)
    markers = None
    if marker_file and paths:
        first = read_mesh(paths[0])
        points = read_landmarks(marker_file, first).points
        markers = Locator(weld(first)).closest(points[np.isfinite(points).all(axis=1)])
    model = train(map(read_mesh, paths[: -tests - HELD_OUT]))
    cases = [case(read_mesh(path), model.mesh, rng) for path in paths[-tests - HELD_OUT :]]
    held_out, tested = cases[:HELD_OUT], cases[HELD_OUT:]

    line("", "Uniform", "Markers", "Surface")
    line(*["---"] * 4)
    for label, variant in (variants := dict(rows(model))).items():
        line(label, *errors(regularised(variant, held_out), tested, markers))
    with suppress(InputError):  # not every class fits a cylinder
        line("Optical flow", *errors(Solver(model, None, Settings(method="flow")), tested, markers))
    line("Default", *errors(Solver(model), tested, markers))

    print()
    shares = contributions(variants["(c) 1 eigenvector"])
    line("", *NAMES)
    line(*["---"] * (len(NAMES) + 1))
    line("Mean", *shares.mean(axis=0))
    line("Most", *shares.max(axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tests", type=int, default=10, help="meshes to test on (default: %(default)s)")
    parser.add_argument("--markers", type=Path, help="a landmark file for the first mesh by name")
    options = parser.parse_args()
    if options.tests < 1:
        parser.error("--tests must be at least 1")
    try:
        run(options.folder, options.tests, options.markers)
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
