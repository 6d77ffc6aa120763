from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from shapes import any_pose, ball, joined, member, soup, sphere, with_faces

from densecorr.core import InputError, Mesh
from densecorr.core.geometry.cloud import Cloud, exposed, oriented
from densecorr.core.geometry.linear import conjugate_gradients, inverse
from densecorr.core.geometry.mesh import Texture
from densecorr.core.geometry.rbf import Kernels
from densecorr.core.geometry.sampling import (
    Locator,
    as_cloud,
    closest_in_triangles,
    cloud_colours,
    fill,
    scatter,
)
from densecorr.core.geometry.similarity import procrustes
from densecorr.core.geometry.surface import weld

seeds = st.integers(0, 10_000)


def cloud_of(mesh, spacing=0.05):
    surface = weld(mesh)
    return as_cloud(surface, fill(surface, spacing))


@given(seeds, st.floats(1e-3, 1e3))
def test_procrustes_recovers_a_similarity(seed, scale):
    points, pose = np.random.default_rng(seed).normal(size=(8, 3)), any_pose(seed, scale)
    found = procrustes(points, pose(points))
    assert np.allclose(found.rotation, pose.rotation) and np.isclose(found.scale, scale)
    assert np.allclose(found.inverse().after(pose)(points), points)


@given(seeds)
def test_procrustes_never_mirrors(seed):
    points = np.random.default_rng(seed).normal(size=(8, 3))
    assert np.linalg.det(procrustes(points, points * [-1, 1, 1]).rotation) == pytest.approx(1)


def test_polygons_are_fanned_from_their_first_vertex():
    mesh = Mesh(np.zeros((6, 3)), [5, 3], [0, 1, 2, 3, 4, 5, 4, 3])
    assert mesh.triangles.tolist() == [[0, 1, 2], [0, 2, 3], [0, 3, 4], [5, 4, 3]]


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ((np.zeros((3, 2)),), "shape"),
        ((np.zeros((3, 3)), [3], [0, 1, 3]), "does not exist"),
        ((np.zeros((3, 3)), [4], [0, 1, 2]), "polygon sizes"),
        ((np.broadcast_to(0.0, (20_000_001, 3)),), "limit of 20,000,000"),
    ],
)
def test_a_mesh_that_cannot_be_is_refused_by_name(parts, cause):
    with pytest.raises(InputError, match=f"Odd: .*{cause}"):
        Mesh(*parts, name="Odd")


def test_the_diameter_of_a_sphere_is_its_own():
    assert weld(sphere()).diameter == pytest.approx(2, rel=2e-3)


def test_welding_closes_a_soup_whose_corners_differ_by_rounding():
    pieces = soup(sphere(300))
    jitter = 1e-8 * np.random.default_rng(0).normal(size=pieces.vertices.shape)
    surface = weld(replace(pieces, vertices=pieces.vertices + jitter))
    assert len(surface.vertices) == 300 and not len(surface.half_edges.boundary)
    assert np.allclose(surface.vertices[surface.of_vertex], pieces.vertices, atol=1e-6)


def test_welding_keeps_apart_closed_surfaces_that_touch():
    one = sphere(100)
    other = replace(one, vertices=2 * one.vertices[0] - one.vertices)
    assert len(weld(joined(one, other)).vertices) == 200


@given(seeds, st.floats(0, 1))
def test_normals_point_outward_however_faces_are_wound(seed, share):
    faces = sphere(200).triangles
    turn = np.random.default_rng(seed).random(len(faces)) < share
    surface = weld(with_faces(sphere(200), np.where(turn[:, None], faces[:, ::-1], faces)))
    assert np.allclose(surface.normals, surface.vertices, atol=0.1)


def test_the_wall_of_a_cavity_keeps_facing_into_it():
    inner = ball([0, 0, 0], 0.5)
    surface = weld(joined(sphere(200), with_faces(inner, inner.triangles[:, ::-1])))
    outward = (surface.normals * surface.vertices).sum(axis=1) > 0
    assert outward[:200].all() and not outward[200:].any()


def test_scattered_places_are_centred_in_their_triangle():
    assert np.allclose(scatter(np.array([1])).weights, 1 / 3)
    assert np.allclose(scatter(np.array([0, 500])).weights.mean(axis=0), 1 / 3, atol=0.005)


