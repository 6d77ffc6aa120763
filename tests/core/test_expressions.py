"""Faces that move: keys in the solver, the skin's texture, takes, and the verdict on one wrong place."""

import io
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from faces import SMILE, gap, landmarks, missed, model, person, posed, scan, with_skin
from hypothesis import given, strategies as st
from scipy.optimize import lsq_linear
from shapes import any_pose, member, truth

from densecorr.core import InputError, Layers, Markers, Settings, Solver, Take, train, transfer_layers
from densecorr.core.bootstrapping.group import Specimen
from densecorr.core.formats.model_file import read_model, write_model
from densecorr.core.geometry.similarity import procrustes, stabilising
from densecorr.core.jobs import Target
from densecorr.core.views.report import Photographer
from densecorr.core.warp.motion.keys import solved_keys
from densecorr.core.warp.scan import Scan
from densecorr.core.warp.step import BoundedPrior, DenseJacobian, Preconditioner, Quadratic, step

OPEN = {"jawOpen": 0.7, "eyeBlinkLeft": 1}
LIPS, LEFT_LIDS, RIGHT_LIDS, CORNERS = (62, 66), (43, 47), (37, 41), (48, 54)


@cache
def solver(expressions=True):
    return Solver(model(), settings=Settings(expressions=expressions))


@cache
def gaping():
    target, true = scan(person(3), OPEN)
    return target, true, solver().fit(target)


@given(st.integers(0, 1000))
def test_bounded_steps_end_at_the_bounded_least_squares(seed):
    rng = np.random.default_rng(seed)
    matrix, goal = rng.normal(size=(30, 5)).astype("f4") * 30, rng.normal(size=30).astype("f4") * 50
    weights, springs = np.zeros(5, "f4"), np.tile(np.eye(3, dtype="f4"), (10, 1, 1))
    for _ in range(6):
        priors = {int: BoundedPrior(weights, np.zeros((5, 5), "f4"), np.zeros(5, "f4"), 1.0)}
        pulls = [Quadratic({int: DenseJacobian(matrix)}, springs, (matrix @ weights - goal).reshape(-1, 3))]
        weights = (weights + step(priors, pulls, Preconditioner(priors, pulls))[int]).round(5).clip(0, 1)
    assert np.allclose(weights, lsq_linear(matrix.astype(float), goal.astype(float), (0, 1)).x, atol=0.02)


def test_a_stranger_s_mouth_opens_and_one_eye_shuts_without_colour():
    _, true, fit = gaping()
    assert missed(fit.vertices, true).mean() < 0.0015
    assert fit.expression["jawOpen"] == pytest.approx(0.7, abs=0.15)
    assert gap(fit.vertices, *LEFT_LIDS) < 0.4 * gap(fit.vertices, *RIGHT_LIDS)


def test_the_neutral_face_has_its_mouth_shut_and_both_eyes_open():
    fit, rest = gaping()[2], posed(person(3).vertices)
    assert missed(fit.neutral_vertices, rest).mean() < 0.002
    assert gap(fit.neutral, *LEFT_LIDS) > 0.7 * gap(fit.neutral, *RIGHT_LIDS)


def test_eyeballs_stay_round():
    mesh = model().mesh
    ball = (mesh.groups["eyeballs"] > 0.5) & (mesh.vertices[:, 0] > 0)
    for shape in (gaping()[2].vertices, gaping()[2].neutral):
        assert np.allclose(
            procrustes(mesh.vertices[ball], shape[ball])(mesh.vertices[ball]), shape[ball], atol=1e-5
        )


def test_a_smile_is_as_wide_as_the_scan_s():
    target, true = scan(person(4), SMILE)
    fit = solver().fit(target)
    assert gap(fit.vertices, *CORNERS) == pytest.approx(gap(true, *CORNERS), abs=0.004)
    assert fit.verdict.grade == "good" and fit.verdict.place is None


@pytest.mark.parametrize(
    ("expression", "words", "landmark"),
    [({"jawOpen": 0.7}, "mouth", 57), ({"eyeBlinkLeft": 1}, "left eye is shut", 43)],
)
def test_one_wrong_place_is_named_and_never_good(expression, words, landmark):
    fit = solver(False).fit(target := Scan(scan(person(4), expression)[0]))
    assert fit.verdict.grade == "check" and words in fit.verdict.reason
    vertex, rest = fit.verdict.place.vertex, np.abs(model().mesh.vertices)
    assert np.linalg.norm(rest[vertex] - rest[landmarks()[landmark]]) < 0.035
    assert fit.error[vertex] > 2 * np.median(fit.error[~fit.unseen])
    assert len(Photographer(model().mesh).pictures(target, fit)) == 4


