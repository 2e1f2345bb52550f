"""Saved runs, CODA, CSV and plots."""

import csv
import io
import time
from dataclasses import replace

import h5netcdf
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from chains import draws_of, normal_chains
from models import posterior
from rich.console import Console

import bugs2x
from bugs2x.engines import console
from bugs2x.results.result import Result


@pytest.fixture
def result():
    rng = np.random.default_rng(1)
    b = normal_chains(rng, 2, 2, draws=40)
    b[..., 1, 1] = np.nan
    values = {"b": b, "k": np.round(normal_chains(rng, draws=40)), "unshown": normal_chains(rng, draws=40)}
    draws = draws_of(values, selection={"unshown": np.array(False)}, state='{"step": 1}', doubts=["A cap was met."])
    return Result(replace(draws, thin=3, divergent=np.eye(4, 40, dtype=bool)))


def test_a_file_gives_back_the_run(result, tmp_path):
    result.save(tmp_path / "draws.nc")
    loaded = bugs2x.summary(tmp_path / "draws.nc")
    np.testing.assert_equal(vars(loaded.draws), vars(result.draws))
    assert (str(loaded), loaded.doubts, loaded.versions) == (str(result), result.doubts, result.versions)


def test_the_file_of_another_program_is_read(tmp_path):
    posterior = xr.Dataset({"a": (("draw", "chain"), np.arange(40).reshape(20, 2))})
    xr.DataTree.from_dict({"posterior": posterior}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    result = bugs2x.summary(tmp_path / "other.nc")
    assert result.query("a >= 30").mean == 0.25
    with pytest.raises(bugs2x.BadInput, match="needs the model"):
        result.criteria()


def test_files_that_cannot_be_read(result, tmp_path):
    result.save(whole := tmp_path / "whole.nc")
    (tmp_path / "cut.nc").write_bytes(whole.read_bytes()[:2000])
    (tmp_path / "notes.txt").write_text("model {}")
    with h5netcdf.File(whole, "a") as file:
        file.attrs["format_version"] = 99
    words = {"cut.nc": "damaged", "notes.txt": "holds no draws", "absent.nc": "cannot read", "whole.nc": "newer"}
    for name, problem in words.items():
        with pytest.raises(bugs2x.BadInput, match=problem):
            bugs2x.summary(tmp_path / name)


def test_coda_is_written_as_bugs_writes_it_and_read_back(result, tmp_path):
    index, first, *others = result.write_coda(tmp_path / "lab")
    assert [index.name, first.name, len(others)] == ["labCODAindex.txt", "labCODAchain1.txt", 3]
    assert index.read_text().splitlines() == ["b[1,1]\t1\t40", "b[1,2]\t41\t80", "b[2,1]\t81\t120", "k\t121\t160"]
    assert np.loadtxt(first)[39:42, 0].tolist() == [618, 501, 504]
    for path in (index, others[1], tmp_path / "lab", tmp_path):
        loaded = bugs2x.summary(path)
        np.testing.assert_array_equal(loaded["b"], result["b"])
        assert (loaded.draws.warmup, loaded.draws.thin) == (500, 3)


@pytest.mark.parametrize(("index", "chain"), [("codaIndex.txt", "coda{}.txt"), ("bugs.ind", "bugs{}.out")])
def test_coda_of_other_programs(tmp_path, index, chain):
    (tmp_path / index).write_bytes(b'"b[1, 2]" 1 3\r\nlate 4 5\r\n')
    for n in range(1, 12):
        (tmp_path / chain.format(n)).write_bytes(b"1\t9\r\n2\t%d\r\n3\t1.0E+5\r\n2\t7\r\n3\t8\r\n" % n)
    loaded = bugs2x.summary(tmp_path / index)
    assert loaded["b"][:, 0, 0, 1].tolist() == list(range(1, 12))
    assert loaded["late"][0].tolist() == [7, 8]


@pytest.mark.parametrize(
    ("index", "chain", "words"),
    [
        ("a 1 3", "1 0\n2 0", "has 2 lines, but CODAindex.txt refers to 3"),
        ("a 1 2\nb 3", "1 0\n2 0", r"CODAindex.txt:2:1: error: this is not a line"),
        ("a[0] 1 1", "1 0", "not a line"),
        ("a 1 1", "one two", "not a CODA chain"),
        ("", "1 0", "lists no nodes"),
    ],
)
def test_bad_coda(tmp_path, index, chain, words):
    (tmp_path / "CODAindex.txt").write_text(index)
    (tmp_path / "CODAchain1.txt").write_text(chain)
    with pytest.raises(bugs2x.BadInput, match=words):
        bugs2x.summary(tmp_path)


def test_csv(result, tmp_path):
    result.query("-k > 0")
    result.write_csv(tmp_path / "table.csv")
    result.write_draws_csv(tmp_path / "draws.csv")
    table, draws = pd.read_csv(tmp_path / "table.csv", index_col="node"), pd.read_csv(tmp_path / "draws.csv")
    assert list(table.index) == ["b[1,1]", "b[1,2]", "b[2,1]", "k", "'-k > 0"]
    np.testing.assert_allclose(table, result.summary())
    assert list(draws.iloc[41, :2]) == [2, 2]
    np.testing.assert_allclose(draws["b[2,1]"], result["b"][..., 1, 0].ravel())


def test_labels_from_the_data_stay_text(tmp_path):
    frame = pd.DataFrame({"y": [1.0, 2.0, 4.0], "site": ["=north", "<b>south", "=north"]})
    statements = "for (i in 1:3) { y[i] ~ dnorm(a[site[i]], 1) }\nfor (j in 1:2) { a[j] ~ dnorm(0, 1) }"
    bugs2x.run(f"model {{ {statements} }}", data=frame, engine="jags", draws=50, output=tmp_path / "draws.nc")
    result = bugs2x.summary(tmp_path / "draws.nc", csv=tmp_path / "table.csv")
    assert sorted(result.to_datatree()["posterior/a_dim_0_label"].values) == ["<b>south", "=north"]
    assert sorted(row[1] for row in csv.reader((tmp_path / "table.csv").open())) == ["'=north", "<b>south", "label"]
    assert "&lt;b&gt;south" in result._repr_html_()


@pytest.mark.parametrize(("ending", "opening"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_plots(result, tmp_path, ending, opening):
    figure = result.select("k,b[1,2]").plot(tmp_path / f"plot.{ending}")
    assert (tmp_path / f"plot.{ending}").read_bytes().startswith(opening)
    assert [axes.get_xlabel().strip() for axes in figure.axes[::2]] == ["k", "b[1,2]"]


@pytest.mark.parametrize(
    ("options", "words"),
    [({"plot": "plot.gif"}, ".png or .svg or .pdf"), ({"level": 95}, "0.9"), ({"csv": "no/table.csv"}, "folder")],
)
def test_bad_requests_cost_no_run(options, words):
    with pytest.raises(bugs2x.BadInput, match=words):
        posterior("jags", "this is never read", **options)


def test_ten_thousand_nodes_are_summarised_quickly():
    draws = draws_of({"x": np.random.default_rng(1).normal(size=(4, 100, 10_000))})
    start = time.process_time()
    assert len(str(Result(draws)).splitlines()) == 10_001
    assert time.process_time() - start < 6


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_run_shows_its_slowest_nodes_on_a_terminal(monkeypatch, is_terminal):
    rng = np.random.default_rng(1)
    result = Result(draws_of({"quick": normal_chains(rng), "slow": normal_chains(rng, correlation=0.99)}))
    monkeypatch.setattr(console, "console", Console(file=(screen := io.StringIO()), force_terminal=is_terminal))
    console.interim(result.draws, result.diagnostics, 200)
    lines = screen.getvalue().splitlines()
    assert [line.split()[0] for line in lines] == (["1000", "slow", "quick"] if is_terminal else [])
    assert not is_terminal or ("about 3 min left" in lines[0] and "█" in lines[1] and "R-hat" in lines[1])


def test_only_a_netcdf_file_may_replace_what_it_is_read_from(result, tmp_path):
    result.save(saved := tmp_path / "draws.nc")
    result.write_coda(tmp_path)
    for draws, requests in [(saved, {"csv": saved}), (tmp_path, {"coda": tmp_path, "monitor": "k"})]:
        with pytest.raises(bugs2x.BadInput, match="would replace an input"):
            bugs2x.summary(draws, **requests)
    bugs2x.summary(saved, monitor="k", output=saved)
    assert bugs2x.summary(saved).table.nodes == ["k"]
    assert len(bugs2x.summary(saved, monitor="*").table.nodes) == 5
