"""A class of knobbly shapes whose true correspondence is known, and ways to damage them."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from densecorr.core import Mesh, Solver, train
from densecorr.core.geometry.cloud import sphere_directions
from densecorr.core.geometry.similarity import Similarity

# Direction, height and sharpness of each knob. There is no symmetry, so a mirror image is another shape.
KNOBS = np.array(
    [
        [1, 0, 0, 0.4, 40],
        [0.8, 0.5, 0.35, -0.14, 60],
        [0.8, -0.45, 0.4, 0.16, 90],
        [0.75, 0.1, -0.65, 0.18, 70],
        [0, 1, 0.1, 0.3, 50],
        [-0.2, -1, -0.3, 0.22, 60],
        [-0.7, 0.2, 0.7, -0.16, 40],
        [-0.8, 0.3, -0.5, 0.2, 50],
        [0.1, -0.2, 1, 0.15, 80],
        [0, 0.3, -1, -0.12, 70],
    ]
)
KNOBS[:, :3] /= np.linalg.norm(KNOBS[:, :3], axis=1, keepdims=True)
COARSE = 2500


@cache
def sphere(count=COARSE):
    """The unit sphere, facing outward. Spheres of different counts share no vertex."""
    points = sphere_directions(count)
    faces = ConvexHull(points).simplices
    inward = np.linalg.det(points[faces]) < 0
    return Mesh.from_faces(points, np.where(inward[:, None], faces[:, ::-1], faces))


def surface_of(seed, directions):
    """Where member `seed` has the points with these directions. Member 0 is the average one."""
    spread = np.random.default_rng(seed).normal(size=len(KNOBS) + 12) * (seed != 0)
    heights = KNOBS[:, 3] * (1 + 0.15 * spread[12:])
    radii = 1 + np.exp(KNOBS[:, 4] * (directions @ KNOBS[:, :3].T - 1)) @ heights
    points = directions * radii[:, None] * np.array([1, 0.85, 0.7]) * (1 + 0.04 * spread[:3])
    return points + 0.025 * np.sin(2.5 * directions[:, [1, 2, 0]]) @ spread[3:12].reshape(3, 3)


def paint(directions):
    return np.repeat(0.5 + 0.3 * np.tanh(3 * np.sin(9 * directions).prod(axis=1))[:, None], 3, axis=1)


def member(seed, count=COARSE, painted=False):
    """About 2 units across."""
    ball = sphere(count)
    colours = paint(ball.vertices) if painted else None
    return replace(ball, vertices=surface_of(seed, ball.vertices), colours=colours, name=f"member{seed}")


def scan(seed, painted=False):
    return member(seed, 6000, painted)


def truth(seed):
    return surface_of(seed, sphere().vertices)


def error(found, expected):
    return np.linalg.norm(found - expected, axis=1).mean()


def any_pose(seed, scale=1.0, offset=10.0):
    rng = np.random.default_rng(seed)
    return Similarity(Rotation.random(random_state=seed).as_matrix(), scale, offset * rng.normal(size=3))


def moved(mesh, pose):
    return replace(mesh, vertices=pose(mesh.vertices))


def with_faces(mesh, faces):
    return Mesh.from_faces(mesh.vertices, faces, colours=mesh.colours, name=mesh.name)


def cropped(mesh, keep):
    return with_faces(mesh, mesh.triangles[keep[mesh.triangles].all(axis=1)])


def joined(*meshes):
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    faces = [mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)]
    return Mesh.from_faces(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(faces))


def soup(mesh):
    return Mesh.from_faces(
        mesh.vertices[mesh.triangles.ravel()], np.arange(mesh.triangles.size).reshape(-1, 3)
    )


def ball(centre, radius, count=200):
    return moved(sphere(count), Similarity(scale=radius, shift=np.array(centre, float)))


@cache
def plain_solver():
    return Solver(reference=member(0))


@cache
def model():
    return train(member(seed, painted=True) for seed in range(100, 130))


@cache
def trained_solver():
    return Solver(model())
