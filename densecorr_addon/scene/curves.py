"""The control points of curves and of hair, as arrays."""

from typing import Any

import numpy as np

from ...core.arrays import Floats
from . import bulk


def control_points(obj: Any) -> Floats:  # noqa: ANN401
    """(n, 3) with any handles. Other objects have none, nor have curves that are flat or have shape keys."""
    return np.concatenate([np.zeros((0, 3)), *(bulk.get(*column)[:, :3] for column in _columns(obj))])


def set_control_points(obj: Any, points: Floats) -> None:  # noqa: ANN401
    start = 0
    for items, name, width in _columns(obj):
        values = bulk.get(items, name, width)
        values[:, :3], start = points[start : start + len(values)], start + len(values)
        bulk.put(items, name, values)
    obj.data.update_tag()


def _columns(obj: Any) -> list[tuple[Any, str, int]]:  # noqa: ANN401
    """Each collection that holds points, the name of their property, and its width."""
    data, handles = obj.data, ("handle_left", "handle_right")
    if obj.type == "CURVES":
        return [
            (data.attributes[n].data, "vector", 3) for n in ("position", *handles) if n in data.attributes
        ]
    if obj.type != "CURVE" or data.dimensions != "3D" or data.shape_keys:
        return []
    beziers = [(spline.bezier_points, name, 3) for spline in data.splines for name in ("co", *handles)]
    return [*beziers, *((spline.points, "co", 4) for spline in data.splines)]
