import csv

import pytest
from damage import damaged
from hypothesis import given, strategies as st

from densecorr.core import InputError
from densecorr.core.formats.labels import read_labels

NAMES = st.from_regex(r"h[a-zé0-9,;\"' ]{0,6}[a-z]", fullmatch=True)
AGES = st.none() | st.integers(-9999, 9999).map(lambda hundredths: hundredths / 100)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("labels") / "labels.csv"


@given(
    st.dictionaries(NAMES, st.tuples(AGES, st.sampled_from(["f", "m"])), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(".,"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.permutations(range(3)),
)
def test_what_a_spreadsheet_writes_is_read_back(path, people, separator, mark, encoding, order):
    rows = [["name", "age", "sex"]]
    rows += [[n, "" if age is None else str(age).replace(".", mark), s] for n, (age, s) in people.items()]
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows([row[i] for i in order] for row in rows)
    labels = read_labels(path)
    assert labels.get("age", {}) == {name: age for name, (age, _) in people.items() if age is not None}
    assert labels["sex"] == {name: sex for name, (_, sex) in people.items()}


@given(damaged(b"name,age,sex\na,34.5,f\nb,,m\nc,61,m\n", [b",", b";", b"\t", b",,\n", b"name"]))
def test_a_damaged_table_gives_labels_or_is_refused_by_name(path, content):
    path.write_bytes(content)
    try:
        assert read_labels(path)
    except InputError as refusal:
        assert path.name in str(refusal)


def test_spaced_and_full_width_numbers_are_numbers_and_a_total_is_no_member(path):
    path.write_text("name;weight\na;1\xa0061,5\nb;\uff18\uff10\nTotal;1141,5\n", "utf-8")
    assert read_labels(path) == {"weight": {"a": 1061.5, "b": 80}}
