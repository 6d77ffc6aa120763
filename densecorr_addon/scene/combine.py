"""Objects' meshes put in their places and joined into one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...core.geometry.mesh import Mesh, Texture


def moved(points: Floats, matrix: Floats) -> Floats:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def transformed(mesh: Mesh, matrix: Floats) -> Mesh:
    """The mesh under a 4 x 4 matrix. One that mirrors also turns the polygons, which keeps outside out."""
    if np.array_equal(matrix, np.eye(4)):
        return mesh
    mesh = replace(mesh, vertices=moved(mesh.vertices, matrix))
    if np.linalg.det(matrix) >= 0:
        return mesh
    first = np.repeat(np.cumsum(mesh.face_sizes) - mesh.face_sizes, mesh.face_sizes)
    order = first + (first - np.arange(len(mesh.corners))) % np.repeat(mesh.face_sizes, mesh.face_sizes)
    return replace(mesh, corners=mesh.corners[order], uvs=None if mesh.uvs is None else mesh.uvs[order])


def joined(parts: Sequence[Mesh]) -> Mesh:
    """One mesh of all parts, in order. A part without colour takes the others' mean."""
    if len(parts) == 1:
        return parts[0]
    counts = [len(part.vertices) for part in parts]
    polygon_ends = np.cumsum([len(part.face_sizes) for part in parts])
    names = dict.fromkeys(name for part in parts for name in part.groups)
    groups = {name: _stacked([part.groups.get(name) for part in parts], counts, 0.0) for name in names}
    return Mesh(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate([part.face_sizes for part in parts]),
        np.concatenate([p.corners + start for p, start in zip(parts, np.cumsum([0, *counts]), strict=False)]),
        uvs=_stacked([part.uvs for part in parts], [len(part.corners) for part in parts], 0.0),
        colours=_stacked([part.colours for part in parts], counts, None),
        textures=tuple(
            Texture(shown.pixels, np.pad(shown.polygons, (end - len(shown.polygons), polygon_ends[-1] - end)))
            for part, end in zip(parts, polygon_ends, strict=True)
            for shown in part.textures
        ),
        groups={name: weights for name, weights in groups.items() if weights is not None},
    )


def _stacked(arrays: Sequence[Floats | None], counts: Sequence[int], gap: float | None) -> Floats | None:
    """The arrays end to end, with `gap` or else the mean row for those missing; None if all are."""
    present = [array for array in arrays if array is not None]
    if not present:
        return None
    filling = np.concatenate(present).mean(axis=0) if gap is None else gap
    row = present[0].shape[1:]
    pairs = zip(arrays, counts, strict=True)
    return np.concatenate([np.full((n, *row), filling) if array is None else array for array, n in pairs])
