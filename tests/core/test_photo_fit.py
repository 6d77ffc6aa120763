"""Matching a model to images: derivatives, known answers, and what is said of bad landmarks."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from densecorr.core import InputError, head_model
from densecorr.core.arrays import length, to_linear, to_srgb
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.core.geometry.raster import z_buffer
from densecorr.core.geometry.similarity import procrustes
from densecorr.core.model.components import Components
from densecorr.core.morphable.morphable import Morphable
from densecorr.core.photo.basis import basis_of
from densecorr.core.photo.estimate import OWN, Canvas, Estimate, Sight
from densecorr.core.photo.fitting import RULES, fit_photos
from densecorr.core.photo.lighting import shading
from densecorr.core.photo.pose import first_camera, paired
from densecorr.core.photo.scene import Camera, Light, Photo
from densecorr.core.photo.terms import landmark_term, pixel_term
from densecorr.core.photo.visibility import reached, visible

SIZE = 256
FRONT = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
SUN = np.array([0.48, -0.36, -0.8])
LIGHT = Light(np.array([0.3, 0.3, 0.35]), np.array([0.7, 0.65, 0.6]), SUN, 0.05, 8.0, np.ones(3), np.zeros(3))
NONE = np.full((68, 2), np.nan)
FIVE = [30, 36, 45, 48, 54]
SWAPPED = [30, 45, 36, 54, 48]


@cache
def basis():
    return basis_of(head_model())


@cache
def scene(yaw=20):
    turn = Rotation.from_euler("yz", [yaw, 8], degrees=True).as_matrix() @ FRONT
    camera = Camera(turn, [0, 0.01, 0.6] - turn @ basis().centre, 520.0, (SIZE, SIZE))
    return Estimate(basis(), Morphable(head_model()).random(np.random.default_rng(3)), camera, LIGHT)


@cache
def photo(yaw=20):
    true = scene(yaw)
    surface, camera = basis().shaped(true.face.shape), true.camera
    sunlit = reached(SUN @ camera.rotation, surface.vertices, surface.triangles, surface.normals)
    factor, added = shading(LIGHT, camera, surface.vertices, surface.normals, sunlit, basis().sky)
    colours = to_srgb(to_linear(basis().colours + basis().tints @ true.face.colour) * factor + added)
    places = np.c_[(camera.project(surface.vertices) + 0.5) / SIZE, -camera.seen(surface.vertices)[:, 2]]
    pixels = np.nan_to_num(z_buffer(places, surface.triangles, colours, SIZE), nan=0.85)
    marks = camera.project(landmark_term(true, NONE, Sight(true)).points(true))
    marks += np.random.default_rng(yaw % 360).normal(0, 1, marks.shape)
    return Photo(np.rint(255 * pixels.clip(0, 1)).astype(np.uint8), Landmarks(marks))


def marked(points, names=None):
    return replace(photo(), landmarks=Landmarks(points, names))


def named(numbers):
    return tuple(str(number + 1) for number in numbers)


def error(weights):
    """As a share of the mean head's."""
    face = np.flatnonzero(basis().region == 1)
    true = basis().points(scene().face.shape, face)
    found, mean = (basis().points(each, face) for each in (weights, 0 * weights))
    return (
        length(procrustes(found, true)(found) - true).mean()
        / length(procrustes(mean, true)(mean) - true).mean()
    )


@cache
def fitted():
    return fit_photos(head_model(), [photo()])


@pytest.mark.parametrize("kind", ["landmarks", "pixels"])
def test_derivatives_match_finite_differences(kind):
    rng = np.random.default_rng(0)
    at = replace(
        scene(), light=replace(LIGHT, gloss=0.3, gain=np.array([0.9, 1, 1.2]), offset=np.full(3, 0.01))
    )
    at = replace(at, face=replace(at.face, shape=0 * at.face.shape))  # where single precision loses nothing
    term = landmark_term(at, photo().landmarks.points, Sight(at))
    if kind == "pixels":
        term = pixel_term(at, Sight(at), Canvas.around(at, photo()).blurred(2), 0.01, moves=True)
    jacobian = term.linearised(at)[1]
    shapes, count = len(at.face.shape), jacobian.shape[2]
    steps = list(1e-6 * np.eye(count)[-OWN:])
    steps += [
        1e-4 * rng.normal(size=count) * np.isin(range(count), some)
        for some in (range(shapes), range(shapes, count - OWN))
    ]
    for step in steps:
        change = (term.linearised(at.stepped(step))[0] - term.linearised(at.stepped(-step))[0]) / 2
        # A few samples cross a pixel's border or the edge of the light, where the slope jumps.
        assert np.quantile(np.abs(change - jacobian @ step), 0.98) <= 2e-3 * np.abs(change).mean() + 1e-13


def test_one_photo_gives_shape_camera_and_light():
    (view,) = fitted().views
    assert view.verdict.grade == "good"
    assert error(fitted().face.shape) < 0.5
    assert Rotation.from_matrix(view.camera.rotation @ scene().camera.rotation.T).magnitude() < np.radians(3)
    assert view.light.direction @ SUN > np.cos(np.radians(6))
    assert length(view.landmarks - view.given)[17:].mean() < 1.6


def test_pixels_beat_landmarks_alone():
    alone = fit_photos(head_model(), [photo()], pixels=False)
    assert error(fitted().face.shape) < 0.8 * error(alone.face.shape) < 0.8


