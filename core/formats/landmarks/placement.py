"""How far points lie from a mesh, and what would put them on it, such as a change between LPS and RAS."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...arrays import Floats, length
from ...errors import InputError
from ...geometry.cloud import kd_tree
from ...geometry.landmarks import Landmarks
from ...geometry.mesh import Mesh
from ...geometry.sampling import random_points

FAR = 0.03  # of the mesh's diagonal
_TOUCHING = 0.005  # about what the spacing of the samples can resolve
_SAMPLES = 60_000
OTHER_SPACE = np.array([-1.0, -1.0, 1.0])  # the factors between LPS and RAS

_AXIS_CHANGES = {
    "": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "negating x and y (LPS and RAS)": ((-1, 0, 0), (0, -1, 0), (0, 0, 1)),
    "turning Y-up into Z-up (x, -z, y)": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "turning Z-up into Y-up (x, z, -y)": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "swapping y and z": ((1, 0, 0), (0, 0, 1), (0, 1, 0)),
    "swapping x and y": ((0, 1, 0), (1, 0, 0), (0, 0, 1)),
    "negating x": ((-1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "negating y": ((1, 0, 0), (0, -1, 0), (0, 0, 1)),
    "negating z": ((1, 0, 0), (0, 1, 0), (0, 0, -1)),
}
_UNIT_CHANGES = (
    ("m", "mm", 1000.0),
    ("m", "cm", 100.0),
    ("cm", "mm", 10.0),
    ("inches", "mm", 25.4),
    ("inches", "cm", 2.54),
    ("m", "inches", 1 / 0.0254),
)


class Placement:
    """Distances to one mesh, as shares of its diagonal."""

    def __init__(self, mesh: Mesh) -> None:
        vertices = mesh.vertices[np.isfinite(mesh.vertices).all(axis=1)]
        if not len(vertices):
            raise InputError(f"{mesh.name}: has no vertices to place landmarks on")
        rng = np.random.default_rng(0)
        if len(vertices) > _SAMPLES:
            vertices = vertices[rng.integers(len(vertices), size=_SAMPLES)]
        # Vertices alone would miss the middle of a large face.
        samples = np.concatenate([vertices, random_points(mesh.vertices, mesh.triangles, _SAMPLES, rng)])
        low, high = np.percentile(samples, [0.5, 99.5], axis=0)  # stray debris does not count
        self.diagonal = max(float(length(high - low)), 1e-30)
        self._tree = kd_tree(samples)

    def gaps(self, points: Floats) -> Floats:
        """(k,) distances, NaN for a missing point."""
        placed = np.isfinite(points).all(axis=1)
        gaps = np.full(len(points), np.nan)
        gaps[placed] = self._tree.query(points[placed])[0] / self.diagonal
        return gaps

    def clearly_better(self, changed: Floats, given: Floats) -> bool:
        """Whether `changed` lies on the mesh and `given` does not."""
        return self._typical_gap(changed) < min(FAR / 2, (self._typical_gap(given) - _TOUCHING) / 3)

    def remedy(self, points: Floats) -> str | None:
        """In words, the change of axes or unit that puts the points on the mesh, if they need one."""
        points = points[np.isfinite(points).all(axis=1)][:200]
        if self._typical_gap(points) <= _TOUCHING:
            return None
        best, remedy = points, None
        for words, changed in _changes(points):
            # Points shrunk to a dot would fit any surface that passes through the origin.
            shrunk = length(np.ptp(changed, axis=0)) < FAR * self.diagonal
            # On a symmetric mesh a mirror fits as well as the likelier change listed before it.
            gains = self._typical_gap(changed) < self._typical_gap(best) - _TOUCHING / 2
            if not shrunk and gains and self.clearly_better(changed, points):
                best, remedy = changed, words
        return remedy

    def _typical_gap(self, points: Floats) -> float:
        gaps = self.gaps(points)
        gaps = gaps[~np.isnan(gaps)]
        return float(np.quantile(gaps, 0.75, method="lower")) if len(gaps) else 0.0


def _changes(points: Floats) -> Iterator[tuple[str, Floats]]:
    scales = {"": 1.0}
    for large, small, factor in _UNIT_CHANGES:
        scales[f"multiplying by {factor:.4g} ({large} to {small})"] = factor
        scales[f"dividing by {factor:.4g} ({small} to {large})"] = 1 / factor
    for axis_words, matrix in _AXIS_CHANGES.items():
        for unit_words, scale in scales.items():
            yield " and ".join(filter(None, (axis_words, unit_words))), scale * points @ np.array(matrix).T


def in_space_of(mesh: Mesh | None, landmarks: Landmarks, space: str) -> Landmarks:
    """Points given in `space`, in the one that the mesh's file states.

    If it states none, that is LPS, as Slicer takes it, unless the points clearly meet the mesh only in RAS.
    """
    other = replace(landmarks, points=landmarks.points * OTHER_SPACE)
    lps, ras = (landmarks, other) if space == "lps" else (other, landmarks)
    if mesh is not None and mesh.space:
        return ras if mesh.space == "ras" else lps
    return ras if mesh is not None and Placement(mesh).clearly_better(ras.points, lps.points) else lps
