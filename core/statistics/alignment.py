"""From shapes as they were given to their deviations from the Procrustes mean."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..errors import InputError, listed
from ..geometry.superimposition import Scaling, centred, centroid_size, superimpose
from ..training.collection import FEWEST, MOST

MOST_IN_DOUBLE = 50_000_000  # coordinates; more are held in single precision, to halve the memory
ALIKE = 1e-5  # Procrustes distance, below which shapes differ only by rounding


def aligned_shapes(
    shapes: Sequence[Floats] | Floats, names: Sequence[str], scaling: Scaling
) -> tuple[Floats, Floats, Floats]:
    """The mean, the goal of the alignment, and the deviations: centred, in the average pose and size."""
    check_count(len(shapes))
    form = np.shape(shapes[0])
    aligned = np.empty((len(shapes), *form), "d" if len(shapes) * np.prod(form) <= MOST_IN_DOUBLE else "f")
    for index, shape in enumerate(shapes):
        aligned[index] = centred(checked(shape, names[index] if len(names) else f"Shape {index + 1}", form))
    sizes = np.array([centroid_size(shape) for shape in aligned])
    turn, mean = superimpose(aligned, scaling)
    placing = turn.T * (1 if scaling == "none" else sizes.mean() / sizes[0])
    for shape in aligned:
        shape[:] = (shape - mean) @ placing
    if max(map(np.linalg.norm, aligned)) < ALIKE * sizes.mean():
        raise InputError("All members have the same shape, so there is no variation to analyse")
    mean = mean @ placing
    return mean, mean * (sizes.mean() / centroid_size(mean)), aligned


def check_count(members: int) -> None:
    if not FEWEST <= members <= MOST:
        raise InputError(f"The analysis needs {FEWEST} to {MOST:,} shapes; there are {members:,}")


def checked(shape: Floats, name: str, form: tuple[int, ...]) -> Floats:
    points = np.asarray(shape, float)
    if points.ndim != 2 or points.shape[1] not in (2, 3) or len(points) < 3:
        raise InputError(f"{name}: a shape needs at least 3 points, in 2D or 3D")
    if points.shape != form:
        raise InputError(
            f"{name}: {len(points):,} points in {points.shape[1]}D, not {form[0]:,} in {form[1]}D"
        )
    if not np.isfinite(points).all():
        missing = np.flatnonzero(~np.isfinite(points).all(axis=1)) + 1
        raise InputError(f"{name}: points are missing ({listed(list(map(str, missing)))})")
    if (points == points[0]).all():
        raise InputError(f"{name}: all its points lie in one place")
    return points
