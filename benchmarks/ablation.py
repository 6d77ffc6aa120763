"""What each line of the solver's table gains: the error at landmarks with that one part left out.

With no arguments it generates heads from the bundled model. For real meshes, give a reference and targets,
each with a landmark file beside it. A cell is the mean error, in millimetres or else the files' unit, and
the percentage of edges that are stretched or folded. `=` means that the part changed nothing.
"""

import argparse
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from meshes import elsewhere, refined, resized

from densecorr.core import (
    InputError,
    Markers,
    Mesh,
    Model,
    Settings,
    Solver,
    head_model,
    read_landmarks,
    train,
)
from densecorr.core.arrays import Floats, length
from densecorr.core.geometry.surface import weld
from densecorr.core.warp.optimiser import Schedule
from densecorr.core.warp.scan import Scan
from densecorr.core.warp.stages import SCHEDULE
from densecorr.densecorr_addon.controls import BESIDE
from densecorr.densecorr_addon.files.inputs import find_files, marker_file
from densecorr.densecorr_addon.files.read import read_mesh

MEMBERS, VERTICES = 40, 40_000
NOSE, BROW = 30, 19  # among the 68 landmarks
SNOUT, MUZZLE = (0.04, 0.035), (0.1, 0.06)  # metres: how far each stands out, and its radius


@dataclass(frozen=True)
class Target:
    scan: Scan
    truth: Floats  # (k, 3) the landmarks; NaN where one is missing
    unit: float = 1  # from its coordinates to the table's
    markers: Markers | None = None


@dataclass(frozen=True)
class Suite:
    model: Model
    landmarks: Floats  # (k, 3) on the model's mesh
    targets: list[Target]
    settings: Settings = Settings()  # noqa: RUF009  # it is frozen

    def cell(self, schedule: Schedule) -> str:
        solver, errors, damage = Solver(self.model, None, self.settings, schedule=schedule), [], []
        for target in self.targets:
            fit = solver.fit(target.scan, target.markers)
            errors.append(target.unit * np.nanmean(length(fit.warp.move(self.landmarks) - target.truth)))
            damage.append(fit.verdict.measures["stretched"] + fit.verdict.measures["folded"])
        return f"{np.mean(errors):.2f}, {np.mean(damage):.1%}"


def generated(count: int, rng: np.random.Generator) -> dict[str, Suite]:
    heads = head_model()
    assert heads.landmarks
    rows = [int(length(heads.mesh.vertices - point).argmin()) for point in heads.landmarks.points]
    trained = train(heads.draw(rng) for _ in range(MEMBERS))
    plain, ours = Model.from_mesh(trained.mesh), trained.mesh.vertices[rows]
    strangers = [heads.draw(rng) for _ in range(count)]

    def target(head: Mesh, change: Callable[[Mesh], Mesh] = lambda mesh: mesh) -> Target:
        return Target(Scan(change(resized(head, VERTICES))), head.vertices[rows], 1000)

    def raw(head: Mesh) -> Target:
        """With hair, without shoulders, in another pose and unit."""
        scan = elsewhere(_hairy_bust(refined(head, VERTICES), head.vertices[rows], rng))
        return Target(Scan(scan), elsewhere(head).vertices[rows])

    def striped(scan: Mesh) -> Mesh:
        return replace(scan, colours=0.5 + 0.3 * np.sin(scan.vertices @ [[300] * 3, [0] * 3, [200] * 3]))

    def creatures(snout: tuple[float, float], given: Sequence[int] = ()) -> Suite:
        names, targets = tuple(map(str, given)), []
        for each in (target(_creature(head, heads.mesh, rows[NOSE], *snout)) for head in strangers):
            markers = Markers(ours[[*given]], each.truth[[*given]], names) if given else None
            targets.append(replace(each, markers=markers))
        return Suite(plain, ours, targets)

    usual = [target(head) for head in strangers]
    return {
        "Trained": Suite(trained, ours, usual),
        "Untrained": Suite(plain, ours, usual),
        "Raw": Suite(trained, ours, [raw(head) for head in strangers]),
        "Painted": Suite(trained, ours, [target(head, striped) for head in strangers]),
        "Snout": creatures(SNOUT),
        "Snout, 6 markers": creatures(SNOUT, [8, 30, 36, 45, 48, 54]),
        "Muzzle, 23 markers": creatures(MUZZLE, range(0, 68, 3)),
    }


def _hairy_bust(head: Mesh, marks: Floats, rng: np.random.Generator) -> Mesh:
    surface, points = weld(head), head.vertices
    scalp = ((points[:, 2] - marks[BROW, 2] + 0.6 * (points[:, 1] - marks[BROW, 1])) / 0.02 - 2).clip(0, 1)
    tufts = np.sin(points @ rng.normal(0, 200, (3, 12)) + rng.uniform(0, 7, 12)).sum(axis=1)
    grown = points + (scalp * (0.012 + 0.0012 * tufts))[:, None] * surface.normals[surface.of_vertex]
    above = points[:, 2] > marks[:, 2].min() - 0.03
    return Mesh.from_faces(grown, head.triangles[above[head.triangles].all(axis=1)])


def _creature(head: Mesh, mean: Mesh, nose: int, reach: float, radius: float) -> Mesh:
    """Three times as far from the mean, and with a snout."""
    points = mean.vertices + 3 * (head.vertices - mean.vertices)
    snout = np.exp(-((length(points - points[nose]) / radius) ** 2))
    return replace(head, vertices=points - np.outer(snout, [0, reach, 0]), colours=None)


def from_files(reference: Path, targets: list[Path], settings: Settings) -> Suite:
    def marked(path: Path) -> tuple[Mesh, Floats]:
        if not (beside := marker_file(BESIDE, path)):
            raise InputError(f"{path} has no landmark file beside it")
        return (mesh := read_mesh(path)), read_landmarks(beside, mesh).points

    mesh, landmarks = marked(reference)
    others = [marked(path) for path in find_files(targets, "mesh") if path != reference]
    return Suite(Model.from_mesh(mesh), landmarks, [Target(Scan(m), truth) for m, truth in others], settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", nargs="*", type=Path, help="the reference, then targets or their folder")
    parser.add_argument("--keep-placement", action="store_true", help="the files are aligned")
    parser.add_argument("--count", type=int, default=4, help="generated targets in each column")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.meshes:
        settings = Settings(keep_placement=options.keep_placement)
        suites = {options.meshes[0].stem: from_files(options.meshes[0], options.meshes[1:], settings)}
    else:
        suites = generated(options.count, np.random.default_rng(options.seed))
    whole = [suite.cell(SCHEDULE) for suite in suites.values()]
    for row in (["Left out", *suites], ["---"] * (1 + len(suites)), ["Nothing", *whole]):
        print("|", " | ".join(row), "|")
    parts: list[Any] = [*SCHEDULE.deformations, *SCHEDULE.terms, *SCHEDULE.weighers, *SCHEDULE.reviews]
    for part in parts:
        cells = (suite.cell(SCHEDULE.without(part)) for suite in suites.values())
        shown = ("=" if cell == base else cell for cell, base in zip(cells, whole, strict=True))
        print(f"| `{part.__name__}` |", " | ".join(shown), "|", flush=True)


if __name__ == "__main__":
    main()
