import json
import zipfile
from dataclasses import asdict, replace

import numpy as np
import pytest
from damage import damaged
from hypothesis import given, strategies as st
from shapes import error, member, model, scan, trained_solver

from densecorr.core import InputError, Model, Solver, load_model, save_model
from densecorr.core.formats.model_file import VERSION
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.core.model.model import Tuning


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "knobs.densecorr"
    save_model(model(), path)
    return path


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "small.densecorr"
    save_model(Model.from_mesh(member(1, 20)), path)
    return path


def test_a_loaded_model_fits_as_the_saved_one_did(saved):
    loaded = load_model(saved)
    assert loaded.tuning == model().tuning and loaded.members == 30
    assert np.abs(loaded.shape.offsets - model().shape.offsets).max() < 2e-5
    assert error(Solver(loaded).fit(scan(1)).vertices, trained_solver().fit(scan(1)).vertices) < 1e-3


def test_equal_models_are_equal_files(saved, tmp_path):
    save_model(model(), tmp_path / "again.densecorr")
    assert (tmp_path / "again.densecorr").read_bytes() == saved.read_bytes()


def test_uvs_groups_and_landmarks_are_kept(tmp_path):
    mesh = member(1, 20)
    mesh = replace(mesh, uvs=np.full((len(mesh.corners), 2), 0.25), groups={"Nase/ä": np.ones(20)})
    marks = Landmarks(np.array([[1, 2, 3], [np.nan] * 3]), ("tip", "gone"))
    save_model(replace(Model.from_mesh(mesh), landmarks=marks), tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert np.array_equal(loaded.mesh.vertices, mesh.vertices) and np.array_equal(loaded.mesh.uvs, mesh.uvs)
    assert list(loaded.mesh.groups) == ["Nase/ä"] and loaded.landmarks.names == marks.names
    assert np.array_equal(loaded.landmarks.points, marks.points, equal_nan=True)


def rewritten(source, path, **changes):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            new.writestr(name, json.dumps(json.loads(data) | changes) if name == "header.json" else data)
    return path


def test_a_newer_file_is_refused_by_name(small, tmp_path):
    with pytest.raises(InputError, match=r"next\.densecorr: written by a newer DenseCorr"):
        load_model(rewritten(small, tmp_path / "next.densecorr", version=VERSION + 1))


@pytest.mark.parametrize(
    "changes",
    [
        {"format": "other"},
        {"stages": 3},
        {"tuning": asdict(Tuning()) | {"amplitudes": [1]}},
        {"tuning": asdict(Tuning()) | {"evidence": [1, -1, 1]}},
        {"tuning": []},
        {"shape": None},
    ],
)
def test_a_header_that_makes_no_sense_is_refused_by_name(small, tmp_path, changes):
    with pytest.raises(InputError, match=r"odd\.densecorr: damaged"):
        load_model(rewritten(small, tmp_path / "odd.densecorr", **changes))


@given(st.data())
def test_any_damage_is_refused_or_harmless(small, data):
    content = bytearray(small.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    content[place] ^= data.draw(st.integers(1, 255))
    path = small.with_name("hurt.densecorr")
    path.write_bytes(content[: data.draw(st.sampled_from([place, None]))])
    try:
        assert np.array_equal(load_model(path).mesh.vertices, member(1, 20).vertices)
    except InputError as refusal:
        assert "hurt.densecorr" in str(refusal)


def test_a_missing_file_and_an_unwritable_place_are_named(small, tmp_path):
    with pytest.raises(InputError, match="absent: cannot be read"):
        load_model(tmp_path / "absent")
    with pytest.raises(InputError, match="cannot be written"):
        save_model(load_model(small), small / "below a file")


@given(st.data(), st.sampled_from([None, -1, 0, 10**30, np.nan, np.inf, "x", [], [1], ["a"], {}]))
def test_any_value_in_the_header_is_refused_or_gives_a_usable_model(saved, data, value):
    with zipfile.ZipFile(saved) as archive:
        holder = header = json.loads(archive.read("header.json"))
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (holder[key] and isinstance(holder[key], dict | list) and data.draw(st.booleans())):
            break
        holder = holder[key]
    holder[key] = value
    try:
        loaded = load_model(rewritten(saved, saved.with_name("odd.densecorr"), **header))
    except InputError as refusal:
        assert "odd.densecorr" in str(refusal)
    else:
        assert np.isfinite(loaded.draw(np.random.default_rng(0)).vertices).all()
        assert np.isfinite(np.hstack([*asdict(loaded.tuning).values(), loaded.shape.variance])).all()
        assert loaded.members >= 0


@given(st.data())
def test_a_damaged_array_in_a_sound_archive_is_refused_by_name_or_read(small, data):
    with (
        zipfile.ZipFile(small) as old,
        zipfile.ZipFile(path := small.with_name("hurt.densecorr"), "w") as new,
    ):
        hurt = data.draw(st.sampled_from(old.namelist()))
        for name in old.namelist():
            start, rest = old.read(name)[:128], old.read(name)[128:]
            new.writestr(name, (data.draw(damaged(start, [b"(", b"{"])) if name == hurt else start) + rest)
    try:
        assert np.isfinite(load_model(path).mesh.vertices).all()
    except InputError as refusal:
        assert "hurt.densecorr" in str(refusal)
