"""Procrustes analysis, PCA, the summary, and the page."""

import json
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st
from shapes import any_pose, ball, joined, member, moved
from specimens import landmark_sets

from densecorr.core import InputError, Mesh, Model
from densecorr.core.formats.packed import PackedModel
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.core.geometry.similarity import centred, centroid_size, nearest_rotation
from densecorr.core.model.components import Components, decompose, summary_of
from densecorr.core.progress import silent
from densecorr.core.statistics.analysis import AnalysisOptions, analyse_landmarks, describe, project
from densecorr.core.statistics.distribution import PointDistributionModel
from densecorr.core.training.collection import collect
from densecorr.core.views.picture import Camera, render

# From menpo 0.11.1 (GeneralizedProcrustesAnalysis, then PCAModel with 0.9 of the variance active) and
# menpofit 0.7.1 (OrthoPDM), on `landmark_sets`.
MENPO = json.loads(Path(__file__).with_name("menpo_values.json").read_text("utf-8"))


def close(found, expected, tolerance=1e-6):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("axes", [2, 3])
def test_procrustes_and_pca_agree_with_menpo(axes):
    shapes, menpo = landmark_sets(axes), {key: np.array(value) for key, value in MENPO[f"{axes}D"].items()}
    model = PointDistributionModel.of(shapes).with_active(0.9)
    # menpo works in the place and size of the unaligned shapes' average; one similarity leads there.
    mean = menpo["mean"].reshape(-1, axes)
    turn, scale = nearest_rotation(mean.T @ model.mean).T, centroid_size(mean) / centroid_size(model.mean)

    def theirs(shape):
        return (scale * shape @ turn + mean.mean(axis=0)).ravel()

    def agreeing_signs(vectors, expected):
        rows = (vectors @ turn).reshape(len(expected), -1)
        signs = np.sign((rows * expected).sum(axis=1))
        close(rows * signs[:, None], expected)
        return signs

    close(theirs(model.mean), menpo["mean"])
    close(theirs(model.aligned(shapes[-1])), menpo["aligned_last"])
    close(scale**2 * model.variances, menpo["variances"])
    assert model.active == menpo["active"]
    close(scale**2 * np.array([model.kept_variance, model.noise_variance]), [menpo["kept"], menpo["noise"]])
    weights = scale * model.project(shapes[-1])
    close(agreeing_signs(model.components[:3], menpo["components"]) * weights[:3], menpo["weights_last"][:3])
    close(theirs(model.instance(weights / scale)), menpo["reconstructed_last"])
    if axes == 2:
        agreeing_signs(model.basis[[0, 1, 4, 5, 6]], menpo["ortho_basis"])


@given(st.sampled_from([2, 3]), st.booleans(), st.integers(3, 40))
def test_members_are_rebuilt_and_the_basis_is_orthonormal(axes, scaling, members):
    shapes = landmark_sets(axes, members)
    model = PointDistributionModel.of(shapes, scaling=scaling)
    close(model.reconstruct(shapes[1]), shapes[1], 1e-4)
    scores = np.array([model.project(shape, normalised=True) for shape in shapes])
    close(np.cov(scores.T), np.eye(model.active), 1e-4)
    close(model.instance(scores[1], normalised=True), model.aligned(shapes[1]), 1e-4)
    assert len(model.similarity) == {2: 3, 3: 6}[axes] + scaling
    close(np.tensordot(model.basis, model.basis, [(1, 2), (1, 2)]), np.eye(len(model.basis)))
    shifted = model.instance([1, -2]) + 7
    close(model.from_parameters(model.parameters(shifted)), shifted)


@given(st.permutations(range(9)))
def test_signs_and_frame_do_not_depend_on_the_order(order):
    shapes = landmark_sets(3)
    close(*(PointDistributionModel.of(each).components for each in (shapes, shapes[order])))


def test_size_is_kept_if_asked():
    shapes = landmark_sets(2)
    unscaled = PointDistributionModel.of(shapes, scaling=False)
    assert centroid_size(unscaled.aligned(shapes[8])) == pytest.approx(centroid_size(shapes[8]))


@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("mirrored", [[4], [0, 1, 5, 8]])
def test_mirror_images_are_named_and_score_as_their_originals(axes, mirrored):
    def analysed():
        sets = [(f"s{row}", Landmarks(shape.copy())) for row, shape in enumerate(shapes)]
        return analyse_landmarks(sets, AnalysisOptions())

    shapes = landmark_sets(axes, points=9)
    plain = analysed()
    shapes[mirrored, :, 1] *= -1
    found = analysed()
    assert not plain.notes and found.notes[0].endswith(f": {', '.join(f's{row}' for row in mirrored)}.")
    close(found.scores.distances, plain.scores.distances)
    close(found.scores.sizes, [np.sqrt(((shape - shape.mean(axis=0)) ** 2).sum()) for shape in shapes])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda shapes: shapes[:2], "needs 3 to"),
        (lambda shapes: [any_pose(seed, 1 + seed)(shapes[0]) for seed in range(4)], "same shape"),
        (lambda shapes: [*shapes, shapes[0][:5]], "Shape 10: 5 points"),
        (lambda shapes: [*shapes, 0 * shapes[0]], "Shape 10: all its points"),
        (lambda shapes: [*shapes, np.r_[shapes[0][:5], [[np.nan] * 3]]], r"Shape 10: .*missing \(6\)"),
    ],
)
def test_shapes_that_cannot_be_analysed_are_refused(spoil, cause):
    with pytest.raises(InputError, match=cause):
        PointDistributionModel.of(spoil(landmark_sets(3)))


