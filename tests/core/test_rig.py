from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from puppet import EYE_CENTRE, LIP_LINE, Skin, eyeball, head, other_face, skin
from shapes import any_pose, ball, cropped, joined, soup

from densecorr.core import InputError, Mesh
from densecorr.core.arrays import length
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.core.geometry.similarity import procrustes
from densecorr.core.transfer.assembly import Rigged
from densecorr.core.transfer.refit import refit
from densecorr.core.transfer.retarget import Layers, transfer_layers

SKIN = skin()
HEAD, EYE, TEETH, LASH = head()
LOWER_LID, UPPER_LID = SKIN.slits[1]


def on_head(offsets):
    return np.pad(offsets, ((0, len(HEAD.vertices) - len(offsets)), (0, 0)))


def keys():
    blink = on_head(SKIN.blink())
    blink[LASH] = np.tile(blink[UPPER_LID], (2, 1))
    return {"blink": blink, "jaw": on_head(SKIN.jaw())}


def departure(old, new):
    return length(procrustes(old, new)(old) - new).max()


@pytest.fixture(scope="module")
def refitted():
    """The new face has lids half as far apart again, which no smooth map of the offsets would close."""
    fitted = other_face(HEAD.vertices)
    fitted[UPPER_LID, 2] += 0.015
    fitted[LASH, 2] += 0.015
    eye_bone = [EYE_CENTRE, EYE_CENTRE + np.array([0.5, 0, 0])]
    return fitted, refit(
        Rigged(HEAD, keys()), fitted, bones=np.array([eye_bone, [[0, 0, -0.9], [0, 0, 0.9]]])
    )


@settings(max_examples=3, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.sampled_from([1e-3, 1.0, 250.0]))
def test_a_similarity_is_applied_to_everything_exactly(seed, scale):
    pose = any_pose(seed, scale)
    new = refit(Rigged(HEAD, keys()), pose(HEAD.vertices)).meshes[0]
    assert np.allclose(new.mesh.vertices, pose(HEAD.vertices), atol=1e-5 * scale, rtol=0)
    for name, offsets in keys().items():
        assert np.allclose(new.keys[name], scale * pose.turn(offsets), atol=1e-5 * scale)


def test_offsets_are_stretched_as_the_surface_is():
    new = refit(Rigged(SKIN.mesh, {"jaw": SKIN.jaw()}), SKIN.mesh.vertices * [1, 1, 1.4]).meshes[0]
    lip = SKIN.slits[0][0]
    assert np.allclose(new.keys["jaw"][lip], 1.4 * SKIN.jaw()[lip], atol=0.008)


def test_eyeballs_stay_round_and_teeth_rigid_while_the_skin_takes_the_fit(refitted):
    fitted, result = refitted
    vertices = result.meshes[0].mesh.vertices
    for part in (EYE, TEETH):
        assert (
            departure(HEAD.vertices[part], vertices[part])
            < 1e-9
            < 0.005
            < departure(HEAD.vertices[part], fitted[part])
        )
        assert length(vertices[part].mean(axis=0) - fitted[part].mean(axis=0)) < 0.05
    assert np.median(length(vertices - fitted)[: EYE.start]) < 1e-6


def test_a_blink_closes_and_takes_the_lash_along_and_moves_nothing_else(refitted):
    new = refitted[1].meshes[0]
    shut = new.mesh.vertices + new.keys["blink"]
    assert length(new.mesh.vertices[UPPER_LID] - new.mesh.vertices[LOWER_LID]).min() > 0.04
    assert length(shut[UPPER_LID] - shut[LOWER_LID]).max() < 0.003
    assert length(shut[LASH][: len(UPPER_LID)] - shut[UPPER_LID]).max() < 0.006
    assert not new.keys["blink"][~keys()["blink"].any(axis=1)].any()


def test_bones_follow_and_an_eye_bone_stays_at_the_centre(refitted):
    result = refitted[1]
    assert length(result.bones[0, 0] - result.meshes[0].mesh.vertices[EYE].mean(axis=0)) < 1e-3
    assert np.allclose(result.bones[1], other_face(np.array([[0, 0, -0.9], [0, 0, 0.9]])), atol=0.06)


def test_skin_that_the_fit_presses_in_stays_clear_of_eyeball_and_teeth():
    fitted = HEAD.vertices.copy()
    for dent in ([0.9, 0, 0.43], [0.94, 0, -0.33]):
        fitted[: EYE.start] *= 1 - 0.13 * np.exp(-((length(fitted[: EYE.start] - dent) / 0.15) ** 2))[:, None]
    vertices = refit(Rigged(HEAD), fitted).meshes[0].mesh.vertices
    centre = vertices[EYE].mean(axis=0)
    assert length(vertices[: EYE.start] - centre).min() > 0.995 * length(vertices[EYE] - centre).mean()
    lips = length(HEAD.vertices[: EYE.start] - [0.94, 0, -0.33]) < 0.07
    assert fitted[: EYE.start][lips, 0].min() < fitted[TEETH, 0].max()
    assert vertices[: EYE.start][lips, 0].min() > vertices[TEETH, 0].max() - 0.01


def test_an_eyeball_of_its_own_stays_round_too():
    result = refit(Rigged(SKIN.mesh), other_face(SKIN.mesh.vertices), [Rigged(eyeball())])
    vertices = result.meshes[1].mesh.vertices
    assert departure(eyeball().vertices, vertices) < 1e-9
    assert length(vertices.mean(axis=0) - other_face(EYE_CENTRE[None])[0]) < 0.06


