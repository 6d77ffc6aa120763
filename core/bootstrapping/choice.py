"""Choosing one of the scans as the reference."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..arrays import sum_by
from ..errors import InputError
from ..geometry.cloud import Cloud
from ..geometry.mesh import Mesh
from ..geometry.sampling import vertex_colours
from ..geometry.surface import weld
from ..jobs import Subject
from ..progress import Progress
from ..threads import in_threads
from ..warp.fit import Fit
from ..warp.scan import Scan, solid
from ..warp.solver import Solver

CANDIDATES = 6
MOST_VERTICES = 60_000  # a denser scan is thinned to about this many
WORTH = {"good": 1.0, "check": 0.5, "failed": 0.0}


def choose_reference(scans: Sequence[Subject], progress: Progress) -> Subject:
    """Of a few scans, the one that fits the others best and covers the most of them."""
    candidates, faults = [], []
    for index in np.random.default_rng(0).permutation(len(scans)).tolist():
        try:
            subject = scans[index]
            candidates.append(replace(subject, mesh=_cleaned(subject), exclude=None))
        except InputError as error:
            faults.append(str(error))
        if len(candidates) == CANDIDATES:
            break
    if not candidates:
        raise InputError(f"None of the scans can be the reference; give one. {faults[0]}")

    def merit(candidate: Subject) -> float:
        total = 0.0
        with suppress(InputError):
            solver = Solver(reference=candidate.mesh)
            for scan in (Scan(other.mesh) for other in candidates if other is not candidate):
                total += _worth(solver.fit(scan), scan)
        return total

    merits: list[float] = []
    for found in in_threads(merit, candidates):
        merits.append(found)
        progress("Choosing a reference", len(merits) / len(candidates))
    return candidates[int(np.argmax(merits))]


def _worth(fit: Fit, scan: Scan) -> float:
    surface = fit.warp.rbf.surface
    scale = fit.warp.pose.scale * scan.to_unit.scale
    covered = surface.vertex_areas @ ~fit.unseen[surface.source] * scale**2
    return WORTH[fit.verdict.grade] * min(float(covered) / np.pi, 1)


def _cleaned(subject: Subject) -> Mesh:
    """Welded, facing outward, without debris or what is excluded, and of a moderate size."""
    mesh = subject.mesh
    if not len(mesh.face_sizes):
        raise InputError(f"{mesh.name} is a point cloud")
    surface = weld(mesh, None if subject.exclude is None else subject.exclude < 0.5)
    colours = vertex_colours(mesh)
    rows = surface.vertices if colours is None else np.c_[surface.vertices, colours[surface.source]]
    triangles = surface.triangles[solid(surface)[surface.triangles[:, 0]]]
    if len(rows) > 2 * MOST_VERTICES:
        spacing = surface.diameter * np.sqrt(1.5 * np.pi / MOST_VERTICES)
        cells = Cloud(surface.vertices, surface.normals, surface.vertex_areas, rows).cells(spacing)
        rows, triangles = sum_by(cells, rows, cells.max() + 1) / np.bincount(cells)[:, None], cells[triangles]
        triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    used, corners = np.unique(triangles.ravel(), return_inverse=True)
    tone = None if colours is None else rows[used, 3:]
    return Mesh.from_faces(rows[used, :3], corners.reshape(-1, 3), colours=tone, name=mesh.name)
