"""What a fit gives, and what the user's controls do to it."""

from dataclasses import replace

import numpy as np
import pytest
from shapes import (
    any_pose,
    ball,
    cropped,
    error,
    joined,
    member,
    model,
    moved,
    plain_solver,
    scan,
    sphere,
    surface_of,
    trained_solver,
    truth,
)

from densecorr.core import InputError, Settings, Solver
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.core.geometry.sampling import Locator
from densecorr.core.geometry.similarity import Similarity, procrustes
from densecorr.core.geometry.surface import weld
from densecorr.core.warp.carry import carry
from densecorr.core.warp.judging.measures import verdict_on
from densecorr.core.warp.solver import smooth_fit

DIRECTIONS = sphere().vertices


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_an_untrained_fit_lies_on_the_target_and_finds_its_points(seed):
    fit = plain_solver().fit(scan(seed))
    assert fit.verdict.grade == "good" and fit.distance.mean() < 5e-4 and not fit.unseen.any()
    assert error(fit.vertices, truth(seed)) < 0.55 * error(truth(0), truth(seed))


def test_a_mesh_warped_onto_itself_stays():
    shape = plain_solver().fit(member(0)).shape
    assert error(shape, truth(0)) < 5e-4 and np.abs(shape - truth(0)).max() < 0.006


def test_the_same_input_gives_the_same_output():
    target = moved(scan(1), any_pose(1))
    assert np.array_equal(
        Solver(reference=member(0)).fit(target).vertices, plain_solver().fit(target).vertices
    )


def test_the_shape_key_holds_no_rigid_motion_or_change_of_unit():
    fit = plain_solver().fit(moved(scan(1), any_pose(2, 1000.0)))
    left = procrustes(truth(0), fit.shape)
    assert error(left(truth(0)), truth(0)) < 0.01
    assert error(procrustes(fit.vertices, fit.shape)(fit.vertices), fit.shape) < 1e-6


def test_the_warp_moves_any_point_in_space():
    pose = any_pose(3, 10.0)
    fit = trained_solver().fit(moved(scan(1), pose))
    mean = model().mesh.vertices
    assert error(fit.warp.move(mean), fit.vertices) < 1e-4
    for depth in (0.9, 1.1):
        assert error(pose.inverse()(fit.warp.move(depth * mean)), depth * truth(1)) < 0.02
    # Along a line through the whole shape, neighbours stay neighbours.
    line = np.linspace([-3, -0.1, 0.1], [3, 0.2, 0], 600)
    steps = np.linalg.norm(np.diff(fit.warp.move(line), axis=0), axis=1) / (10 * 0.01)
    assert steps.min() > 0.6 and steps.max() < 1.4


def test_progress_runs_forward():
    seen = []
    plain_solver().fit(scan(1), progress=lambda step, done: seen.append(done))
    assert len(seen) > 2 and seen == sorted(seen) and seen[0] >= 0 and seen[-1] <= 1


def rippled(count):
    mesh, directions = member(0, count), sphere(count).vertices
    return replace(mesh, vertices=mesh.vertices * (1 + 0.004 * np.sin(60 * directions[:, :1])))


def test_more_detail_takes_on_finer_relief():
    target, reference = rippled(40_000), member(0, 20_000)
    fits = [Solver(None, reference, Settings(detail=detail)).fit(target) for detail in (0, 0.3, 1)]
    surface = weld(target)
    feet = [Locator(surface).closest(fit.vertices).interpolation(surface) @ surface.vertices for fit in fits]
    rough, middling, fine = (error(fit.vertices, foot) for fit, foot in zip(fits, feet, strict=True))
    assert rough > middling > 3 * fine and fine < 2e-4


def test_a_stiffer_reference_takes_on_less_of_a_growth():
    target, _, growth = with_growth()
    fits = [Solver(None, member(0), Settings(stiffness, 0)).fit(target) for stiffness in (0.1, 1, 10)]
    supple, usual, stiff = (fit.distance[growth > 0].mean() for fit in fits)
    assert max(supple, usual) < stiff / 2


