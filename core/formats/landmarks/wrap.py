"""Wrap's points, each a triangle's number and two barycentric weights."""

from collections.abc import Sequence

import numpy as np

from ...errors import InputError
from ...geometry.landmarks import Landmarks
from ...geometry.mesh import Mesh
from .coordinates import gather, json_row, missing

_ROUNDING = 1e-3


def parse_wrap(entries: Sequence[object], names: Sequence[str], mesh: Mesh | None) -> Landmarks:
    rows = [
        missing(f"point {number}") if entry is None else json_row(f"point {number}", entry)
        for number, entry in enumerate(entries, 1)
    ]
    stored = gather(rows, names)
    points = np.full_like(stored.points, np.nan)
    for index in np.flatnonzero(~np.isnan(stored.points[:, 0])):
        triangle, u, v = stored.points[index]
        weights = np.array([u, v, 1 - u - v])
        if triangle < 0 or triangle % 1 or weights.min() < -_ROUNDING:
            raise InputError(f"{rows[index].place}: is not Wrap's [triangle, u, v]; save plain x,y,z as CSV")
        if mesh is None:
            raise InputError("Wrap's points lie on triangles, so they cannot be read without their mesh")
        if triangle >= len(mesh.triangles):
            raise InputError(
                f"{rows[index].place}: lies on triangle {triangle:.0f}, but {mesh.name} has only "
                f"{len(mesh.triangles)}; the points were placed on another mesh"
            )
        corners = mesh.vertices[mesh.triangles[int(triangle)]]
        if np.isfinite(corners).all():
            points[index] = weights @ corners
    return Landmarks(points, stored.names)