def test_a_second_photo_adds_to_the_shape_though_it_is_grey():
    grey = np.rint(photo(-25).pixels @ [0.299, 0.587, 0.114]).astype(np.uint8)[..., None].repeat(3, axis=2)
    both = fit_photos(head_model(), [photo(), replace(photo(-25), pixels=grey)])
    assert [view.verdict.grade for view in both.views] == ["good", "good"]
    assert error(both.face.shape) < error(fitted().face.shape)


def test_a_model_without_colour_in_another_frame_with_its_own_names_on_a_cut_out():
    head, turn = head_model(), 1000 * Rotation.from_rotvec([1, -2, 0.5]).as_matrix()
    names = tuple(f"Point {number}" for number in range(68))
    model = replace(
        head,
        mesh=replace(head.mesh, vertices=head.mesh.vertices @ turn + 500, colours=None),
        shape=Components(head.shape.offsets @ turn.astype(np.float32)),
        colour=Components.none(len(head.mesh.vertices)),
        landmarks=Landmarks(head.landmarks.points @ turn + 500, names),
    )
    cut_out = (photo().pixels != 217).any(axis=2)
    clutter = np.random.default_rng(0).integers(0, 255, (SIZE, SIZE, 3), np.uint8)
    pixels = np.where(cut_out[..., None], photo().pixels, clutter)
    marks = Landmarks(photo().landmarks.points[::-1], names[::-1])
    fit = fit_photos(model, [Photo(pixels, marks, opaque=cut_out)])
    assert np.ptp(fit.views[0].light.directed) < 0.3 * fit.views[0].light.directed.mean()
    assert fit.views[0].verdict.grade == "good"
    assert error(fit.face.shape) < 0.75


def test_the_far_jaw_slides_to_the_silhouette_unless_given_where_it_is():
    true, sight = scene(30), Sight(scene(30))
    vertices = landmark_term(true, NONE, sight).vertices
    slid = np.flatnonzero(vertices != basis().anchors)
    assert len(slid) >= 5 and (set(slid) <= set(range(8)) or set(slid) <= set(range(9, 17)))
    assert np.abs(sight.facing[vertices[slid]]).max() < 0.2
    hidden = true.camera.project(basis().landmarks(true.face.shape))
    assert (landmark_term(true, hidden, sight).vertices == basis().anchors).all()


def test_a_large_photo_is_reduced_in_place():
    large = replace(photo(), pixels=photo().pixels.repeat(6, axis=0).repeat(6, axis=1))
    camera = replace(scene().camera, focal=6 * 520.0, size=(6 * SIZE, 6 * SIZE))
    ramp = np.broadcast_to((np.arange(6 * SIZE) // 6).astype(np.uint8)[:, None], large.pixels.shape)
    canvas = Canvas.around(replace(scene(), camera=camera), replace(large, pixels=ramp))
    spots = np.c_[np.arange(600.0, 900), np.full(300, 700)]
    assert canvas.step == 3
    assert np.mean(255 * canvas.at(spots)[0][:, 0] - (spots[:, 0] - 2.5) / 6) == pytest.approx(0, abs=0.02)


def test_a_square_hides_what_lies_behind_it():
    square = np.array([[-1.0, -1, 5], [1, -1, 5], [1, 1, 5], [-1, 1, 5], [-3, -3, 6], [3, 3, 6]])
    points = np.array([[0.0, 0, 4], [0, 0, 5], [0, 0, 6], [1.1, 0, 6], [1.3, 0, 6]])
    camera = Camera(np.eye(3), np.zeros(3), 100.0, (99, 99))
    assert visible(camera, square, np.array([[0, 1, 2], [0, 2, 3]]), points).tolist() == [1, 1, 0, 0, 1]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda p: (p[FIVE], named(SWAPPED)), "mirrored"),
        (lambda p: (p * [1, -1] + [0, SIZE], None), "mirrored"),
        (lambda p: (p[FIVE[:4]], named(FIVE[:4])), "too few"),
        (lambda p: (p[:40], None), "no names"),
        (lambda p: (p[FIVE], tuple("abcde")), "share no name"),
        (lambda p: (3 * p, None), "outside the image"),
        (lambda p: (p / SIZE, None), "in pixels"),
        (lambda p: (np.random.default_rng(0).permutation(p), None), "out of order"),
    ],
)
def test_senseless_landmarks_are_refused(change, words):
    bad = marked(*change(photo().landmarks.points))
    with pytest.raises(InputError, match=words):
        first_camera(basis(), bad, paired(basis(), bad))


def test_the_manual_states_every_rule():
    page = (Path(__file__).parents[2] / "docs" / "photo-method.md").read_text("utf-8")
    for rule in RULES:
        assert re.search(rf"\| `{rule.measure}` \|.*\| [<>] {rule.check} \|", page)


def test_a_model_without_landmarks_is_refused():
    with pytest.raises(InputError, match="put markers on its reference"):
        fit_photos(replace(head_model(), landmarks=None), [photo()])


def test_one_wrong_landmark_is_named_and_does_no_harm():
    points = photo().landmarks.points.copy()
    points[33] += [30, -20]
    fit = fit_photos(head_model(), [marked(points)])
    assert fit.views[0].verdict.grade == "check"
    assert "andmark 34 " in fit.views[0].verdict.reason
    assert error(fit.face.shape) < 1.1 * error(fitted().face.shape)


def test_landmarks_of_another_image_are_not_called_good():
    verdict = (
        fit_photos(head_model(), [marked(photo().landmarks.points + np.array([25, -45]))]).views[0].verdict
    )
    assert verdict.grade != "good"
    assert "misplaced" in verdict.reason
