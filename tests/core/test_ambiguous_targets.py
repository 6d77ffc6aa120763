"""Targets on which a wrong fit can look sound: near symmetry, two objects, a hat, a spike, another unit."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shapes import cropped, error, joined, member, moved, plain_solver, scan, sphere, trained_solver, truth

from densecorr.core import Mesh, Solver
from densecorr.core.geometry.cloud import Cloud
from densecorr.core.geometry.mls import MLSSurface
from densecorr.core.geometry.similarity import Similarity
from densecorr.core.warp.scan import Scan

SPUN = Similarity(Rotation.from_euler("z", 120, degrees=True).as_matrix())


def pumpkin(lumps, count=3000):
    directions = sphere(count).vertices
    x, y, z = directions.T
    radii = 1 + 0.08 * np.cos(6 * np.arctan2(y, x)) * (1 - z * z) + 0.3 * np.exp(60 * (z - 1))
    radii += lumps * np.exp(12 * (directions @ np.array([[1, 0, 0], [0, 0.8, -0.6]]).T - 1)) @ [1, -0.7]
    return replace(sphere(count), vertices=directions * radii[:, None] * [1, 1, 0.7])


@pytest.mark.parametrize("lumps", [0.05, 0.25])
def test_a_nearly_symmetric_shape_that_is_turned_in_place_gets_its_true_pose(lumps):
    fit = Solver(reference=pumpkin(lumps)).fit(moved(pumpkin(lumps, 4000), SPUN))
    assert fit.verdict.grade == "good" and error(fit.vertices, SPUN(pumpkin(lumps).vertices)) < 0.02


def test_an_exactly_symmetric_shape_stays_as_it_lies_and_is_to_be_checked():
    fit = Solver(reference=pumpkin(0)).fit(pumpkin(0, 4000))
    assert fit.verdict.grade == "check" and "nother pose" in fit.verdict.reason
    assert error(fit.vertices, pumpkin(0).vertices) < 0.02


def test_a_second_object_is_named():
    verdict = (
        plain_solver().fit(joined(scan(1), moved(scan(2), Similarity(shift=np.array([4.0, 0, 0]))))).verdict
    )
    assert verdict.grade == "check" and "second such object" in verdict.reason


def test_a_hat_is_named_whether_or_not_the_scan_goes_on_beneath_it():
    head, top = scan(1), sphere(6000).vertices[:, 2] - 0.5
    hat = moved(cropped(head, top > 0), Similarity(scale=1.15))
    lifted = replace(head, vertices=head.vertices * (1 + 0.25 / (1 + np.exp(-30 * top)))[:, None])
    for solver, target in ((plain_solver(), joined(head, hat)), (trained_solver(), lifted)):
        verdict = solver.fit(target).verdict
        assert verdict.grade == "check" and "hat" in verdict.reason


def test_the_unit_does_not_change_the_fit():
    fit = plain_solver().fit(scan(1)).vertices
    for factor in (100, 1 / 25.4):
        assert (
            error(plain_solver().fit(moved(scan(1), Similarity(scale=factor))).vertices / factor, fit) < 1e-4
        )


@pytest.mark.parametrize("faces", [True, False])
def test_a_spike_is_left_out_and_noted(faces):
    (points := scan(1).vertices.copy())[7] = 1e6
    fit = plain_solver().fit(replace(scan(1), vertices=points) if faces else Mesh(points))
    assert fit.verdict.grade == "good" and error(fit.vertices, truth(1)) < 0.06
    assert "1 vertices" in fit.notes[0]


def test_a_pose_that_misses_the_target_does_not_take_all_of_it():
    assert len(Scan(member(1)).cloud(Similarity(shift=np.array([50.0, 0, 0])), reach=1)) == 50


def test_points_without_area_still_give_a_surface():
    points = sphere().vertices
    surface = MLSSurface(Cloud(points, points, np.full(len(points), 1e-44), points[:, :0]), 0.07)
    assert np.allclose(surface.read(1.1 * points[::50]).distance, 0.1, atol=0.01)


def test_what_is_excluded_from_a_prepared_scan_is_left_out():
    target = Scan(joined(scan(1), moved(scan(2), Similarity(shift=np.array([4.0, 0, 0])))))
    fit = plain_solver().fit(target, exclude=np.repeat([0.0, 1.0], 6000))
    assert fit.verdict.grade == "good" and error(fit.vertices, truth(1)) < 0.06