def test_a_coarse_mesh_becomes_a_dense_cloud_of_the_same_area():
    cloud = cloud_of(sphere(12))
    assert cloud.areas.sum() == pytest.approx(weld(sphere(12)).vertex_areas.sum(), rel=0.01)
    assert cloud.tree.query(cloud.points, 2)[0].max() < 0.1


def test_thinning_keeps_both_sides_of_a_thin_sheet():
    grid = np.c_[np.random.default_rng(0).random((500, 2)), np.zeros(500)]
    up = np.tile([0.0, 0, 1], (500, 1))
    sheet = Cloud(
        np.r_[grid + 0.002 * up, grid + 0.001 * up], np.r_[up, -up], np.ones(1000), np.zeros((1000, 0))
    )
    thin = sheet.thinned(0.25)
    assert sorted(thin.normals[:, 2]) == [-1] * 16 + [1] * 16


@given(seeds)
def test_no_point_of_a_triangle_is_nearer_than_the_closest(seed):
    corners = np.random.default_rng(seed).normal(size=(20, 3, 3))
    corners[0, 1], corners[1] = corners[0, 0], corners[1, 0]  # a line and a point
    shares, squares = closest_in_triangles(corners)
    brute = (
        (np.einsum("kc,tcd->tkd", scatter(np.array([2000])).weights, corners) ** 2).sum(axis=2).min(axis=1)
    )
    assert (shares > -1e-12).all() and (squares <= brute + 1e-9).all()
    assert np.allclose((np.einsum("tc,tcd->td", shares, corners) ** 2).sum(axis=1), squares)


def test_a_normal_picks_the_side_among_surfaces_that_touch():
    surface = weld(joined(ball([0, 0, 1.005], 1, 1000), ball([0, 0, -1.005], 1, 1000)))
    places = Locator(surface).closest(np.zeros((2, 3)), np.array([[0, 0, -1.0], [0, 0, 1]]))
    heights = (places.interpolation(surface) @ surface.vertices)[:, 2]
    assert heights[0] > 0 > heights[1]


def test_what_is_enclosed_is_not_exposed():
    cloud = cloud_of(joined(sphere(), ball([0.2, 0, 0], 0.4)))
    assert np.array_equal(exposed(cloud, 0.05), np.linalg.norm(cloud.points, axis=1) > 0.9)


def test_points_without_faces_get_outward_normals_and_the_right_area():
    mesh = member(1, 6000)
    surface, cloud = weld(mesh), oriented(mesh.vertices, np.zeros((6000, 0)))
    nearest = cloud.tree.query(surface.vertices)[1]
    assert (cloud.normals[nearest] * surface.normals).sum(axis=1).min() > 0.7
    assert cloud.areas.sum() == pytest.approx(surface.vertex_areas.sum(), rel=0.15)


@pytest.mark.parametrize("corners", [[0, 1, 2, 3], [3, 2, 1, 0]])
def test_a_texture_is_read_within_faces(corners):
    square = np.array([[0.0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
    pixels = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [0, 0, 0]]], np.uint8)
    mesh = Mesh(square, [4], corners, square[corners, :2], textures=(Texture(pixels, np.array([True])),))
    surface = weld(mesh)
    filling = fill(surface, 0.1)
    column, row = (as_cloud(surface, filling).points[:, :2] >= 0.5).T.astype(int)
    assert np.array_equal(cloud_colours(mesh, surface, filling[0]), pixels[row, column] / 255)


def test_kernels_cover_the_surface_and_their_gram_matrix_is_positive_definite():
    cloud = cloud_of(member(0))
    kernels = Kernels.on(cloud, 0.5)
    assert np.linalg.eigvalsh(kernels.gram.toarray()).min() > 0.01
    assert kernels.at(cloud.points).sum(axis=1).min() > 0.5
    assert kernels.at(np.array([[0, 0, 1.6]])).nnz == 0


@given(seeds)
def test_linear_solvers_agree_with_numpy(seed):
    rng = np.random.default_rng(seed)
    roots = rng.normal(size=(4, 3, 3))
    blocks, goal = roots @ roots.transpose(0, 2, 1) + np.eye(3), rng.normal(size=3)
    assert np.allclose(inverse(blocks), np.linalg.inv(blocks))
    found = conjugate_gradients(lambda x: blocks[0] @ x, np.copy, goal, 10, 1e-12)
    assert np.allclose(found, np.linalg.solve(blocks[0], goal))
