"""An output never replaces an input, is tried before the run, and is written whole or not at all."""

import os
import subprocess
from pathlib import Path

import pytest

import bugs2x

MODEL = "model { y ~ dnorm(mu, 1)\n mu ~ dnorm(0, 1) }"
NOT_A_MODEL = "model { the outputs are checked first }"


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.bug").write_text(MODEL)
    Path("model.data.json").write_text('{"y": 1}')
    Path("folder").mkdir()
    return tmp_path


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def spellings(name):
    Path("folder/soft").symlink_to(Path(name).absolute())
    Path("folder/hard").hardlink_to(name)
    Path("up").symlink_to(".")
    return [name, f"./folder/../{name}", Path(name).absolute(), f"up/up/{name}", "folder/soft", "folder/hard"]


@pytest.mark.parametrize("name", ["model.bug", "model.data.json", "inits.json"])
@pytest.mark.parametrize("option", ["output", "csv", "draws_csv"])
def test_no_spelling_of_an_input_is_an_output(here, name, option):
    Path("inits.json").write_text('{"mu": 1}')
    for spelling in spellings(name):
        with pytest.raises(bugs2x.BadInput, match="would replace an input"):
            bugs2x.run("model.bug", data="model.data.json", inits="inits.json", **{option: spelling})


def test_nor_is_a_file_that_is_written_beside_an_output(here):
    for name in ("xCODAchain2.txt", "plot.svg", "page.html"):
        Path(name).write_text(MODEL)
    Path("own.stan").write_text("parameters { real mu; }")
    Path("own.data.json").write_text("{}")
    bugs2x.run(MODEL, draws=10, output="draws.nc", coda="folder")
    for name, target in {
        "nc.html": "draws.nc",
        "coda.html": "folder/CODAchain3.txt",
        "stan.html": "own.data.json",
    }.items():
        Path(name).symlink_to(target)
    before = snapshot(here)
    for call in [
        lambda: bugs2x.translate("model.bug", data="model.data.json", to="stan", output="model.stan"),
        lambda: bugs2x.run("xCODAchain2.txt", coda="x"),
        lambda: bugs2x.run("plot.svg", plot="plot.svg"),
        lambda: bugs2x.run(resume="draws.nc", csv="draws.nc"),
        lambda: bugs2x.explain("page.html", output="page.html"),
        lambda: bugs2x.compare(MODEL, others="draws.nc", output="nc.html"),
        lambda: bugs2x.compare(MODEL, others="folder", output="coda.html"),
        lambda: bugs2x.compare(MODEL, others="own.stan", output="stan.html"),
    ]:
        with pytest.raises(bugs2x.BadInput, match="would replace an input"):
            call()
    assert snapshot(here) == before


def test_nor_is_the_file_behind_standard_input(desk):
    with (desk.work / "model.bug").open() as stream:
        assert "would replace an input" in desk.bugs2x("translate - --to stan -o model.bug", stdin=stream).ended(2).err


@pytest.mark.parametrize(
    ("outputs", "words"),
    [
        ({"output": "model.bug/draws.nc"}, "folder does not exist"),
        ({"output": "dangling.nc"}, "folder does not exist"),
        ({"output": "folder"}, "it is a folder"),
        ({"output": "x" * 300}, "too long"),
        ({"coda": "absent/x"}, "folder does not exist"),
        ({"output": "a", "csv": "folder/../a"}, "two of the outputs"),
        ({"coda": "old", "chains": 2}, "from a run with more chains"),
    ],
)
def test_an_output_that_cannot_be_written_costs_no_run(here, outputs, words):
    Path("dangling.nc").symlink_to("absent/draws.nc")
    Path("oldCODAchain3.txt").touch()
    with pytest.raises(bugs2x.BadInput, match=words):
        bugs2x.run(NOT_A_MODEL, **outputs)


def test_a_disk_that_is_full_from_the_start_costs_no_run(desk):
    command = desk.python(
        "import bugs2x; bugs2x.run('absent.bug', output='draws.nc')", largest_file=0, stderr=subprocess.STDOUT
    )
    assert "cannot write draws.nc: File too large" in command.communicate()[0]


def test_a_file_keeps_its_permissions_and_a_link_stays_a_link(here):
    Path("folder/private.stan").touch(mode=0o600)
    Path("link.stan").symlink_to("folder/private.stan")
    program = bugs2x.translate(MODEL, to="stan", output="link.stan")
    assert Path("link.stan").is_symlink()
    assert (Path("folder/private.stan").read_text(), os.stat("link.stan").st_mode & 0o777) == (program.code, 0o600)


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("translate model.bug --data data.json --to stan -o out.stan", ["out.data.json", "out.stan"]),
        ("run simulation.bug -o draws.nc", ["draws.nc"]),
        ("run simulation.bug --chains 1 --coda .", ["CODAchain1.txt", "CODAindex.txt"]),
        ("run simulation.bug --plot plot.png", ["plot.png"]),
    ],
)
def test_when_the_disk_fills_the_earlier_files_stay(desk, command, names):
    (desk.work / "simulation.bug").write_text("model { x ~ dnorm(0, 1) }")
    for name in names:
        (desk.work / name).write_text("earlier")
    assert "error: cannot write" in desk.bugs2x(command, largest_file=5000).ended(2).err
    assert desk.files() == [*names, "simulation.bug"]
    assert {(desk.work / name).read_text() for name in names} == {"earlier"}


@pytest.mark.parametrize("engine", ["stan", "jags"])
def test_a_full_temporary_folder_is_named(desk, engine):
    run = f"run model.bug --data data.json --style idiomatic --engine {engine} --chains 1 --save-every 0 --warmup 100"
    if engine == "stan":  # which builds the program
        desk.bugs2x(f"{run} --draws 10").ended(0, 4)
    command = desk.bugs2x(f"{run} --draws 2000", largest_file=25_000).ended(3)
    assert f"cannot write the engine's files in {desk.temporary}: File too large" in command.err
    assert desk.files() == []


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux's full device")
def test_a_full_device(desk):
    with open("/dev/full", "w") as full:
        command = desk.bugs2x("check model.bug --data data.json", stdout=full).ended(3)
    assert command.err == "error: No space left on device\n"
    assert "No space left" in desk.bugs2x("translate model.bug --to stan -o /dev/full").ended(2).err
