"""Correspondence by optical flow."""

import numpy as np
import pytest
import shapes
from hypothesis import given, settings, strategies as st
from shapes import error, member, scan, truth

from densecorr.core import InputError, Settings, Solver
from densecorr.core.geometry.similarity import procrustes
from densecorr.core.warp.flow import COLUMNS, Chart, blurred, optical_flow

FLOW = Settings(method="flow")
NOISE = np.random.default_rng(0).normal(size=(1, 96, COLUMNS))
PATTERN = sum(size * blurred(NOISE, size) for size in (2, 5, 12))


@settings(max_examples=4)
@given(st.integers(-6, 6), st.integers(-9, 9))
def test_a_shifted_chart_gives_that_shift_even_across_the_seam(rows, columns):
    known = np.ones(PATTERN.shape[1:])
    flow = optical_flow(
        Chart(PATTERN, known), Chart(3 * np.roll(PATTERN, (rows, columns), (1, 2)) + 1, known)
    )
    assert np.abs(flow[:, 30:-30] - np.array([rows, columns])[:, None, None]).max() < 0.5


def test_flow_beats_the_best_rigid_alignment_in_any_pose():
    solver, pose, own = (
        Solver(None, member(0, painted=True), FLOW),
        shapes.any_pose(1, 30),
        member(0).vertices,
    )
    fit = solver.fit(shapes.moved(scan(2, painted=True), pose))
    rigid = error(procrustes(own, truth(2))(own), truth(2))
    assert error(pose.inverse()(fit.vertices), truth(2)) < 0.6 * rigid
    assert solver.fit(shapes.ball((0, 0, 0), 1, 3000)).verdict.grade != "good"


def test_a_shape_that_no_cylinder_describes_is_refused():
    corners = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    with pytest.raises(InputError, match="a cylinder describes only"):
        Solver(None, shapes.joined(*(shapes.ball(corner, 1, 600) for corner in corners)), FLOW)
