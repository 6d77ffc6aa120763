"""Whole Blender collections to and from arrays, in one call."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


def get(items: Any, name: str, width: int = 1, kind: DTypeLike = np.float32) -> NDArray[Any]:  # noqa: ANN401
    """(n,) or (n, width) values of a property. It is fast only if `kind` is the type Blender stores."""
    values = np.empty(len(items) * width, kind)
    items.foreach_get(name, values)
    return values if width == 1 else values.reshape(-1, width)


def put(items: Any, name: str, values: ArrayLike, kind: DTypeLike = np.float32) -> None:  # noqa: ANN401
    items.foreach_set(name, np.asarray(values, kind).ravel())
