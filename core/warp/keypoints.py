"""The tips and hollows of a surface, on which the pose search hangs its guesses."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, dot, length, unit
from ..geometry.cloud import Cloud
from ..geometry.kernels import Kernels


@dataclass(frozen=True, eq=False)
class Keypoints:
    points: Floats  # (k, 3)
    frames: Floats  # (k, 3, 3) rotations whose last column is the normal
    signs: Floats  # (k,) 1 for a tip, -1 for a hollow


def smoothed(cloud: Cloud, radius: float) -> tuple[Floats, Floats]:
    """Mean points and mean normals within `radius` of each point; the normals are short where it is rough."""
    weights = Kernels(cloud.points, cloud.normals, radius).gram
    sums = weights @ (np.c_[cloud.points, cloud.normals, np.ones(len(cloud))] * cloud.areas[:, None])
    return sums[:, :3] / sums[:, 6:], sums[:, 3:6] / sums[:, 6:]


def keypoints(cloud: Cloud, radius: float, tips: int, hollows: int) -> Keypoints:
    """The places that stand out most from their surroundings within `radius`."""
    cloud = cloud.thinned(radius / 3.5)
    middles, normals = smoothed(cloud, radius)
    height = dot(cloud.points - middles, unit(normals)) * np.sqrt(length(normals))
    chosen: list[int] = []
    for sign, count in ((1, tips), (-1, hollows)):
        left = sign * height
        for _ in range(count):
            best = int(left.argmax())
            if left[best] == -np.inf or (left[best] <= 0 and chosen):
                break
            chosen.append(best)
            left[length(cloud.points - cloud.points[best]) < 0.7 * radius] = -np.inf
    normal = unit(normals[chosen])
    tangent = unit(np.cross(normal, np.eye(3)[np.abs(normal).argmin(axis=1)]))
    frames = np.stack([tangent, np.cross(normal, tangent), normal], axis=2)
    return Keypoints(cloud.points[chosen], frames, np.where(height[chosen] < 0, -1.0, 1.0))