def test_excluded_eyes_are_not_looked_at():
    mesh = model().mesh
    fit = Solver(model(), exclude=1.0 * (mesh.groups["eyes"] > 0)).fit(gaping()[0])
    assert fit.unseen[landmarks()[43]] and fit.expression["jawOpen"] > 0.5


def test_two_markers_open_a_mouth_that_has_no_key():
    target, true, _ = gaping()
    lips = landmarks()[[51, 57]]
    fit = solver(False).fit(target, Markers(model().mesh.vertices[lips], true[lips], ("upper", "lower")))
    assert 0.6 < gap(fit.vertices, *LIPS) / gap(true, *LIPS) < 1.2


def test_a_take_follows_the_skin_where_shape_says_nothing_and_keeps_the_skull_still():
    head = with_skin(person(5))
    cheek = head.vertices[landmarks()[13]] + [-0.01, -0.03, 0.015]
    near = np.exp(-((np.linalg.norm(head.vertices - cheek, axis=1, keepdims=True) / 0.02) ** 2))
    tracker, take, brow = Solver(reference=head), Take(), head.vertices[:, 2] > cheek[2] + 0.07
    for share in (1, 0.3):
        target, true = scan(head, {"jawOpen": 0.2 * share}, share * near * [0, 0, 0.004], skin=True)
        fit = tracker.fit(target, take=take)
        assert np.linalg.norm(fit.vertices - true, axis=1)[near[:, 0] > 0.5].mean() < 0.0004
        assert np.linalg.norm(fit.shape - head.vertices, axis=1)[brow & ~fit.unseen].mean() < 0.0002
        assert fit.expression["jawOpen"] == pytest.approx(0.2 * share, abs=0.05)


def test_a_member_who_gapes_lends_a_bootstrap_only_what_is_at_rest():
    target, _, fit = gaping()
    specimen = Specimen.of(Target(Scan(target), None, ()), fit)
    assert gap(specimen.vertices, *LIPS) < 0.006
    assert specimen.seen[landmarks()[28]] and not specimen.seen[landmarks()[57]]


def test_transfer_leaves_shut_lids_alone():
    mesh, fit = model().mesh, gaping()[2]
    keys = {name: mesh.keys[name] for name in ("eyeBlinkLeft", "eyeWideLeft", "eyeBlinkRight")}
    target = replace(mesh, vertices=fit.vertices)
    carried = transfer_layers(mesh, fit.vertices, target, Layers(keys), expression=fit.expression).keys
    left, right = landmarks()[[43, 37]]
    assert np.linalg.norm([carried["eyeBlinkLeft"][left], carried["eyeWideLeft"][left]]) < 0.0005
    assert np.linalg.norm(carried["eyeBlinkRight"][right]) > 0.005


def test_a_reference_s_own_keys_stand_in_for_the_model_s():
    mean = model().mesh
    own = replace(mean, keys={"Gape": 1.1 * mean.keys["jawOpen"], "Fat": 0.1 * mean.vertices})
    names = solved_keys(own, mean).keys()
    assert {"Gape", "eyeBlinkLeft"} <= names and not {"jawOpen", "Fat"} & names
    with pytest.raises(InputError, match="'Bad' is NaN"):
        solved_keys(replace(mean, keys={"Bad": np.nan * mean.vertices}), mean)


def test_stabilising_ignores_what_moves():
    head, pose = model().mesh, any_pose(1)
    found = stabilising(head.vertices, pose(head.vertices + head.keys["jawOpen"]))
    assert np.allclose(found.matrix, pose.matrix, rtol=1e-3, atol=1e-4 * pose.scale)


def test_training_keeps_the_first_member_s_keys_and_the_file_keeps_them_too():
    pose, bulge = any_pose(2), 0.1 * truth(0).clip(0)
    first = replace(member(0), vertices=pose(truth(0)), keys={"Bulge": pose.scale * pose.turn(bulge)})
    trained = replace(train([first, member(1), member(2)]), attachments=model().attachments[1:2])
    write_model(trained, file := io.BytesIO())
    read = read_model(file, "lumps")
    back = procrustes(read.mesh.vertices, truth(0))
    assert np.allclose(back.scale * back.turn(read.mesh.keys["Bulge"]), bulge, atol=0.05 * bulge.max())
    (teeth,) = read.attachments
    assert teeth.name == "Lower Teeth" and teeth.keys["jawOpen"][:, 2].min() < -0.02