def test_a_split_mesh_stays_shut_in_its_keys():
    mesh, corners = soup(SKIN.mesh), SKIN.mesh.triangles.ravel()
    new = refit(Rigged(mesh, {"jaw": SKIN.jaw()[corners]}), other_face(mesh.vertices)).meshes[0]
    posed, whole = new.mesh.vertices + new.keys["jaw"], np.zeros_like(SKIN.mesh.vertices)
    whole[corners] = posed
    assert np.allclose(whole[corners], posed, atol=1e-6)


@pytest.mark.parametrize("lift", [-0.006, 0.0, 0.006])
def test_each_lip_takes_its_own_motion_though_the_fit_is_off_by_more_than_their_gap(lift):
    target = Skin(columns=84, step=0.04)
    lower, upper = (lip[np.abs(target.longitude[lip]) < 0.3] for lip in target.slits[0])
    raised = replace(target.mesh, vertices=target.mesh.vertices + np.array([0, 0, lift]))
    jaw = transfer_layers(SKIN.mesh, SKIN.mesh.vertices, raised, Layers({"jaw": SKIN.jaw()})).keys["jaw"]
    assert np.abs(jaw[upper]).max() < 1e-4
    assert np.abs(jaw[target.latitude > LIP_LINE + 0.01]).max() < 1e-4
    assert (jaw[lower, 2] < -0.06).all()


def test_layers_arrive_at_the_corresponding_places_and_no_face_spans_the_seam():
    plain = ball((0, 0, 0), 1, 3000)
    plain = cropped(plain, np.abs(plain.vertices[:, 2]) < 0.9)
    home, pose, own = plain.vertices * [1, 0.9, 1], any_pose(1, 30), SKIN.mesh.vertices
    marks = Landmarks(np.r_[own[[900]], [[np.nan] * 3]], ("a", "b"))
    layers = Layers({}, {"x": own[:, 0]}, {"rgb": own}, {"map": SKIN.uvs}, marks)
    new = transfer_layers(
        SKIN.mesh, pose(other_face(own)), replace(plain, vertices=pose(other_face(home))), layers
    )
    used = np.unique(plain.corners)
    assert np.abs(new.colours["rgb"] - home)[used].max() < 0.02
    assert np.allclose(new.groups["x"], new.colours["rgb"][:, 0])
    assert length(new.landmarks.points[0] - pose(other_face(own))[900]) < 0.2
    assert np.isnan(new.landmarks.points[1]).all()
    uvs = new.uvs["map"]
    assert np.ptp(uvs.reshape(-1, 3, 2), axis=1).max() < 0.06
    turn = np.arctan2(plain.vertices[:, 1], plain.vertices[:, 0])[plain.corners]
    away = np.abs(turn) < 2.9
    assert np.abs(uvs[away, 0] - 0.5 - turn[away] / (2 * np.pi)).max() < 0.003
    assert len(np.unique(uvs[away], axis=0)) == len(np.unique(plain.corners[away]))


def test_the_same_topology_gets_the_same_uvs():
    fitted = other_face(SKIN.mesh.vertices)
    new = transfer_layers(
        SKIN.mesh, fitted, replace(SKIN.mesh, vertices=fitted), Layers(uvs={"map": SKIN.uvs})
    )
    assert np.abs(new.uvs["map"] - SKIN.uvs).max() < 1e-3


def test_beyond_the_reference_weights_go_on_and_motion_dies_away():
    mask = cropped(SKIN.mesh, SKIN.mesh.vertices[:, 0] > 0.2)
    count = len(mask.vertices)
    layers = Layers({"all": np.tile([0, 0, 0.1], (count, 1))}, {"bone": np.ones(count)})
    new = transfer_layers(mask, mask.vertices, SKIN.mesh, layers)
    assert np.allclose(new.groups["bone"], 1, atol=1e-3)
    assert not new.keys["all"][SKIN.mesh.vertices[:, 0] < -0.3].any()
    assert np.allclose(new.keys["all"][SKIN.mesh.vertices[:, 0] > 0.3, 2], 0.1, atol=1e-3)


def test_the_targets_own_eyeball_takes_the_eyeballs_motion_and_the_skin_does_not():
    look = np.zeros_like(HEAD.vertices)
    look[EYE, 1] = 0.01
    target = joined(SKIN.mesh, ball(EYE_CENTRE, 0.205, 150))
    new = transfer_layers(HEAD, HEAD.vertices, target, Layers({"look": look})).keys["look"]
    assert not new[: EYE.start].any()
    assert np.allclose(new[EYE.start :], [0, 0.01, 0], atol=1e-6)


def test_bad_arrays_are_refused_by_name():
    own = SKIN.mesh.vertices
    with pytest.raises(InputError, match="one finite position"):
        refit(Rigged(SKIN.mesh), own[1:])
    with pytest.raises(InputError, match="'smile'"):
        refit(Rigged(SKIN.mesh, {"smile": own * np.nan}), own)
    with pytest.raises(InputError, match="no faces"):
        transfer_layers(SKIN.mesh, own, Mesh(own), Layers())
    with pytest.raises(InputError, match="'bone'"):
        transfer_layers(SKIN.mesh, own, SKIN.mesh, Layers(groups={"bone": np.ones(3)}))
