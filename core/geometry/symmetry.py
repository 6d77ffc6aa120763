"""The plane across which a mesh is most nearly its own mirror image, whatever its pose."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, dot, length, unit
from ..errors import InputError
from ..progress import Progress, silent
from .cloud import kd_tree, plane_normals, sphere_directions
from .mesh import Mesh
from .sampling import random_points

SAMPLES = 6000
MAX_TRIANGLES = 200_000
# For each round: how many planes go on, points mirrored, steps, and the gap beyond which a point is ignored.
# Lengths are in mean distances from the centre.
ROUNDS = ((90, 80, 5, 0.3), (16, 300, 6, 0.1), (4, 2000, 6, 0.04))


@dataclass(frozen=True, eq=False)
class Symmetry:
    """A mirror plane."""

    normal: Floats  # (3,) of the plane
    offset: float  # the plane's distance from the origin, along the normal

    def heights(self, points: Floats) -> Floats:
        return points @ self.normal - self.offset

    def mirrored(self, points: Floats) -> Floats:
        return points - 2 * self.heights(points)[..., None] * self.normal


def find_symmetry(mesh: Mesh, progress: Progress = silent) -> Symmetry:
    """Planes of all directions are fitted side by side, by closest points, and the best is kept."""
    points = _samples(mesh)
    centre = np.median(points, axis=0)
    size = float(np.median(length(points - centre)))
    if not size > 0:
        raise InputError(f"{mesh.name}: has no extent, and so no plane of symmetry")
    surface = _Sampled((points - centre) / size)
    normals = sphere_directions(2 * ROUNDS[0][0])
    normals = normals[np.argsort(normals[:, 2])]  # the first half of them serves for all
    offsets = np.zeros(len(normals))
    for done, (planes, count, steps, reach) in enumerate(ROUNDS):
        progress("Finding the symmetry", done / len(ROUNDS))
        normals, offsets = normals[:planes], offsets[:planes]
        for _ in range(steps):
            normals, offsets, agreement = surface.step(normals, offsets, count, reach)
        order = np.argsort(-agreement)
        normals, offsets = normals[order], offsets[order]
    return Symmetry(normals[0], float(size * offsets[0] + normals[0] @ centre))


class _Sampled:
    def __init__(self, points: Floats) -> None:
        self.points, self.tree = points, kd_tree(points)
        gaps, near = self.tree.query(points, range(1, min(9, len(points) + 1)))
        self.normals = plane_normals(points[near])
        self.spacing = float(np.median(gaps[:, -1]))

    def step(
        self, normals: Floats, offsets: Floats, count: int, reach: float
    ) -> tuple[Floats, Floats, Floats]:
        """One Gauss-Newton step for each of the (h,) planes, and how well they agreed before it."""
        points, own = self.points[:count], self.normals[:count]
        heights = (normals @ points.T - offsets[:, None])[..., None]
        images = points - 2 * heights * normals[:, None]
        gaps, near = self.tree.query(images, distance_upper_bound=reach + self.spacing)
        near = np.minimum(near, len(self.points) - 1)
        facing = self.normals[near]
        misses = dot(images - self.points[near], facing)
        along = dot(facing, normals[:, None])[..., None]
        alike = dot(own, facing - 2 * along * normals[:, None]) ** 2
        weights = np.isfinite(gaps) * alike * np.maximum(1 - (misses / reach) ** 2, 0) ** 2
        turning = along * points + heights * facing
        turning -= dot(turning, normals[:, None])[..., None] * normals[:, None]
        slopes = 2 * np.concatenate([-turning, along], axis=-1)
        weighted = (slopes * weights[..., None]).transpose(0, 2, 1)
        change = np.linalg.solve(weighted @ slopes + 1e-3 * np.eye(4), -weighted @ misses[..., None])[..., 0]
        return unit(normals + change[:, :3]), offsets + change[:, 3], weights.mean(axis=1)


def _samples(mesh: Mesh) -> Floats:
    """Points in random order and spread by area, so that dense regions count no more than others."""
    rng = np.random.default_rng(0)
    triangles = mesh.triangles
    if len(triangles) > MAX_TRIANGLES:
        triangles = triangles[rng.integers(len(triangles), size=MAX_TRIANGLES)]
    points = random_points(mesh.vertices, triangles, SAMPLES, rng)
    if len(points):
        return points
    points = mesh.vertices[np.isfinite(mesh.vertices).all(axis=1)]
    if not len(points):
        raise InputError(f"{mesh.name}: has no vertices")
    return points[rng.choice(len(points), min(SAMPLES, len(points)), replace=False)]
