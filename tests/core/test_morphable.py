"""The morphable model: its prior, attributes, regions and fit."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import shapes

from densecorr.core import InputError, Mesh, Model, head_model
from densecorr.core.arrays import length
from densecorr.core.formats.labels import read_labels
from densecorr.core.geometry.similarity import procrustes
from densecorr.core.geometry.surface import weld
from densecorr.core.model.components import principal_components
from densecorr.core.morphable.attributes import label_table, with_attributes
from densecorr.core.morphable.face import Face
from densecorr.core.morphable.morphable import Morphable


@cache
def heads():
    return Morphable(head_model())


def test_a_face_survives_its_mesh_in_any_pose():
    face = heads().random(np.random.default_rng(0), 0.5)
    found = heads().project(shapes.moved(heads().mesh(face), shapes.any_pose(1, 1000)))
    assert np.allclose(found.shape, face.shape, atol=0.01)
    assert np.allclose(found.colour, face.colour, atol=0.1)  # colours are clipped


def test_plausibility_is_uniform_over_the_prior_and_falls_with_caricature():
    rng = np.random.default_rng(0)
    faces = [heads().random(rng) for _ in range(500)]
    assert np.allclose(
        np.quantile([f.plausibility for f in faces], [0.2, 0.5, 0.8]), [0.2, 0.5, 0.8], atol=0.06
    )
    assert Face(np.array([1.96]), np.zeros(0)).plausibility == pytest.approx(0.05, abs=1e-4)
    assert heads().mean.plausibility == 1
    mean, (plain, double) = heads().model.mesh, (heads().mesh(faces[0].caricature(by)) for by in (1, 2))
    assert np.allclose(double.vertices - mean.vertices, 2 * (plain.vertices - mean.vertices), atol=1e-7)
    assert faces[0].caricature(2).plausibility < 1e-6


def test_the_bundled_attributes_are_set_one_at_a_time():
    attributes = heads().model.attributes
    assert [each.name for each in attributes] == ["sex (female to male)", "age", "weight"]
    free, old = (heads().random(np.random.default_rng(2), labels=labels) for labels in ({}, {"age": 70}))
    assert old.labels(attributes) == pytest.approx(free.labels(attributes) | {"age": 70})


@pytest.mark.parametrize("missing", [0, 0.25])
def test_correlated_attributes_planted_in_heads_are_told_apart(missing):
    rng, mean, count = np.random.default_rng(3), heads().model.mesh, 120
    home, marks = mean.vertices[::8], heads().model.landmarks.points
    plants = [
        0.007 * np.exp(-((length(home - marks[at]) / 0.025) ** 2))[:, None] * [0, -1, 0] for at in (30, 8)
    ]
    plants = [procrustes(home, home + plant).inverse()(home + plant) - home for plant in plants]
    values = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], count)
    drawn = np.tensordot(rng.normal(size=(count, 100)), heads().model.shape.offsets[:, ::8], 1)
    changes = drawn + np.tensordot(values, plants, 1)
    cloud = Mesh(home + changes.mean(axis=0))
    model = replace(Model.from_mesh(cloud), shape=principal_components(changes - changes.mean(axis=0), 100))
    members = [replace(cloud, vertices=home + change, name=f"{i}.obj") for i, change in enumerate(changes)]
    labels = {
        name: {str(i): 40 + 10 * value for i, value in enumerate(column) if rng.random() >= missing}
        for name, column in zip(("nose", "chin"), values.T, strict=True)
    }
    for attribute, plant in zip(with_attributes(model, members, labels).attributes, plants, strict=True):
        found = np.tensordot(attribute.shape, model.shape.offsets, 1)
        assert np.corrcoef(found.ravel(), plant.ravel())[0, 1] > (0.9 if missing else 0.95)
        assert np.linalg.norm(found) == pytest.approx(np.linalg.norm(plant), 0.25)
        assert (attribute.mean, attribute.deviation) == pytest.approx((40, 10), abs=2.5)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([1, 1, 1, 1, 1], "the same for every mesh"),
        ([1, 2], "only 2 of the meshes"),
        (["f", "m", "x", "f", "m"], "two categories"),
        ([1, 2, "old", 4, 5], "mixes numbers with words, such as 'old'"),
        ([10, 30, 20, 50, 40], "nothing beyond 'age'"),
    ],
)
def test_a_useless_label_is_left_out_with_its_cause(values, cause):
    labels = {
        "age": dict(zip("abcde", [1, 3, 2, 5, 4], strict=True)),
        "bad": dict(zip("abcde", values, strict=False)),
    }
    columns, (note,) = label_table(labels, list("abcde"))
    assert list(columns) == ["age"]
    assert cause in note


@pytest.mark.parametrize(
    "text",
    [
        "name,age,sex\n007,30.5,f\nBob,41,m\nc,,F\nd,52,NA\n",
        "\ufeffOur study;;\r\n\r\nage;File;sex\r\n30,5;7;f\r\n41;scans\\bob.PLY;m\r\n;c;F\r\n52;d\r\n;;\r\n",
        '""\t"age"\t"sex"\n"007.obj"\t30.5\t"f"\n"Bob"\t41\t"m"\n"c"\tNA\t"F"\n"d"\t52\tNA',
    ],
)
def test_labels_as_people_save_them(tmp_path, text):
    (path := tmp_path / "labels.csv").write_bytes(text.encode())
    columns, notes = label_table(read_labels(path), ["007.obj", "Bob.obj", "c.obj", "d.obj"][::-1])
    assert np.array_equal(columns["age"], [52, np.nan, 41, 30.5], equal_nan=True)
    assert "'age' is missing for 'c.obj'" in notes[0]
    assert read_labels(path)["sex"]["c"] == "F"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "column names"),
        ("a,1\nb,2\nc,3", "must name the columns"),
        ("name,age\na,1\na,2", "line 3"),
        ("name,age\na,1,5\nb,2", "more cells"),
        ("name,age,age\na,1,2", "two columns"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, text, cause):
    (path := tmp_path / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_labels(path)


def test_regions_add_up_to_the_whole_and_a_hard_border_leaves_no_step():
    model = heads().model
    left = (model.mesh.vertices[:, 0] > 0.02) * 1.0
    halves = Morphable(model, {"left": left, "right": 1 - left})
    face = halves.random(np.random.default_rng(5))
    face, mean = replace(face, regions={}), halves.mean
    both, one = (
        halves.mesh(replace(mean, regions=dict.fromkeys(names, face)))
        for names in (["left", "right"], ["left"])
    )
    whole = halves.mesh(face).vertices
    assert np.allclose(both.vertices, whole, atol=1e-6)
    moved, full = one.vertices - model.mesh.vertices, whole - model.mesh.vertices
    assert length(moved[model.mesh.vertices[:, 0] < -0.04]).max() < 0.02 * length(full).max()
    assert length((moved - full)[model.mesh.vertices[:, 0] > 0.07]).max() < 0.05 * length(full).max()
    surface = weld(model.mesh)
    a, b = surface.source[surface.edges].T
    border = left[a] != left[b]
    assert length(moved[a] - moved[b])[border].mean() < 0.25 * length(full[a])[border].mean()


def test_a_partial_scan_is_completed_within_its_uncertainty():
    pose, whole = shapes.any_pose(4, 30), shapes.scan(7, painted=True)
    fit = Morphable(shapes.model()).fit(
        shapes.moved(shapes.cropped(whole, whole.vertices[:, 0] > -0.3), pose)
    )
    errors, gone = length(fit.completed.vertices - pose(shapes.truth(7))), shapes.truth(7)[:, 0] < -0.4
    unaided = shapes.error(shapes.truth(0)[gone], shapes.truth(7)[gone])
    assert errors[gone].mean() < 0.6 * 30 * unaided
    assert np.mean(errors < 2 * fit.uncertainty) > 0.9
    assert fit.uncertainty[gone].mean() < 3 * errors[gone].mean()
    assert fit.uncertainty[gone].mean() > 1.3 * fit.uncertainty[~gone].mean()


def test_what_the_model_lacks_is_named():
    with pytest.raises(InputError, match="no components"):
        Morphable(Model.from_mesh(shapes.member(0)))
    with pytest.raises(InputError, match="no vertex group named 'tail'"):
        Morphable(heads().model, ["tail"])
    with pytest.raises(InputError, match="member1"):
        heads().project(shapes.member(1))