def test_landmarks_are_matched_by_name_and_missing_ones_are_named():
    shapes, names = landmark_sets(3), tuple("abcdef")
    sets = [(f"s{row}", Landmarks(shape, names)) for row, shape in enumerate(shapes)]
    expected = analyse_landmarks(sets, AnalysisOptions()).scores.weights
    sets[2] = "s2", Landmarks(shapes[2][::-1], names[::-1])
    close(analyse_landmarks(sets, AnalysisOptions()).scores.weights, expected)
    sets[0] = "s0", Landmarks(shapes[0][1:], names[1:])
    with pytest.raises(InputError, match=r"missing: s0 lacks a\."):
        analyse_landmarks(sets, AnalysisOptions())
    found = analyse_landmarks(sets, AnalysisOptions(common=True))
    close(found.scores.sizes, [centroid_size(shape[1:]) for shape in shapes])
    assert found.notes[0].endswith("them: a.")


@pytest.mark.parametrize(("members", "points"), [(3, 5), (12, 30), (30, 3)])
def test_generalisation_is_that_of_leaving_each_member_out(members, points):
    rows = centred(np.random.default_rng(0).normal(size=(members, 3 * points)))
    summary, errors = summary_of(decompose(rows.reshape(members, points, 3), 3)), []
    for index, row in enumerate(rows):
        others = np.delete(rows, index, axis=0)
        axes, left = np.linalg.svd(centred(others))[2], row - others.mean(axis=0)
        errors.append([np.linalg.norm(axes[count:] @ left) for count in range(len(summary.generalisation))])
    close(summary.generalisation, np.mean(errors, axis=0) / np.sqrt(points), 1e-4)


def test_specificity_of_two_clusters_is_known():
    deviations = np.tile([[[1.0, 0, 0]], [[-1.0, 0, 0]]], (500, 1, 1))
    expected = np.abs(np.abs(np.random.default_rng(1).normal(size=10**5)) - 1).mean()
    close(summary_of(decompose(deviations, 1)).specificity, [1, expected], 0.05)


@pytest.mark.parametrize(("members", "rank", "kept"), [(3, 30, 0), (20, 2, 0), (20, 30, 3)])
def test_a_summary_keeps_too_few_scores_to_rebuild_a_member(members, rank, kept):
    rng = np.random.default_rng(0)
    rows = centred(rng.normal(size=(members, rank)) @ rng.normal(size=(rank, 60)))
    summary = summary_of(decompose(rows.reshape(members, -1, 3), 3))
    assert summary.scores.shape == (members, kept)
    with pytest.raises(ValueError, match="does not fit"):
        replace(summary, variances=np.zeros((2, 2)))


@cache
def trained():
    members = [moved(member(seed, 300), any_pose(seed, seed)) for seed in range(1, 16)]
    collection = collect(members, silent, None)
    found = decompose(collection.deviations, 10)
    model = Model(
        collection.mean, found.components, Components.none(300), members=15, summary=summary_of(found)
    )
    return members, found, PackedModel.of(model, "<script>x</script>")


def test_projection_gives_the_members_their_scores_from_training():
    members, found, packed = trained()
    scores = project(packed, members, 15, AnalysisOptions(normalised=True)).scores
    close(scores.weights, (found.scores / np.sqrt(found.variances))[:, :10], 0.01)
    cloud = project(packed, [Mesh(members[0].vertices)], 1, AnalysisOptions(4, normalised=True)).scores
    close(cloud.weights[0], scores.weights[0, :4])


def test_projection_refuses_all_strangers_by_name():
    (good, *_), _, packed = trained()
    strangers = [
        replace(member(1, 200), name="fewer"),
        replace(good, vertices=np.random.default_rng(0).permutation(good.vertices), name="shuffled"),
        replace(good, vertices=-good.vertices, name="flipped"),
        replace(good, vertices=good.vertices * np.nan, name="void"),
    ]
    causes = r"model: fewer \(200 .* shuffled \(the same count.* flipped \(mirrored\), void \(.*NaN"
    with pytest.raises(InputError, match=causes):
        project(packed, [good, *strangers], 5, AnalysisOptions())


def test_the_page_is_whole_and_names_stay_text():
    page = describe(trained()[2], AnalysisOptions(2, title="<script>x</script>")).page
    assert "<script" not in page and "&lt;script&gt;" in page
    assert re.findall(r'(?:src|href)="(.{10})', page) == ["data:image"] * 10
    assert page.count("<svg") == 7 and "member1" not in page


def test_a_picture_shows_the_nearest_surface_the_right_way_up():
    mesh = joined(ball((0, 0.5, 2), 0.3), ball((0, 0, 0), 1))
    colours = np.repeat([[1.0, 0, 0], [0, 0, 1]], 200, axis=0)
    pixels = render(mesh.vertices, mesh.triangles, Camera.framing(mesh.vertices, np.eye(3)), colours, 40)
    assert [pixels[row, 20, :3].argmax() for row in (30, 10)] == [0, 2]
    assert pixels[..., 3].mean() / 255 == pytest.approx(np.pi / 4 / 1.04**2, abs=0.03)
