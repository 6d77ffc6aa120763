"""PLY meshes. Blender's importer rounds them, turns NaN into 0, and ends the process on a damaged file."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from ..errors import InputError
from ..geometry.mesh import MAX_VERTICES, Mesh
from .ply_elements import Column, Element, read_body, read_header

_RGB = ("red", "green", "blue")


def read_ply(path: Path) -> Mesh:
    with path.open("rb") as file:
        order, elements = read_header(file)
        vertex = elements.get("vertex", Element(0))
        numbers = {name: types[0] for name, types in vertex.properties.items() if len(types) == 1}
        if not set("xyz") <= numbers.keys():
            raise InputError("the file has no vertices with x, y and z")
        if not 0 < vertex.count <= MAX_VERTICES:
            raise InputError(
                f"the file has {vertex.count:,} vertices, where 1 to {MAX_VERTICES:,} can be read"
            )
        columns = read_body(file, order, elements)

    def table(*names: str) -> Floats:
        return np.stack([columns["vertex"][name].values.reshape(-1) for name in names], axis=1, dtype=float)

    sizes, corners = _polygons(columns, vertex.count)
    colours = uvs = None
    if set(_RGB) <= numbers.keys():
        white = [1 if numbers[name].kind == "f" else np.iinfo(numbers[name]).max for name in _RGB]
        colours = np.nan_to_num(table(*_RGB) / white, copy=False).clip(0, 1)
    if set("st") <= numbers.keys() and len(corners):
        uvs = table(*"st")[corners]
    return Mesh(table(*"xyz"), sizes, corners, uvs, colours)


def _polygons(columns: dict[str, dict[str, Column]], count: int) -> tuple[Ints, Ints]:
    """Their sizes and corners. Those with fewer than three corners are left out."""
    if "face" in columns:
        sizes, corners = _index_lists(columns["face"])
        if not (kept := sizes >= 3).all():
            sizes, corners = sizes[kept], corners.reshape(-1)[np.repeat(kept, sizes)]
    elif "tristrips" in columns:
        corners = _unrolled(_index_lists(columns["tristrips"]))
        sizes = np.full(len(corners), 3)
    else:
        sizes = corners = np.zeros(0, np.int32)
    if corners.size and not 0 <= corners.min() <= corners.max() < count:
        raise InputError("a polygon names a vertex that does not exist")
    whole = corners.astype(np.int32)
    if corners.dtype.kind == "f" and (whole != corners).any():
        raise InputError("a polygon's vertex is not a whole number")
    return sizes.astype(np.int32), whole.reshape(-1)


def _index_lists(columns: dict[str, Column]) -> Column:
    for name in ("vertex_indices", "vertex_index"):
        if name in columns:
            return columns[name]
    raise InputError("the faces have no list named vertex_indices")


def _unrolled(strips: Column) -> NDArray[Any]:
    """(t, 3) the triangles of strips, which end with their row or at -1."""
    run = np.insert(strips.values.reshape(-1).astype(float), np.cumsum(strips.lengths), -1)
    places = np.arange(len(run))
    turned = (places - np.maximum.accumulate(np.where(run == -1, places, -1)))[:-2] % 2 == 0
    triangles = np.c_[run[:-2], run[1:-1], run[2:]]
    triangles[turned] = triangles[turned][:, [1, 0, 2]]
    return triangles[((triangles != -1) & (triangles != np.roll(triangles, 1, axis=1))).all(axis=1)]
