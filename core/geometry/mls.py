"""Values given at a cloud's points, continued into the space around it by moving least squares."""

from dataclasses import dataclass, fields

import numpy as np

from ..arrays import Floats, batches, dot, unit
from ..threads import in_threads, limit
from .cloud import Cloud

NEIGHBOURS = 8
LEAST_AREA = 1e-12  # in squared spacings
SHARED, BATCH = 2000, 25_000  # points: enough to be worth two threads, and the most that one takes at once


@dataclass(frozen=True, eq=False)
class MLSValues:
    """What a cloud looks like from each of q points."""

    distance: Floats  # (q,) signed, positive outside
    normal: Floats  # (q, 3) the gradient of the distance
    values: Floats  # (q, 3 + c) the normal, then the cloud's values
    gradients: Floats  # (q, 3, 3 + c) of those values
    support: Floats  # (q,) 1 over the surface, fading to 0 past a boundary or where all sides face away
    nearest: Floats  # (q,) the distance to the nearest of the cloud's points


class MLSSurface:
    """The smooth surface through a cloud whose points lie about `spacing` apart."""

    def __init__(self, cloud: Cloud, spacing: float) -> None:
        self.cloud, self.spacing, self._tree = cloud, spacing, cloud.tree
        self._columns = np.c_[cloud.points, cloud.normals, cloud.values].astype(np.float32)
        # In single precision, the weights among points with next to no area would all round to 0.
        self._areas = np.maximum(cloud.areas, LEAST_AREA * spacing**2).astype(np.float32)

    def read(self, points: Floats, facing: Floats | None = None) -> MLSValues:
        """With `facing`, (q, 3) normals, only the side of a thin sheet that faces the same way counts."""
        if len(points) < SHARED:
            return self._read(points, facing)
        pieces = batches(len(points), min(BATCH, len(points) // 2 + 1))
        queries = ((points[some], None if facing is None else facing[some]) for some in pieces)
        found = list(in_threads(lambda query: self._read(*query), queries))
        return MLSValues(*(np.concatenate([getattr(one, f.name) for one in found]) for f in fields(found[0])))

    def _read(self, points: Floats, facing: Floats | None) -> MLSValues:
        count = min(NEIGHBOURS + 1, len(self.cloud))
        gaps, near = self._tree.query(points, count)
        squares = (gaps * gaps).astype(np.float32)
        near = near[:, :-1]
        # The kernel vanishes at the first neighbour left out, so the field has no jumps.
        weights = (squares[:, -1:] - squares[:, :-1]) / np.float32(self.spacing**2) + np.float32(1e-4)
        weights = weights * weights * self._areas[near]
        weights /= weights.sum(axis=1, keepdims=True)
        rows = self._columns.take(near, axis=0)
        agreeing = np.ones(len(points), np.float32)
        if facing is not None:
            alike = (rows[:, :, 3:6] @ facing.astype(np.float32)[:, :, None])[:, :, 0]
            weights *= np.clip(2 * alike, 1e-4, 1)
            agreeing = weights.sum(axis=1)
            weights /= agreeing[:, None]
        mean = (weights[:, None, :] @ rows)[:, 0]
        rows -= mean[:, None, :]
        moments = (rows[:, :, :3] * weights[:, :, None]).transpose(0, 2, 1) @ rows
        across = unit(mean[:, 3:6])
        gradients = tangent_inverse(moments[:, :, :3], across, 0.02 * self.spacing**2) @ moments[:, :, 3:]
        offset = points.astype(np.float32) - mean[:, :3]
        height = dot(offset, across)
        aside = np.sqrt(np.maximum(dot(offset, offset) - height * height, 0))
        # Beyond a boundary there is nothing to extrapolate from.
        step = offset * (self.spacing / np.maximum(aside, self.spacing))[:, None]
        values = mean[:, 3:] + (step[:, None, :] @ gradients)[:, 0]
        normal = values[:, :3] = unit(values[:, :3])
        # Taken along the mean of a neighbour's normal and the one here, the distance is exact on spheres.
        bend = moments[:, 0, 3] + moments[:, 1, 4] + moments[:, 2, 5]
        distance = (dot(offset, normal + mean[:, 3:6]) - bend) / 2
        beyond = aside / (self.spacing + 0.3 * np.abs(height))
        support = np.clip(2.5 - 2.5 * beyond, 0, 1) * np.minimum(4 * agreeing, 1)
        return MLSValues(distance, normal, values, gradients, support, gaps[:, 0])

    def rough_distance(self, points: Floats) -> tuple[Floats, Floats]:
        """Signed distance and normal from the nearest point's tangent plane alone, which is cheaper."""
        nearest = self._tree.query(points, eps=0.1, workers=limit())[1]
        rows = self._columns.take(nearest, axis=0)
        return dot(points - rows[..., :3], rows[..., 3:6]), rows[..., 3:6]


def tangent_inverse(spread: Floats, normal: Floats, ridge: float) -> Floats:
    """(q, 3, 3) inverses of the spreads within the tangent planes, and zero across them."""
    # Along the first axis, each entry of the matrices is one contiguous array.
    x, y, z = np.ascontiguousarray(normal.T)
    entries = np.ascontiguousarray(spread.transpose(1, 2, 0))
    sign = np.where(z < 0, np.float32(-1), np.float32(1))
    fold = -1 / (sign + z)
    shear = x * y * fold
    u = np.array([1 + sign * x * x * fold, sign * shear, -sign * x])
    v = np.array([shear, sign + y * y * fold, -y])
    along_u, along_v = (entries * u).sum(axis=1), (entries * v).sum(axis=1)
    uu, vv = (along_u * u).sum(axis=0) + ridge, (along_v * v).sum(axis=0) + ridge
    uv = (along_u * v).sum(axis=0)
    scale = 1 / np.maximum(uu * vv - uv * uv, ridge**2)
    inverse = u[:, None] * (scale * (vv * u - uv * v)) + v[:, None] * (scale * (uu * v - uv * u))
    return np.ascontiguousarray(inverse.transpose(2, 0, 1))
