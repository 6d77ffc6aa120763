"""The lifted texture, and the frame that a landmark file is taken to be in."""

from dataclasses import replace

import numpy as np
import pytest
from portraits import LIGHT, SIZE, basis, portrait

from densecorr.core import InputError, head_model
from densecorr.core.formats.images import Exif
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.core.photo.fitting import PhotoFit, View
from densecorr.core.photo.pose import Shot, photo_of
from densecorr.core.photo.texture import lift_texture


def test_light_is_divided_out_and_the_hidden_side_is_filled_without_hair_or_background():
    surface, marks = basis().surface, basis().marks
    truth = basis().colours * [0.9, 0.95, 1]
    cheeks = [
        np.linalg.norm(surface.vertices - (marks[jaw] + marks[eye]) / 2, axis=1) < 0.012
        for jaw, eye in ((3, 36), (13, 45))
    ]
    truth[cheeks[0] | cheeks[1]] *= [1, 0.8, 0.8]
    hair = surface.vertices[:, 2] > marks[19, 2] + 0.04
    photo, camera = portrait(55, np.where(hair[:, None], 0.08, truth))
    view = View(camera, LIGHT, None, photo.landmarks.points, photo.landmarks.points)
    skin = lift_texture(basis(), PhotoFit(None, replace(head_model().mesh, uvs=None), (view,)), [photo])
    errors = np.abs(skin.colours[surface.source] - truth).max(axis=1)
    assert skin.png is None
    assert np.average(errors, weights=surface.vertex_areas) < 0.02
    assert errors[hair].max() < 0.06
    assert all(np.median(errors[cheek]) < 0.04 for cheek in cheeks)  # the model alone is 0.09 off


@pytest.mark.parametrize("orientation", [3, 6, 7])
def test_landmarks_may_be_of_the_upright_or_the_stored_image(orientation):
    photo, (width, height) = portrait(15)[0], SIZE
    x, y = photo.landmarks.points.T
    stored = {3: (width - 1 - x, height - 1 - y), 6: (y, width - 1 - x), 7: (height - 1 - y, width - 1 - x)}
    shot = Shot("a.jpg", photo.pixels, None, SIZE, Exif(orientation), None)
    for points, remarks in (((x, y), 0), (stored[orientation], 1)):
        found, notes = photo_of(replace(shot, landmarks=Landmarks(np.transpose(points))), basis())
        assert np.allclose(found.landmarks.points, photo.landmarks.points)
        assert len(notes) == remarks
    with pytest.raises(InputError, match="mirrored"):
        photo_of(replace(shot, landmarks=Landmarks(np.c_[width - x, y])), basis())
