from dataclasses import replace

import numpy as np
import pytest
from shapes import any_pose, error, member, moved, plain_solver, scan, sphere, surface_of, truth

from densecorr.core import InputError, Solver
from densecorr.core.geometry.landmarks import Markers


def markers(ours, theirs):
    return Markers(ours, theirs, tuple(f"m{index}" for index in range(len(ours))))


def true_markers(seed, count):
    directions = sphere(count).vertices
    return surface_of(0, directions), surface_of(seed, directions)


def test_markers_lower_the_error():
    unaided = error(plain_solver().fit(scan(2)).vertices, truth(2))
    fit = plain_solver().fit(scan(2), markers(*true_markers(2, 25)))
    assert error(fit.vertices, truth(2)) < 0.7 * unaided and not fit.notes


def test_three_markers_settle_the_pose_of_a_shape_that_has_none():
    pose, points = any_pose(1, 3.0), np.eye(3)
    fit = Solver(reference=sphere()).fit(moved(sphere(6000), pose), markers(points, pose(points)))
    assert error(pose.inverse()(fit.vertices), sphere().vertices) < 0.01


@pytest.mark.parametrize("chosen", [[0], [0, 3], [0, 0, 0]])
def test_markers_that_leave_the_pose_open_leave_it_to_the_search(chosen):
    pose, (ours, theirs) = any_pose(2), true_markers(1, 8)
    fit = plain_solver().fit(moved(scan(1), pose), markers(ours[chosen], pose(theirs[chosen])))
    assert error(pose.inverse()(fit.vertices), truth(1)) < 0.03


def test_several_markers_in_one_triangle_are_stable():
    ours, theirs = true_markers(1, 8)
    shares, corners = np.array([[0.5, 0.3, 0.2], [0.3, 0.4, 0.3], [0.2, 0.2, 0.6]]), sphere().triangles[0]
    crowd = markers(np.r_[ours, shares @ truth(0)[corners]], np.r_[theirs, shares[::-1] @ truth(1)[corners]])
    fit = plain_solver().fit(scan(1), crowd)
    assert error(fit.vertices, truth(1)) < 0.03 and fit.stretch.max() < 2


@pytest.mark.parametrize("count", [6, 12, 30])
def test_one_wrong_pair_is_pointed_out_and_left_out(count):
    ours, theirs = true_markers(1, count)
    theirs[2] = theirs[-1]
    fit = plain_solver().fit(scan(1), markers(ours, theirs))
    assert len(fit.notes) == 1 and "m2 disagrees" in fit.notes[0]
    assert error(fit.vertices, truth(1)) < 0.03


def test_markers_lead_to_a_shape_far_outside_the_class_without_folds():
    def bent(points):
        x, y, z = points.T
        return np.c_[1.7 * x, y * (1 - 0.25 * x), z + 0.45 * x**2]

    ours = true_markers(0, 25)[0]
    fit = plain_solver().fit(replace(scan(0), vertices=bent(scan(0).vertices)), markers(ours, bent(ours)))
    assert error(fit.vertices, bent(member(0).vertices)) < 0.04
    assert fit.verdict.measures["folded"] == 0 and fit.verdict.grade != "failed" and not fit.notes


def test_markers_that_are_not_points_are_refused():
    with pytest.raises(InputError, match="finite"):
        plain_solver().fit(scan(1), markers(np.eye(3), np.full((3, 3), np.nan)))
