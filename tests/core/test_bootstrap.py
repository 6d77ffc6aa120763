"""From loose scans to a model."""

from dataclasses import replace

import numpy as np
import pytest
import shapes
from shapes import any_pose, cropped, error, member, moved, scan, truth

from densecorr.core import InputError, Mesh, Settings, Solver
from densecorr.core.bootstrapping.bootstrap import bootstrap
from densecorr.core.bootstrapping.choice import choose_reference
from densecorr.core.bootstrapping.group import imputed
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.core.geometry.surface import weld
from densecorr.core.jobs import Subject
from densecorr.core.progress import silent

SEEDS = range(1, 7)
POSES = {seed: any_pose(seed, scale=10.0 ** (seed % 3)) for seed in SEEDS}


def half(mesh):
    return cropped(mesh, mesh.vertices[:, 0] > -0.3)


@pytest.fixture(scope="module")
def found():
    scans = [moved((half if seed == 1 else replace)(scan(seed, seed > 2)), POSES[seed]) for seed in SEEDS]
    scans += [shapes.ball((0, 0, 0), 1, 2000), Mesh(np.zeros((3, 3)), name="speck")]
    marks = Landmarks(np.r_[member(0).vertices[[5]], [[np.nan] * 3]], ("here", "lost"))
    return bootstrap(scans, Subject(replace(member(0), groups={"all": np.ones(2500)}), marks), rounds=1)


def test_first_fits_are_checked_both_ways_if_that_is_asked_for(monkeypatch):
    monkeypatch.setattr(Solver, "_round_trip", lambda self, fit: 0.5)
    with pytest.raises(InputError, match="Warped back"):
        bootstrap([scan(seed) for seed in (1, 2, 3)], member(0), Settings(two_way=True))


def test_bad_scans_are_listed_and_kept_out(found):
    assert [each.verdict == "good" for each in found.scans] == [True] * 6 + [False] * 2
    assert "speck" in found.scans[-1].reason
    assert found.model.members == len(found.members) == 6


def test_members_lie_on_their_scans_and_slide_less_than_under_the_reference_alone(found):
    errors = [
        [
            error(vertices, truth(seed))
            for vertices in (
                POSES[seed].inverse()(fit.vertices),
                shapes.plain_solver().fit(scan(seed, seed > 2)).vertices,
            )
        ]
        for seed, fit in zip(SEEDS[1:], found.members[1:], strict=True)
    ]
    grouped, alone = np.mean(errors, axis=0)
    assert grouped < alone


def test_the_model_keeps_the_references_mesh_and_takes_the_scans_colour(found):
    model = found.model
    assert np.array_equal(model.mesh.corners, member(0).corners) and list(model.mesh.groups) == ["all"]
    assert np.allclose(model.landmarks.points[0], model.mesh.vertices[5], atol=1e-4)
    assert np.isnan(model.landmarks.points[1]).all()
    assert np.corrcoef(model.mesh.colours[:, 0], member(0, painted=True).colours[:, 0])[0, 1] > 0.8
    assert Solver(model).fit(scan(50)).verdict.grade == "good"


def test_unseen_parts_come_from_the_other_members_and_not_from_the_fit():
    rng, ball = np.random.default_rng(0), shapes.sphere(500)
    modes = ball.vertices[None] * np.eye(3)[:, None]
    true = ball.vertices + np.tensordot(0.1 * rng.normal(size=(16, 3)), modes, 1)
    seen = np.ones((16, 500), bool)
    seen[:3] = ball.vertices[:, 0] > 0
    result = imputed(np.where(seen[..., None], true, 9), seen, weld(ball), ball.vertices)
    assert np.allclose(result[seen], true[seen], atol=1e-6)
    assert error(result[~seen], true[~seen]) < 0.25 * error(
        np.tile(true.mean(axis=0), (16, 1, 1))[~seen], true[~seen]
    )


def test_the_chosen_reference_is_whole_and_clean():
    dirty = shapes.soup(shapes.joined(member(3), shapes.ball((2, 0, 0), 0.05)))
    scans = [half(member(1)), Mesh(member(2).vertices), replace(dirty, name="whole"), half(member(4))]
    chosen = choose_reference([Subject(mesh) for mesh in scans], silent).mesh
    assert (chosen.name, len(chosen.vertices)) == ("whole", 2500)


def test_too_few_scans_or_too_few_good_fits_are_refused_with_the_cause():
    with pytest.raises(InputError, match="needs 3 to"):
        bootstrap([scan(1), scan(2)])
    with pytest.raises(InputError, match=r"Only 1 of the 3 scans fit well.*speck"):
        bootstrap([scan(1), *[Mesh(np.zeros((3, 3)), name="speck")] * 2], member(0))
    with pytest.raises(InputError, match="same shape"):
        bootstrap([scan(1)] * 3, member(0))