@pytest.mark.parametrize("wrong", [{"stiffness": 0}, {"detail": 1.5}, {"detail": np.nan}])
def test_settings_out_of_range_are_refused(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Settings(**wrong)


def test_a_kept_placement_is_not_searched_from_and_stays_in_the_key():
    solver = Solver(None, member(0), Settings(keep_placement=True))
    fit = solver.fit(moved(scan(1), Similarity(shift=np.array([0.05, 0, 0]))))
    assert np.array_equal(fit.shape, fit.vertices) and error(fit.shape - [0.05, 0, 0], truth(1)) < 0.03
    assert solver.fit(moved(scan(1), any_pose(1, offset=0))).verdict.grade != "good"
    assert solver.fit(moved(scan(1), any_pose(1, offset=100))).verdict.grade == "failed"


@pytest.mark.parametrize("keep_placement", [False, True])
def test_a_pinned_region_stays_and_the_rest_fits(keep_placement):
    pin = DIRECTIONS[:, 0] < -0.8
    fit = Solver(None, member(0), Settings(keep_placement=keep_placement), pin=pin * 1.0).fit(scan(2))
    assert np.allclose(fit.shape[pin], truth(0)[pin], atol=1e-9)
    assert fit.distance[DIRECTIONS[:, 0] > 0].mean() < 1e-3 and fit.stretch.max() < 2


def with_growth():
    """A scan with a low growth on it, and the weights of that growth on the scan and on the reference."""
    near = [np.exp(30 * (sphere(count).vertices @ [0, -0.6, 0.8] - 1)) for count in (6000, 2500)]
    return replace(scan(0), vertices=scan(0).vertices * (1 + 0.05 * near[0])[:, None]), *[
        (n > 0.02) * 1.0 for n in near
    ]


def test_a_region_excluded_on_either_mesh_attracts_nothing():
    target, on_target, on_reference = with_growth()
    fits = (
        plain_solver().fit(target),
        plain_solver().fit(target, exclude=on_target),
        Solver(reference=member(0), exclude=on_reference).fit(target),
    )
    attracted, *spared = (np.abs(fit.vertices - truth(0)).max() for fit in fits)
    assert attracted > 0.02 and max(spared) < 0.01
    assert all(fit.unseen[(DIRECTIONS @ [0, -0.6, 0.8]).argmax()] for fit in fits[1:])


def test_a_model_carried_onto_another_topology_keeps_its_accuracy():
    pose = any_pose(4, 50.0)
    base = moved(member(7, 1500), pose)
    solver = Solver(model(), base)
    expected = surface_of(1, sphere(1500).vertices)
    assert error(solver.fit(scan(1)).vertices, expected) < 0.6 * error(
        Solver(None, base).fit(scan(1)).vertices, expected
    )
    # Shape keys are offsets from the user's own shape, not from the mean.
    fit = solver.fit(scan(7))
    assert error(fit.shape, base.vertices) < 50 * 0.004
    assert error(fit.warp.move(base.vertices), fit.vertices) < 1e-4


def test_a_member_as_the_reference_gets_the_models_own_fit():
    solver = Solver(model(), moved(member(7), any_pose(4, 50.0)))
    assert error(solver.fit(scan(1)).vertices, trained_solver().fit(scan(1)).vertices) < 0.003


def test_carrying_moves_components_colour_and_landmarks():
    marks = Landmarks(model().mesh.vertices[::500])
    pose = any_pose(4, 50.0)
    carried = carry(replace(model(), landmarks=marks), moved(member(7, 1500), pose), smooth_fit).model
    drawn = [each.draw(np.random.default_rng(0)) for each in (model(), carried)]
    nearest = (DIRECTIONS @ sphere(1500).vertices.T).argmax(axis=0)
    changes = [drawn[0].vertices - model().mesh.vertices, drawn[1].vertices - carried.mesh.vertices]
    assert error(pose.inverse().turn(changes[1]) / 50, changes[0][nearest]) < 0.2 * error(changes[0], 0)
    assert np.corrcoef(drawn[0].colours[nearest, 0], drawn[1].colours[:, 0])[0, 1] > 0.8
    onto = procrustes(model().mesh.vertices[nearest], carried.mesh.vertices)
    assert error(carried.landmarks.points, onto(marks.points)) < 50 * 0.02


def test_what_a_base_mesh_has_beyond_the_model_stays_as_it_is():
    base = joined(member(7, 1500), ball([0, 0, -4], 1.5, 500))
    fit = Solver(model(), base).fit(scan(1))
    assert error(fit.vertices[:1500], surface_of(1, sphere(1500).vertices)) < 0.02
    assert (
        error(procrustes(base.vertices[1500:], fit.shape[1500:])(base.vertices[1500:]), fit.shape[1500:])
        < 3e-3
    )


def test_a_model_is_not_carried_onto_something_else():
    with pytest.raises(InputError, match="does not fit Ball"):
        Solver(model(), replace(sphere(900), name="Ball"))


@pytest.mark.parametrize("solver", [plain_solver, trained_solver])
@pytest.mark.parametrize("target", ["sphere", "mirror image", "smooth patch"])
def test_a_wrong_target_is_never_called_good(solver, target):
    smooth = sphere(6000).vertices @ [-0.5, -0.6, 0.6] > 0.85
    mesh = {
        "sphere": sphere(6000),
        "mirror image": replace(scan(1), vertices=scan(1).vertices * [1, 1, -1]),
        "smooth patch": cropped(scan(1), smooth),
    }[target]
    verdict = solver().fit(mesh).verdict
    assert verdict.grade in (["failed"] if target == "sphere" else ["failed", "check"])
    assert len(verdict.reason.split()) > 5


def test_the_two_way_check_measures_the_way_home():
    measures = Solver(model(), settings=Settings(two_way=True)).fit(scan(1)).verdict.measures
    assert 0 < measures["two_way"] < 0.015
    assert verdict_on({**measures, "two_way": 0.04}).grade == "check"


@pytest.mark.parametrize(
    ("change", "grade", "words"),
    [
        ({"rival": 0.95}, "check", "Another pose fits 95% as well"),
        ({"folded": 0.1}, "failed", "10.0% of its edges are folded"),
        ({"distance": np.nan}, "failed", "from the target"),
        ({"likeness": 0.1}, "failed", "unlike"),
        ({"likeness": 0.1, "markers": 25}, "check", "unlike"),
    ],
)
def test_the_verdict_names_its_reason(change, grade, words):
    verdict = verdict_on({"coverage": 1.0} | change)
    assert verdict.grade == grade and words in verdict.reason
