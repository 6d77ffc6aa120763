"""The solver's table and single parts of it, against known answers."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shapes import any_pose, cropped, error, member, moved, plain_solver, scan, sphere, truth

from densecorr.core import Markers, Model, Solver
from densecorr.core.features.fields import OF_SHAPE
from densecorr.core.geometry.similarity import Similarity
from densecorr.core.model.model import TRAINED
from densecorr.core.model.template import Template
from densecorr.core.training.calibration import GAIN, best_tuning
from densecorr.core.warp.deformations.base import Deformation, Deformed, Motion, Pose
from densecorr.core.warp.deformations.kernels import Smooth
from densecorr.core.warp.deformations.modes import Stretch
from densecorr.core.warp.optimiser import Optimiser
from densecorr.core.warp.scan import Scan
from densecorr.core.warp.setup import Setup
from densecorr.core.warp.stages import ALL, FINE, MIDDLE, SCHEDULE
from densecorr.core.warp.starts.base import Proposal
from densecorr.core.warp.starts.rigid import given_pose, searched_poses
from densecorr.core.warp.step import DenseJacobian, DensePrior, Quadratic
from densecorr.core.warp.terms.base import Iterate, Term
from densecorr.core.warp.terms.membrane import CRUSHED, STRAIN_ERROR, MembraneTerm


@cache
def setup():
    return Setup(Model.from_mesh(member(0)), Template(member(0)))


def twist(points, rate):
    """About x, by `rate` radians for each unit along it. Returns the points and how each has turned."""
    rotations = Rotation.from_rotvec(np.outer(rate * points[:, 0], [1, 0, 0])).as_matrix()
    return (rotations @ points[:, :, None])[:, :, 0], rotations


class Twist(Deformation):
    """Nonlinear, and it turns the surface: all that a new deformation has to write."""

    def at_rest(self):
        return np.zeros(1, "f4")

    def bind(self, probes, scales):
        def mover(values, points):
            twisted, rotations = twist(points, values[0])
            slope = points[:, :1] * np.cross([1, 0, 0], twisted)
            return Motion(twisted.astype("f4"), DenseJacobian(slope.reshape(-1, 1).astype("f4")), rotations)

        return mover

    def prior(self, values, state, scales):
        return DensePrior(values, np.ones(1, "f4"))


def with_twist(schedule=SCHEDULE):
    *before, pose = schedule.deformations.items()
    return replace(schedule, deformations=dict([*before, (Twist, ALL), pose]))


def twisted(seed, rate):
    """A scan, and where the reference's vertices truly lie on it."""
    target = scan(seed)
    return replace(target, vertices=twist(target.vertices, rate)[0]), twist(truth(seed), rate)[0]


def test_a_new_deformation_finds_what_the_table_could_not():
    target, true = twisted(1, 0.6)
    before, after = (
        Solver(reference=member(0), schedule=each).fit(target) for each in (SCHEDULE, with_twist())
    )
    assert error(after.vertices, true) < 0.2 * error(before.vertices, true)
    assert after.verdict.grade == "good"


def test_a_new_start_may_propose_a_deformations_values():
    def wrung(setup, scan, markers):
        for rate in (-2.4, 2.4):
            yield Proposal(scan, setup.template.to_unit.inverse(), {Twist: np.array([rate], "f4")})

    target, true = twisted(0, 2.4 * setup().template.to_unit.scale)
    fit = Solver(reference=member(0), schedule=replace(with_twist(), starts=[wrung])).fit(target)
    assert error(fit.vertices, true) < 0.05 * error(truth(0), true)


def test_a_new_term_has_its_say():
    class Lift(Term):
        """Wants the first sample 0.02 farther along x than it rests, whatever the target says."""

        def quadratic(self, now):
            ours = now.deform(
                self.matcher.setup.probes(rest, self.matcher.setup.template.surface.picking([0]))
            )
            free = {kind: each for kind, each in ours.jacobians.items() if kind is not Pose}
            gap = ours.points - rest - [0.02, 0, 0]
            return Quadratic(free, 1e8 * np.eye(3, dtype="f4")[None], (1e8 * gap).astype("f4"))

    rest = setup().vertices.rest[:1]
    optimiser = Optimiser(setup(), replace(SCHEDULE, terms={**SCHEDULE.terms, Lift: ALL}))
    state = optimiser.advanced(optimiser.start(setup().template.fields, Similarity())).state
    assert optimiser.surface(state).vertices[0] - rest[0] == pytest.approx([0.02, 0, 0], abs=1e-3)


@pytest.mark.parametrize("kind", [Stretch, Smooth, Twist, Pose])
def test_a_jacobian_is_the_slope_of_the_composed_deformations(kind):
    optimiser, rng = Optimiser(setup(), with_twist()), np.random.default_rng(0)
    probes, rest = optimiser.matchers[0].probes, optimiser.at_rest()
    bumps = 0.002 * rng.normal(size=rest.values[Smooth].shape).astype("f4")
    state = rest.with_values({Twist: np.array([1.5], "f4"), Smooth: bumps})
    here, own = optimiser.deformed(probes, state, FINE), kind(setup())
    # Along x, the twist would also shear what came before it, which a turn leaves out.
    change = {Stretch: np.eye(6)[2], Smooth: 0 * bumps + [0, 1e-3, 0], Twist: [0.01], Pose: [1e-3] * 7}[kind]
    change = np.array(change, "f4")
    state = state.with_values({kind: own.stepped(state.values[kind], change)})
    motion = state.values[Pose](optimiser.deformed(probes, state, FINE).points) - here.points
    assert error(here.jacobians[kind].times(change), motion) < 0.01 * error(motion, 0)


