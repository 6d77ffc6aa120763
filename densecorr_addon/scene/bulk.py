"""Whole Blender collections to and from arrays, in one call."""

from typing import Any

import bpy
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ...core.arrays import Floats, Ints


def get(items: Any, name: str, width: int = 1, kind: DTypeLike = np.float32) -> NDArray[Any]:  # noqa: ANN401
    """(n,) or (n, width) values of a property. It is fast only if `kind` is the type Blender stores."""
    values = np.empty(len(items) * width, kind)
    items.foreach_get(name, values)
    return values if width == 1 else values.reshape(-1, width)


def put(items: Any, name: str, values: ArrayLike, kind: DTypeLike = np.float32) -> None:  # noqa: ANN401
    items.foreach_set(name, np.asarray(values, kind).ravel())


def positions(data: bpy.types.Mesh | bpy.types.PointCloud) -> Floats:
    position = data.attributes.get("position")
    return get(position.data, "vector", 3) if position else np.zeros((0, 3))


def rest_positions(data: bpy.types.Mesh | bpy.types.PointCloud) -> Floats:
    keys = getattr(data, "shape_keys", None)
    return get(keys.reference_key.points, "co", 3) if keys else positions(data)


def polygons(data: Any) -> tuple[Ints, Ints]:  # noqa: ANN401
    """Their sizes, and the vertex at each corner."""
    if not getattr(data, "polygons", ()):
        return np.zeros(0, np.int32), np.zeros(0, np.int32)
    corners = get(data.attributes[".corner_vert"].data, "value", kind=np.int32)
    return np.diff(get(data.polygons, "loop_start", kind=np.int32), append=len(corners)), corners
