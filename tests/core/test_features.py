from dataclasses import replace

import numpy as np
import pytest
from shapes import ball, cropped, paint, sphere

from densecorr.core import Mesh
from densecorr.core.features.fields import DISTANCE, NAMES, NORMAL, TONE, Fields
from densecorr.core.features.pyramid import FINEST, Pyramid
from densecorr.core.features.signed_balls import signed_balls
from densecorr.core.geometry.mls import MLSSurface
from densecorr.core.geometry.sampling import as_cloud, cloud_colours, fill
from densecorr.core.geometry.surface import weld

DIRECTIONS = sphere(300).vertices


def cloud_of(mesh):
    surface = weld(mesh)
    filling = fill(surface, 0.0125)
    return as_cloud(surface, filling, cloud_colours(mesh, surface, filling[0]))


def unit_ball(colouring=None):
    mesh = ball([0, 0, 0], 0.5, 30_000)
    return replace(mesh, colours=colouring and colouring(2 * mesh.vertices))


@pytest.fixture(scope="module")
def painted():
    return Fields(cloud_of(unit_ball(paint)))


@pytest.mark.parametrize("height", [-0.05, 0, 0.02, 0.2])
def test_signed_distance_and_its_derivatives_are_those_of_a_sphere(painted, height):
    found = painted.at(DIRECTIONS * (0.5 + height), FINEST)
    assert np.allclose(found.values[:, DISTANCE], height, atol=2e-4)
    assert np.allclose(found.values[:, NORMAL], DIRECTIONS, atol=0.02)
    assert np.allclose(found.gradients[:, :, DISTANCE], DIRECTIONS, atol=0.02)


@pytest.mark.parametrize("height", [0, 0.02])
@pytest.mark.parametrize("name", ["distance", "normal x", "colour"])
def test_gradients_agree_with_finite_differences(painted, name, height):
    column, points, step = NAMES.index(name), DIRECTIONS * (0.5 + height), 0.004 * np.eye(3)
    ahead, behind = ([painted.at(points + s * d, FINEST).values[:, column] for d in step] for s in (1, -1))
    numeric = (np.array(ahead) - behind).T / 0.008
    gap = painted.at(points, FINEST).gradients[:, :, column] - numeric
    assert np.linalg.norm(gap) < 0.15 * np.linalg.norm(numeric)


def torus(major=0.3, minor=0.12, count=240):
    around, through = np.meshgrid(*[np.arange(count) * 2 * np.pi / count] * 2, indexing="ij")
    ring = major + minor * np.cos(through)
    points = np.stack([ring * np.cos(around), ring * np.sin(around), minor * np.sin(through)], axis=-1)
    index = np.arange(count**2).reshape(count, count)
    quads = np.stack(
        [index, np.roll(index, -1, 0), np.roll(index, (-1, -1), (0, 1)), np.roll(index, -1, 1)], -1
    )
    return Mesh.from_faces(points.reshape(-1, 3), quads.reshape(-1, 4))


@pytest.mark.parametrize("radius", [0.03, 0.08])
def test_signed_balls_agree_with_brute_force_integration(radius):
    def distance(points):
        return np.hypot(np.hypot(points[..., 0], points[..., 1]) - 0.3, points[..., 2]) - 0.12

    cloud = cloud_of(torus())
    some = cloud[np.arange(0, len(cloud), 1999)]
    centres = np.r_[some.points, some.points + 0.03 * some.normals]
    cube = np.stack(np.meshgrid(*[np.linspace(-1, 1, 41)] * 3), axis=-1).reshape(-1, 3)
    inside = radius * cube[np.linalg.norm(cube, axis=1) <= 1]
    brute = distance(centres[:, None] + inside).mean(axis=1) - distance(centres)
    found = signed_balls(MLSSurface(cloud, 0.005), centres, radius)
    assert np.abs(found - brute).max() < 0.15 * brute.max() and np.corrcoef(found, brute)[0, 1] > 0.99


def test_signed_balls_tend_to_mean_curvature_and_are_negative_in_hollows():
    cloud = cloud_of(unit_ball())
    limit = 2 * 0.08**2 / 5
    for sign in (1, -1):
        reader = MLSSurface(replace(cloud, normals=sign * cloud.normals), 0.01)
        assert np.allclose(signed_balls(reader, DIRECTIONS / 2, 0.08), sign * limit, rtol=0.03)


def test_colour_is_smoother_and_nearer_its_mean_farther_out(painted):
    directions = sphere().vertices
    found = [painted.at(directions * (0.5 + height), FINEST) for height in (0, 0.05, 0.3)]
    spreads = [each.values[:, TONE].std() for each in found]
    tangential = [np.cross(each.gradients[:, :, TONE], directions).std() for each in found]
    assert np.corrcoef(found[0].values[:, TONE], paint(directions)[:, 0])[0, 1] > 0.8
    assert spreads[0] > 1.3 * spreads[1] > 5 * spreads[2]
    assert tangential[0] / spreads[0] > 1.02 * tangential[1] / spreads[1]


def test_colour_does_not_depend_on_exposure(painted):
    darker = Fields(cloud_of(unit_ball(lambda directions: 0.5 * paint(directions))))
    ours, theirs = (fields.at(DIRECTIONS / 2, FINEST).values[:, TONE] for fields in (painted, darker))
    assert np.abs(ours - theirs).mean() < 0.05 * ours.std()


@pytest.mark.parametrize("colouring", [None, np.ones_like])
def test_no_colour_and_a_single_colour_are_both_absent(colouring):
    assert Fields(cloud_of(unit_ball(colouring))).present.tolist() == [name != "colour" for name in NAMES]


def test_nothing_is_supported_beyond_a_rim_or_from_behind():
    whole = unit_ball()
    fields = Fields(cloud_of(cropped(whole, whole.vertices[:, 2] > 0)))
    support = fields.at(DIRECTIONS / 2, FINEST, DIRECTIONS).support
    assert support[DIRECTIONS[:, 2] > 0.03].min() > 0.9 and support[DIRECTIONS[:, 2] < -0.06].max() < 0.1
    assert fields.at(DIRECTIONS / 2, FINEST, -DIRECTIONS).support[DIRECTIONS[:, 2] > 0].max() < 0.01


def test_blurring_leaves_a_gradient_as_it_is():
    pyramid = Pyramid(cloud_of(unit_ball()))
    height = pyramid.clouds[FINEST].points[:, 2]
    assert np.abs(pyramid.blurred(height, 1) - height).mean() < 0.002
