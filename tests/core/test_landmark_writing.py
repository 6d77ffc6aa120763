import csv
import json

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from densecorr.core import InputError
from densecorr.core.formats.landmarks import WRITTEN_SUFFIXES, read_landmarks, read_specimens, write_landmarks
from densecorr.core.geometry.landmarks import Landmarks

POINT = st.tuples(*[st.floats(-1e9, 1e9)] * 3) | st.just((np.nan,) * 3)
AWKWARD = ["=1+1", "-x", "#tip", "Total", "'s", "1", "2", "NA", 'a, "b"', "x;y", "Stirn ü", "name", "mm"]
NAME = st.sampled_from(AWKWARD) | st.from_regex(r"[!-~]{1,6}", fullmatch=True)


@pytest.mark.parametrize("suffix", WRITTEN_SUFFIXES)
@settings(max_examples=60, derandomize=True, deadline=None)
@given(points=st.dictionaries(NAME, POINT, min_size=1, max_size=5), named=st.booleans())
def test_what_is_written_is_read_back_exactly(tmp_path_factory, suffix, points, named):
    path = tmp_path_factory.getbasetemp() / f"points{suffix}"
    written = Landmarks(np.array(list(points.values())), tuple(points) if named else None)
    write_landmarks(path, written)
    read = read_landmarks(path)
    np.testing.assert_array_equal(read.points, written.points)
    assert read.names == (None if suffix == ".tps" else written.names)


def test_the_files_have_the_form_that_other_programs_expect(tmp_path):
    landmarks = Landmarks(np.array([[1, -2, 3.5], [np.nan] * 3]), ("=cmd()", "chin"))
    for suffix in WRITTEN_SUFFIXES:
        write_landmarks(tmp_path / f"a{suffix}", landmarks, "Skull 7")
    assert list(csv.reader((tmp_path / "a.csv").read_text().splitlines())) == [
        ["name", "x", "y", "z"],
        ["'=cmd()", "1.0", "-2.0", "3.5"],
        ["chin", "NA", "NA", "NA"],
    ]
    assert (tmp_path / "a.tps").read_text() == "LM3=2\n1.0 -2.0 3.5\nNA NA NA\nID=Skull 7\n"
    assert read_specimens(tmp_path / "a.tps")[0].id == "Skull 7"
    (markup,) = json.loads((tmp_path / "a.mrk.json").read_text())["markups"]
    assert [point["positionStatus"] for point in markup["controlPoints"]] == ["defined", "undefined"]
    assert markup["controlPoints"][1]["position"] == ""


def test_points_on_a_mesh_in_ras_are_written_in_slicers_own_space(tmp_path):
    write_landmarks(tmp_path / "a.mrk.json", Landmarks(np.array([[60.0, 80, 45]])), space="ras")
    (markup,) = json.loads((tmp_path / "a.mrk.json").read_text())["markups"]
    assert (markup["coordinateSystem"], markup["controlPoints"][0]["position"]) == ("LPS", [-60, -80, 45])


@pytest.mark.parametrize(
    ("name", "shape", "cause"),
    [("a.pts", (2, 3), "must end in"), ("a.csv", (0, 3), "no landmarks"), ("a.mrk.json", (2, 2), "only 3D")],
)
def test_a_refusal_writes_nothing(tmp_path, name, shape, cause):
    with pytest.raises(InputError, match=cause):
        write_landmarks(tmp_path / name, Landmarks(np.zeros(shape)))
    assert not list(tmp_path.iterdir())
