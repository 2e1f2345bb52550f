"""The file of draws. `format-1.nc` stays as it is for good: every release has to open it."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path

import h5netcdf
import h5py
import numpy as np
import pytest
import xarray as xr

import bugs2x

STORED = Path(__file__).with_name("format-1.nc")
MODEL = "model { for (i in 1:N) { y[i] ~ dnorm(mu, 1) }\n mu ~ dnorm(0, 1) }"
OPTIONS = {"data": {"N": 2, "y": [1, 2]}, "engine": "jags", "chains": 1, "draws": 10, "seed": 7, "predict": "y"}


def layout(file):
    tree = xr.load_datatree(file)
    variables = {f"{group.path}/{name}": each.dims for group in tree.subtree for name, each in group.variables.items()}
    return sorted(tree.attrs), variables


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copy(STORED, tmp_path))


def test_a_file_says_where_its_draws_came_from(tmp_path):
    bugs2x.run(MODEL, **OPTIONS, output=tmp_path / "draws.nc")
    recorded = xr.load_datatree(tmp_path / "draws.nc").attrs
    assert (recorded["model"], recorded["seed"], recorded["format_version"]) == (MODEL, 7, 1)
    assert recorded["data_digest"] == xr.load_datatree(STORED).attrs["data_digest"]
    versions = json.loads(recorded["versions"])
    assert (versions["bugs2x"], versions["JAGS"][0]) == (version("bugs2x"), "4")
    assert layout(tmp_path / "draws.nc") == layout(STORED)


def test_the_stored_file_opens_and_can_be_questioned_and_continued():
    result = bugs2x.summary(STORED)
    assert (result.shape, result["y"][0, 0].tolist(), result.predict("y").shape) == ((1, 10), [1, 2], (1, 10, 2))
    assert result.query("mu > -100").mean == 1
    assert result.update(2000)["mu"].mean() == pytest.approx(1, abs=0.05)


def test_a_changed_draw_is_found(copy):
    with h5py.File(copy) as file:
        place = file["posterior/mu"].id.get_chunk_info(0).byte_offset
    content = bytearray(copy.read_bytes())
    content[place + 7] ^= 1
    copy.write_bytes(content)
    with pytest.raises(bugs2x.BadInput, match="damaged"):
        bugs2x.summary(copy)


def test_a_changed_model_is_found(copy):
    copy.write_bytes(copy.read_bytes().replace(b"dnorm(0, 1)", b"dnorm(0, 9)"))
    with pytest.raises(bugs2x.BadInput, match="damaged"):
        bugs2x.summary(copy)


def test_changed_data_are_found(copy):
    with h5netcdf.File(copy, "a") as file:
        file["observed_data/y"][0] = 5
    with pytest.raises(bugs2x.BadInput, match=r"the data in .* have been changed"):
        bugs2x.summary(copy)


def test_a_file_that_is_cut_short_anywhere_is_refused(copy):
    content = copy.read_bytes()
    for length in np.linspace(0, len(content) - 1, 30).astype(int):
        copy.write_bytes(content[:length])
        with pytest.raises(bugs2x.BadInput, match="damaged"):
            bugs2x.summary(copy)


def test_the_sampler_state_of_another_release_is_not_trusted():
    result = bugs2x.run("model { x ~ dnorm(0, 1) }", draws=10)
    result.versions = {"bugs2x": "0.0.1"}
    with pytest.raises(bugs2x.BadInput, match=r"made by bugs2x 0\.0\.1"):
        result.update(10)


@pytest.mark.parametrize(("centre", "is_rounded"), [(1e7, True), (2020, False), (0, False)])
def test_jags_draws_that_its_six_digits_spoil_are_in_doubt(centre, is_rounded):
    result = bugs2x.run("model { x ~ dnorm(m, 1) }", data={"m": centre}, engine="jags", draws=500, seed=1)
    assert ["6 digits" in doubt for doubt in result.doubts] == [True] * is_rounded
