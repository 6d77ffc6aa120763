from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import cKDTree

import densecorr
from densecorr.core import head_model
from densecorr.core.geometry.surface import area_vectors

# iBUG numbers of the points that mirror each other, the head's right first.
MIRRORED = [(1, 17), (5, 13), (8, 10), (18, 27), (22, 23), (32, 36), (37, 46), (40, 43), (49, 55), (60, 56)]


@pytest.fixture(scope="module")
def model():
    return head_model()


@pytest.fixture(scope="module")
def draws(model):
    rng = np.random.default_rng(0)
    return [model.draw(rng) for _ in range(40)]


@pytest.fixture(scope="module")
def at(model):
    """The place of an iBUG landmark on any head of the model."""
    distances, vertices = cKDTree(model.mesh.vertices).query(model.landmarks.points)
    assert distances.max() < 1e-5
    return lambda head, number: head.vertices[vertices[number - 1]]


def test_the_file_is_under_twelve_megabytes():
    assert (Path(densecorr.__file__).parent / "assets/head.densecorr").stat().st_size < 12_000_000


def test_the_mean_is_an_upright_adult_in_metres_facing_minus_y(model, at):
    mean = model.mesh
    assert 0.08 < at(mean, 46)[0] - at(mean, 37)[0] < 0.1
    assert at(mean, 31)[1] == pytest.approx(mean.vertices[:, 1].min(), abs=0.001)
    assert np.all(np.diff([at(mean, number)[2] for number in (9, 58, 67, 63, 52, 34, 31, 30, 29, 28)]) > 0)
    assert mean.vertices[:, 2].min() < at(mean, 9)[2] - 0.03


def test_the_landmarks_are_named_and_symmetric(model, at):
    assert model.landmarks.names == tuple(str(number) for number in range(1, 69))
    for right, left in MIRRORED:
        assert at(model.mesh, left)[0] > 0
        np.testing.assert_allclose(at(model.mesh, right) * [-1, 1, 1], at(model.mesh, left), atol=0.001)


def test_the_four_regions_share_out_every_vertex(model):
    regions = [model.mesh.groups[name] for name in ("eyes", "nose", "mouth", "rest")]
    np.testing.assert_allclose(sum(regions), 1, atol=0.01)
    vertices = cKDTree(model.mesh.vertices).query(model.landmarks.points[[36, 30, 51, 8]])[1]
    np.testing.assert_allclose(np.array(regions)[:, vertices], np.eye(4), atol=0.01)


def test_the_uvs_fill_the_unit_square_without_flips(model):
    uvs = model.mesh.uvs
    assert 0 <= uvs.min() < uvs.max() <= 1
    quads = np.arange(len(uvs)).reshape(-1, 4)
    flat = np.c_[uvs, np.zeros(len(uvs))]
    areas = (area_vectors(flat, quads[:, :3]) + area_vectors(flat, quads[:, [0, 2, 3]]))[:, 2]
    assert areas.min() >= 0
    assert 0.5 < areas.sum() < 1


def test_eyeballs_stay_round_and_under_the_skin(model, draws):
    eyeballs = model.mesh.groups["eyeballs"] > 0.5
    left = eyeballs & (model.mesh.vertices[:, 0] > 0)
    clearances = []
    for head in draws:
        ball = head.vertices[left]
        centre = np.linalg.lstsq(np.c_[2 * ball, np.ones(len(ball))], (ball**2).sum(axis=1), rcond=None)[0][
            :3
        ]
        radii = np.linalg.norm(ball - centre, axis=1)
        assert np.ptp(radii) < 0.0005
        clearances.append(np.linalg.norm(head.vertices[~eyeballs] - centre, axis=1).min() - radii.mean())
    assert np.quantile(clearances, 0.1) > 0


def test_draws_vary_as_adults_do_and_hardly_fold(model, draws, at):
    mouths = [np.linalg.norm(at(head, 55) - at(head, 49)) for head in draws]
    assert 0.045 < np.mean(mouths) < 0.056
    assert 0.002 < np.std(mouths) < 0.006
    usual = area_vectors(model.mesh.vertices, model.mesh.triangles)
    turned = [
        ((area_vectors(head.vertices, head.triangles) * usual).sum(axis=1) < 0).mean() for head in draws
    ]
    assert np.median(turned) < 0.002


def test_skin_tones_vary_while_pupils_stay_dark_and_lips_red(model, draws):
    cheek, brow, lip = cKDTree(model.mesh.vertices).query(model.landmarks.points[[13, 24, 66]])[1]
    eyeballs = np.flatnonzero(model.mesh.groups["eyeballs"] > 0.5)
    pupil = eyeballs[model.mesh.vertices[eyeballs, 1].argmin()]
    colours = np.array([head.colours for head in draws])
    assert np.ptp(colours[:, cheek, 1]) > 0.25
    assert colours[:, pupil].max() < 0.1
    mean = model.mesh.colours
    assert mean[brow].sum() < 0.85 * mean[cheek].sum()
    assert mean[lip, 0] / mean[lip, 1] > 1.1 * mean[cheek, 0] / mean[cheek, 1]
