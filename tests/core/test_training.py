from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.linalg import eigh
from shapes import (
    any_pose,
    error,
    member,
    model,
    moved,
    plain_solver,
    scan,
    trained_solver,
    truth,
    with_faces,
)

from densecorr.core import InputError, Solver, train
from densecorr.core.features.fields import DISTANCE
from densecorr.core.geometry.similarity import Similarity
from densecorr.core.model.components import principal_components
from densecorr.core.model.model import oriented_pca
from densecorr.core.progress import silent
from densecorr.core.training.collection import collect


@given(st.integers(0, 10_000))
def test_oriented_pca_maximises_the_papers_ratio(seed):
    matching, random = (
        root @ root.T + 0.1 * np.eye(5) for root in np.random.default_rng(seed).normal(size=(2, 5, 5))
    )
    found = oriented_pca(matching[None], random[None], 3)[0]
    assert np.allclose(found.T @ matching @ found, np.eye(3))
    assert np.allclose(found.T @ random @ found, np.diag(eigh(random, matching)[0][::-1][:3]))


def test_components_reproduce_the_covariance():
    data = np.random.default_rng(0).normal(size=(6, 4, 3)).astype(np.float32)
    data -= data.mean(axis=0)
    found = principal_components(data, 100)
    rows = found.offsets.reshape(5, -1)
    assert np.allclose(rows.T @ rows, np.cov(data.reshape(6, -1).T), atol=1e-5)
    assert principal_components(data, 2).variance == pytest.approx((rows**2).sum(), rel=1e-5)


def test_members_pose_and_unit_do_not_reach_the_shape():
    members = [member(seed) for seed in range(1, 6)]
    posed = [moved(mesh, any_pose(seed, 10.0**seed)) for seed, mesh in enumerate(members)]
    plain, scattered = (collect(meshes, silent, None) for meshes in (members, posed))
    sizes = [
        np.linalg.norm(c.deviations, axis=2) / c.mean.vertices.var(axis=0).sum() ** 0.5
        for c in (plain, scattered)
    ]
    assert np.allclose(*sizes, atol=1e-4)


def test_the_mean_keeps_the_members_pose_and_unit():
    pose = any_pose(1, 100.0)
    mean = collect([moved(member(seed), pose) for seed in range(1, 30)], silent, None).mean
    assert error(pose.inverse()(mean.vertices), truth(0)) < 0.03


def test_signed_distance_is_the_best_preserved_feature():
    stage = model().statistics[-1]
    ratios = np.einsum("qii->i", stage.random) / np.einsum("qii->i", stage.matching)
    assert ratios.argmax() == DISTANCE and ratios.min() > 1


def test_training_at_least_halves_the_error():
    plain, trained = (
        np.mean([error(solver.fit(scan(seed)).vertices, truth(seed)) for seed in (1, 2, 3)])
        for solver in (plain_solver(), trained_solver())
    )
    assert trained < plain / 2


def test_three_members_are_enough_and_need_no_colour_in_common():
    small = train(member(seed, painted=seed != 11) for seed in (10, 11, 12))
    fit = Solver(small).fit(scan(1))
    assert len(small.shape) == 2 and fit.verdict.grade == "good"
    assert error(fit.vertices, truth(1)) < 0.6 * error(truth(0), truth(1))


def test_a_thousand_members_are_read_once_each():
    members = (member(seed, 150) for seed in range(1, 1001))
    collection = collect(members, silent, 1000)
    assert collection.deviations.shape == (1000, 150, 3) and next(members, None) is None
    assert error(collection.mean.vertices, member(0, 150).vertices) < 0.01


def test_drawn_members_vary_as_the_collection_does():
    rng, mean = np.random.default_rng(0), model().mesh.vertices
    spread = np.mean([((model().draw(rng).vertices - mean) ** 2).sum() for _ in range(300)])
    assert spread == pytest.approx(model().shape.variance, rel=0.1)


def shuffled(mesh):
    return replace(mesh, vertices=np.random.default_rng(0).permutation(mesh.vertices))


@pytest.mark.parametrize("position", [0, 3])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda mesh: member(9, 2400), "other vertices or polygons"),
        (lambda mesh: with_faces(mesh, (mesh.triangles + 1) % 2500), "other vertices or polygons"),
        (shuffled, "do not correspond"),
        (lambda mesh: replace(mesh, vertices=mesh.vertices * [-1, 1, 1]), "mirrored"),
        (lambda mesh: moved(mesh, Similarity(shift=np.full(3, np.nan))), "NaN"),
    ],
)
def test_a_member_that_does_not_belong_is_refused_by_name(spoil, cause, position):
    members = [member(seed) for seed in range(1, 6)]
    members.insert(position, replace(spoil(member(9)), name="stranger"))
    with pytest.raises(InputError, match=f"^(Not in correspondence: )?stranger(:| \\().*{cause}"):
        train(members)


@pytest.mark.parametrize(
    ("seeds", "cause"), [((), "at least 3"), ((1, 2), "at least 3"), ((1, 1, 1), "same shape")]
)
def test_a_collection_with_nothing_to_teach_is_refused(seeds, cause):
    with pytest.raises(InputError, match=cause):
        train(map(member, seeds))
