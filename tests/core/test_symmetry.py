from dataclasses import replace

import numpy as np
import pytest
import shapes

from densecorr.core import InputError, Mesh
from densecorr.core.geometry.symmetry import find_symmetry


def two_sided():
    """A knobbly shape whose only plane of symmetry is y = 0."""
    ball = shapes.sphere()
    side = np.where(ball.vertices[:, 1:2] < 0, [1, -1, 1], 1)
    directions = ball.vertices * side
    radii = np.linalg.norm(shapes.surface_of(0, directions), axis=1, keepdims=True)
    return replace(ball, vertices=radii * ball.vertices)


DAMAGE = {
    "whole": lambda mesh: mesh,
    "cloud": lambda mesh: Mesh(mesh.vertices),
    "one side cut short": lambda mesh: shapes.cropped(mesh, mesh.vertices[:, 1] < 0.6),
    "debris": lambda mesh: shapes.joined(mesh, shapes.ball((3, 4, 1), 0.3)),
}


@pytest.mark.parametrize(("seed", "damage"), list(enumerate(DAMAGE)))
def test_the_plane_is_found_in_any_pose_and_unit(seed, damage):
    pose, points = shapes.any_pose(seed, scale=10.0**seed), two_sided().vertices
    found = find_symmetry(shapes.moved(DAMAGE[damage](two_sided()), pose))
    assert shapes.error(pose.inverse()(found.mirrored(pose(points))), points * [1, -1, 1]) < 0.02


@pytest.mark.parametrize("vertices", [np.zeros((0, 3)), np.ones((5, 3)), np.full((3, 3), np.nan)])
def test_a_mesh_without_extent_is_refused(vertices):
    with pytest.raises(InputError, match="has no"):
        find_symmetry(Mesh(vertices))
