"""Meshes as scanners and other tools leave them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import cKDTree
from shapes import (
    any_pose,
    ball,
    cropped,
    error,
    joined,
    member,
    moved,
    paint,
    plain_solver,
    scan,
    soup,
    sphere,
    surface_of,
    trained_solver,
    truth,
    with_faces,
)

from densecorr.core import InputError, Mesh, Solver
from densecorr.core.geometry.similarity import Similarity, procrustes

OURS, THEIRS = sphere().vertices, sphere(6000).vertices


@pytest.fixture(scope="module")
def clean():
    return plain_solver().fit(scan(1)).vertices


@pytest.mark.parametrize(
    ("seed", "unit", "offset"), [(1, 1e-3, 0), (2, 25.4, 100), (3, 1e3, 1e8), (4, 1, 1e6)]
)
def test_any_pose_and_unit_give_the_same_correspondence(clean, seed, unit, offset):
    pose = any_pose(seed, unit, offset)
    fit = plain_solver().fit(moved(scan(1), pose))
    assert error(pose.inverse()(fit.vertices), clean) < 0.005 and fit.verdict.grade == "good"


def test_a_reference_far_from_the_origin_gives_the_same_correspondence(clean):
    solver = Solver(reference=moved(member(0), any_pose(5, 0.01, 1e5)))
    assert error(solver.fit(scan(1)).vertices, clean) < 0.005


def mixed(faces):
    return np.where(np.random.default_rng(0).random((len(faces), 1)) < 0.5, faces, faces[:, ::-1])


def with_fins(mesh):
    """Faces that make their edges non-manifold, and faces without area."""
    edges = mesh.triangles[::200, :2]
    tips = len(mesh.vertices) + np.arange(len(edges))
    middles = mesh.vertices[edges].mean(axis=1)
    faces = np.r_[mesh.triangles, np.c_[edges, tips], np.c_[edges, tips + len(edges)], edges[:, [0, 0, 1]]]
    return Mesh.from_faces(np.r_[mesh.vertices, 0.99 * middles, middles], faces)


FAULTS = {
    "soup": soup,
    "inside out": lambda mesh: with_faces(mesh, mesh.triangles[:, ::-1]),
    "mixed normals": lambda mesh: with_faces(mesh, mixed(mesh.triangles)),
    "double-sided": lambda mesh: with_faces(mesh, np.r_[mesh.triangles, mesh.triangles[:, ::-1]]),
    "fins and slivers": with_fins,
    "n-gons": lambda mesh: Mesh.from_faces(mesh.vertices, mesh.triangles[:, [0, 1, 1, 2, 2]]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_target_gives_the_result_of_a_clean_one(clean, fault):
    assert error(plain_solver().fit(FAULTS[fault](scan(1))).vertices, clean) < 0.003


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_reference_gives_the_result_of_a_clean_one(clean, fault):
    fit = Solver(reference=FAULTS[fault](member(0))).fit(scan(1))
    index = sphere().triangles.ravel() if fault == "soup" else np.arange(2500)
    assert error(fit.vertices[: len(index)], clean[index]) < 0.004 and fit.verdict.grade == "good"
    # Vertices that were split stay together.
    assert len(np.unique(fit.vertices[: len(index)], axis=0)) == 2500


@pytest.mark.parametrize("inside_out", [False, True])
def test_the_unseen_part_keeps_a_plausible_shape(inside_out):
    pose, part = any_pose(6, 7.0), cropped(scan(1), THEIRS[:, 0] > 0.1)
    fit = trained_solver().fit(moved(FAULTS["inside out"](part) if inside_out else part, pose))
    found, seen, unseen = pose.inverse()(fit.vertices), OURS[:, 0] > 0.15, OURS[:, 0] < 0
    assert fit.unseen[unseen].all() and not fit.unseen[seen].any() and fit.confidence[unseen].max() < 0.2
    assert error(found[seen], truth(1)[seen]) < 0.015 and error(found[unseen], truth(1)[unseen]) < 0.05
    assert fit.stretch.max() < 1.5 and fit.verdict.grade == "good"


def test_debris_inner_surfaces_and_a_pedestal_are_ignored(clean):
    wall = moved(scan(1), Similarity(scale=0.96))
    debris = [ball(1.12 * point, 0.05) for point in truth(1)[::400]]
    target = joined(scan(1), FAULTS["inside out"](wall), ball([0, 0, -2], 1.2, 3000), *debris)
    pose = any_pose(7)
    assert error(pose.inverse()(plain_solver().fit(moved(target, pose)).vertices), clean) < 0.006


def test_a_trained_model_stays_beneath_hair():
    directions = sphere(30_000).vertices
    cap = [-0.55, -0.65, 0.52]
    depth = (
        1
        / (1 + np.exp(-40 * (directions @ cap - 0.72)))
        * (0.08 + 0.025 * np.sin(35 * directions).sum(axis=1) / 2)
    )
    hairy = member(1, 30_000)
    fit = trained_solver().fit(replace(hairy, vertices=hairy.vertices * (1 + depth)[:, None]))
    beneath = OURS @ cap > 0.8
    assert error(fit.vertices[beneath], truth(1)[beneath]) < 0.02 and fit.unseen[beneath].mean() > 0.9


def test_loose_and_inner_parts_follow_without_being_snapped():
    eye, lash = ball(0.9 * truth(0)[1300], 0.12), ball(1.04 * truth(0)[300], 0.015, 20)
    parts = joined(member(0), eye, lash, ball([0, 0, 0], 0.2))
    reference = replace(parts, vertices=np.r_[parts.vertices, [1.02 * truth(0)[700]]])
    fit = Solver(reference=reference).fit(scan(1))
    for rest, found in ((eye.vertices, fit.vertices[2500:2700]), (lash.vertices, fit.vertices[2700:2720])):
        onto = procrustes(rest, found)
        assert error(onto(rest), found) < 0.08 * rest.std(axis=0).mean() and 0.85 < onto.scale < 1.15
    assert np.linalg.norm(fit.vertices[2700:2720].mean(axis=0) - 1.04 * fit.vertices[300]) < 0.015
    assert np.linalg.norm(fit.vertices[-1] - 1.02 * fit.vertices[700]) < 0.01
    assert fit.unseen[2500:].all() and fit.verdict.grade == "good"


def test_nan_vertices_are_dropped_from_a_target_and_refused_in_a_reference(clean):
    vertices = scan(1).vertices
    vertices[[5, 900, 4000]] = [np.nan, 0, np.inf]
    broken = replace(scan(1), vertices=vertices, name="CT")
    fit = plain_solver().fit(broken)
    assert error(fit.vertices, clean) < 0.003 and "3 vertices of CT" in fit.notes[0]
    with pytest.raises(InputError, match="CT: 3 vertices are NaN"):
        Solver(reference=broken)


def test_a_point_cloud_is_a_target(clean):
    pose = any_pose(8, 100.0)
    directions = np.random.default_rng(0).normal(size=(30_000, 3))
    points = surface_of(1, directions / np.linalg.norm(directions, axis=1, keepdims=True))
    fit = plain_solver().fit(Mesh(pose(points)))
    assert error(pose.inverse()(fit.vertices), clean) < 0.006 and fit.verdict.grade == "good"


def test_dense_meshes_go_through_in_batches(monkeypatch):
    expected = Solver(reference=member(0)).fit(scan(1))
    for module in ("rbf", "mls", "sampling"):
        monkeypatch.setattr(f"densecorr.core.geometry.{module}.BATCH", 700)
    fit = Solver(reference=member(0)).fit(scan(1))
    assert np.allclose(fit.warp.move(1.1 * truth(0)), expected.warp.move(1.1 * truth(0)), atol=1e-4)


@pytest.mark.parametrize(
    ("mesh", "cause"),
    [
        (Mesh(np.zeros((0, 3)), name="Bad"), "no faces"),
        (Mesh(np.ones((100, 3)), name="Bad"), "no faces"),
        (Mesh.from_faces(np.zeros((3, 3)), [[0, 1, 2]], name="Bad"), "no area"),
        (Mesh.from_faces(np.eye(3), [[0, 1, 1]], name="Bad"), "no usable faces"),
    ],
)
def test_a_mesh_without_a_surface_is_refused_by_name(mesh, cause):
    with pytest.raises(InputError, match=f"Bad: .*{cause}"):
        plain_solver().fit(mesh)
    with pytest.raises(InputError, match="Bad: "):
        Solver(reference=mesh)


@pytest.mark.parametrize(
    "mesh",
    [
        Mesh.from_faces(np.eye(3), [[0, 1, 2]]),
        Mesh.from_faces([[0, 0, 0], [1, 0, 0], [0, 0.01, 0]], [[0, 1, 2]]),
        Mesh(np.c_[np.random.default_rng(0).random((500, 2)), np.zeros(500)]),
        Mesh(np.outer(np.arange(100), [1, 2, 3])),
        sphere(4),
    ],
)
def test_next_to_nothing_fails_without_an_exception(mesh):
    fit = plain_solver().fit(mesh)
    assert fit.verdict.grade == "failed" and np.isfinite(fit.vertices).all()


@pytest.mark.parametrize("reference", [Mesh.from_faces(np.eye(3), [[0, 1, 2]]), sphere(4), sphere(12)])
def test_a_reference_of_a_few_faces_fits_itself(reference):
    assert error(Solver(reference=reference).fit(reference).vertices, reference.vertices) < 0.03


def test_a_reference_past_the_limit_is_refused():
    with pytest.raises(InputError, match="2,000,000"):
        Solver(reference=Mesh.from_faces(np.broadcast_to(0.0, (2_000_001, 3)), [[0, 1, 2]]))


@pytest.mark.parametrize(
    ("colours", "share"),
    [
        (paint(THEIRS), 0.8),
        (paint(THEIRS) * [0.5, 0.35, 0.3], 0.8),
        (None, 1.05),
        (paint(any_pose(1).turn(THEIRS)), 1.1),
        (np.random.default_rng(0).random((6000, 3)), 1.1),
    ],
    ids=["same", "darker", "none", "other pattern", "noise"],
)
def test_colour_helps_or_does_no_harm(clean, colours, share):
    fit = Solver(reference=member(0, painted=True)).fit(replace(scan(1), colours=colours))
    assert error(fit.vertices, truth(1)) < share * error(clean, truth(1))


def lips(count, gap):
    """Two knobbly rolls, side by side along their length."""
    roll = member(0, count).vertices * [1.6, 0.5, 0.5]
    roll[:, 2] = 0.3 * np.tanh(roll[:, 2] / 0.2) + 0.3 * np.tanh(1.75)
    return joined(
        *(
            replace(sphere(count), vertices=(roll + gap / 2 * np.eye(3)[2]) * [1, side, side])
            for side in (1, -1)
        )
    )


@pytest.mark.parametrize("gap", [0.01, 0.08])
def test_surfaces_that_touch_each_keep_to_their_own_side(gap):
    reference, target = lips(2500, 0.03), lips(6000, gap + 0.03)
    fit = Solver(reference=reference).fit(target)
    on_lower = cKDTree(target.vertices).query(fit.vertices)[1] >= 6000
    assert (
        np.array_equal(on_lower[~fit.unseen], (np.arange(5000) >= 2500)[~fit.unseen])
        and fit.unseen.mean() < 0.35
    )
    assert fit.vertices[:2500, 2].min() > fit.vertices[2500:, 2].max()


def test_each_side_of_a_thin_sheet_matches_the_side_that_faces_its_way():
    thin = [1, 1, 0.02]
    raised = Similarity(shift=np.array([0, 0, 0.04]))
    reference = replace(member(0), vertices=truth(0) * thin)
    target = replace(
        scan(0), vertices=scan(0).vertices * thin + 0.04 * np.sin(2 * scan(0).vertices[:, :1]) * [0, 0, 1]
    )
    found = Solver(reference=reference).fit(moved(target, raised)).vertices
    heights = found[:, 2] - 0.04 - 0.04 * np.sin(2 * found[:, 0])
    clear = np.abs(OURS[:, 2]) > 0.5
    assert (np.sign(heights[clear]) == np.sign(OURS[clear, 2])).all()