def test_a_part_that_is_left_out_stays_at_rest():
    optimiser = Optimiser(setup(), SCHEDULE.without(Smooth))
    target = Template(member(1)).fields
    values = optimiser.advanced(optimiser.start(target, Similarity())).state.values
    assert not values[Smooth].any() and values[Stretch].any()


def membrane_of(move):
    """The term's quadratic for samples moved so. Their one unknown is growth, so it shows each link."""
    optimiser = Optimiser(setup(), SCHEDULE)
    matcher, attempt = (
        optimiser.matchers[MIDDLE.sampling],
        optimiser.start(setup().template.fields, Similarity()),
    )
    points = move(matcher.probes.rest)
    growth = DenseJacobian(points.reshape(-1, 1).astype("f4"))
    now = Iterate(attempt, MIDDLE, matcher, Deformed(points, {Stretch: growth}, None), None, None, ())
    return MembraneTerm(matcher).quadratic(now)


@pytest.mark.parametrize(
    "move",
    [np.copy, lambda p: 3 * p, lambda p: 0.7 * p, lambda p: p * [1, -1, -1], lambda p: twist(p, 1)[0]],
    ids=["at rest", "stretched", "a little shrunk", "half a turn", "twisted"],
)
def test_the_membrane_yields_freely(move):
    assert membrane_of(move) is None


@pytest.mark.parametrize("share", [0.1, 0.3, 0.6])
def test_the_membrane_pushes_a_crushed_link_back_to_half_its_length(share):
    found = membrane_of(lambda points: share * any_pose(1, offset=0)(points))
    links = found.jacobians[Stretch].times(np.ones(1, "f4"))
    slopes = np.einsum("qd,qd->q", found.gradients, links)
    curvatures = np.einsum("qd,qde,qe->q", links, found.hessians, links)
    assert curvatures == pytest.approx((share / STRAIN_ERROR) ** 2, rel=1e-3)
    assert share * (1 - slopes / curvatures) == pytest.approx(max(share, CRUSHED), abs=1e-3)


def test_the_membrane_keeps_crossed_markers_from_folding_the_surface():
    near = np.argsort(-sphere().vertices @ [-0.6, 0.8, 0])[[0, 25]]
    markers = Markers(truth(0)[near], truth(0)[near[::-1]], ("a", "b"))

    def folded(schedule):
        corners = Solver(reference=member(0), schedule=schedule).fit(member(0), markers).vertices[faces]
        return (np.linalg.det(corners) < 0).sum()

    faces = sphere().triangles
    assert folded(SCHEDULE) < folded(SCHEDULE.without(MembraneTerm))


def gap_of(proposal, pose):
    return error(proposal.frame(setup().template.to_unit(truth(0))), pose(truth(0))) / pose.scale


@pytest.mark.parametrize(("seed", "scale"), [(1, 1), (2, 1e-3), (3, 1e3)])
@pytest.mark.parametrize("beyond", [-2, -0.3], ids=["whole", "cropped"])
def test_the_search_finds_a_known_pose_first(seed, scale, beyond):
    pose, target = any_pose(seed, scale), scan(0)
    target = moved(cropped(target, target.vertices[:, 0] > beyond), pose)
    assert gap_of(next(searched_poses(setup(), Scan(target), None)), pose) < 0.01


def test_a_given_pose_is_refined_if_near_and_not_tried_if_far():
    near = Similarity(Rotation.from_rotvec([0.1, -0.15, 0.1]).as_matrix(), 1.1, np.array([0.1, 0, -0.05]))
    assert gap_of(next(given_pose(setup(), Scan(moved(scan(0), near)), None)), near) < 0.01
    assert not list(given_pose(setup(), Scan(moved(scan(0), any_pose(1, offset=50))), None))


def distance_to(best):
    def numbers(tuning):
        return np.log(np.r_[tuning.amplitudes, tuning.evidence, np.array(tuning.trust)[OF_SHAPE][:1]])

    return lambda tuning: 0.01 + float(np.abs(numbers(tuning) - numbers(best)).sum())


@pytest.mark.parametrize(
    ("amplitudes", "trust"),
    [((1, 1, 1, 1), 1), ((1.8,) * 4, 1), ((1, 1.8**2, 1, 1), 1), ((1, 1, 1, 1.8), 0.55), ((1, 1, 1, 1), 1.8)],
    ids=str,
)
def test_calibration_finds_a_known_best_tuning(amplitudes, trust):
    best = replace(
        TRAINED,
        amplitudes=tuple(np.multiply(TRAINED.amplitudes, amplitudes)),
        trust=tuple(np.multiply(TRAINED.trust, np.where(OF_SHAPE, trust, 1))),
    )
    found = best_tuning(distance_to(best))
    assert found.amplitudes == pytest.approx(best.amplitudes) and found.trust == pytest.approx(best.trust)


def test_calibration_takes_no_gain_that_may_be_luck():
    assert best_tuning(lambda tuning: 1 if tuning == TRAINED else 1 - GAIN / 2) == TRAINED


def test_a_scan_is_described_once_for_many_fits_and_can_still_lose_a_part():
    solver, target = plain_solver(), scan(1)
    described, top = Scan(target), (target.vertices[:, 2] > 0.5) * 1.0
    for exclude in (None, top, None):
        fits = (solver.fit(each, exclude=exclude) for each in (described, target))
        assert np.array_equal(*(fit.vertices for fit in fits))
