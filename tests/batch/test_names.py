from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bugs2x import BadInput
from bugs2x.batching.data_sets import named, relative_file

NAMES = st.text("a./\\:%2E ", min_size=1, max_size=5)


@settings(derandomize=True)
@given(NAMES, NAMES)
def test_each_name_has_a_file_of_its_own_inside_the_folder(name, other):
    file = relative_file(name, ".nc")
    assert not file.is_absolute() and ".." not in file.parts and not set(str(file.name)) & set("\\:")
    assert (file == relative_file(other, ".nc")) == (name == other)


def test_a_file_has_one_name_however_it_is_typed_and_whatever_goes_with_it(tmp_path, monkeypatch):
    (tmp_path / "north").mkdir()
    monkeypatch.chdir(tmp_path)
    assert [each.name for each in named(["north/y.csv", "south/y.csv"], Path("out/fits"))] == [
        "north/y.csv",
        "south/y.csv",
    ]
    monkeypatch.chdir("north")
    for path in ("y.csv", "../north/y.csv", tmp_path / "north/y.csv"):
        assert named([path], Path("../out/fits"))[0].name == "north/y.csv"


@pytest.mark.parametrize(
    ("data_sets", "words"),
    [
        ([], "no data sets"),
        ("y.csv", "one data set"),
        (pd.DataFrame({"y": [1]}), "one data set"),
        ({"N": 2, "y": [1, 2]}, "N holds a bare int"),
        (["y.csv", "./y.csv"], "share their results: y.csv"),
        ({"a": {}, "A": {}}, "a and A"),
        (["-"], "only once"),
    ],
)
def test_what_is_not_a_set_of_data_sets_is_refused(data_sets, words):
    with pytest.raises(BadInput, match=words):
        named(data_sets, Path("fits"))
