"""The command line: what goes to which stream, the form of messages, and the exit status."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import xarray as xr
from models import COINS, model_text

from bugs2x.cli import main

SAMPLE = "for (i in 1:N) { y[i] ~ dnorm(mu, 1) }\nmu ~ dnorm(0, 0.01)"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs a command in a folder that has `model.bug` and `data.json`."""
    monkeypatch.chdir(tmp_path)

    def run(command, statements=SAMPLE, data=None):
        Path("model.bug").write_text(model_text(statements))
        Path("data.json").write_text(json.dumps(data or {"N": 2, "y": [1, 2]}))
        monkeypatch.setattr(sys, "argv", ["bugs2x", *command.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return Outcome(ended.value.code or 0, *capfd.readouterr())

    return run


def test_the_installed_program_prints_coins_in_a_few_lines():
    command = [Path(sys.executable).with_name("bugs2x"), "translate", COINS, "--to", "stan"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "binomial_rng(8, 0.5)" in done.stdout
    assert len(done.stdout.splitlines()) <= 10


@pytest.mark.parametrize(
    ("target", "files"),
    [
        ("stan", ["out.stan", "out.data.json"]),
        ("pymc", ["out.py", "out.data.json"]),
        ("jags", ["out.bug", "out.data.R"]),
        ("openbugs", ["out.txt", "out.data.txt"]),
    ],
)
def test_translate_writes_the_program_and_its_data(cli, target, files):
    printed = cli(f"translate model.bug --data data.json --to {target}")
    written = cli(f"translate model.bug --data data.json --to {target} -o {files[0]}")
    assert (printed.status, written.status, written.out) == (0, 0, "")
    assert Path(files[0]).read_text() == printed.out
    assert sorted(path.name for path in Path().glob("out.*")) == sorted(files)


def test_translate_without_data_says_what_it_takes_as_observed(cli):
    status, out, err = cli("translate model.bug --to stan")
    assert status == 0
    assert "y is taken as observed" in err
    assert "y is taken as observed" in out
    assert "taken as observed" not in cli("translate model.bug --to stan --observed y").err


def test_check_lists_the_nodes(cli):
    status, out, _ = cli("check model.bug --data data.json")
    rows = [line.split()[:4] for line in out.splitlines()]
    assert status == 0
    assert ["y", "continuous", "2", "observed"] in rows
    assert ["mu", "continuous", "scalar", "parameter"] in rows


def test_run_prints_the_table_and_writes_the_draws(cli):
    status, out, _ = cli("run model.bug --data data.json --engine jags --chains 2 --draws 2000 --seed 1 -o draws.nc")
    draws = xr.load_dataset("draws.nc", group="posterior")["mu"]
    (row,) = (line.split() for line in out.splitlines() if line.split()[:1] == ["mu"])
    assert (status, draws.shape) == (0, (2, 2000))
    assert float(row[1]) == pytest.approx(float(draws.mean()), rel=1e-2)
    assert float(draws.mean()) == pytest.approx(3 / 2.01, abs=0.06)


def test_compare_puts_the_engines_side_by_side(cli):
    status, out, _ = cli("compare model.bug --engines jags,pymc --chains 2 --draws 1000 --seed 1", COINS.read_text())
    assert status == 0
    assert all(word in out.lower() for word in ("jags", "pymc", "p2", "agree"))


def test_verify(cli):
    status, out, _ = cli("verify model.bug --data data.json --to pymc")
    assert status == 0
    assert "has the model's log density" in out


def test_bad_input_exits_with_2_and_shows_the_place_and_the_mend(cli):
    assert cli("check model.bug", "x ~ dnrom(0, 1)") == (
        2,
        "",
        "model.bug:2:5: error: there is no distribution called dnrom\n"
        " 2 | x ~ dnrom(0, 1)\n"
        "   |     ^^^^^^^^^^^\n"
        "  help: did you mean dnorm?\n",
    )


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("check absent.bug", "absent.bug"),
        ("check model.bug --data absent.json", "absent.json"),
        ("translate model.bug --to stna", "did you mean stan?"),
        ("translate model.bug", "--to"),
        ("translate model.bug --to stan --style quick", "--style"),
        ("translate model.bug --to stan -o model.bug", "would replace an input"),
        ("translate model.bug --to stan -o absent/model.stan", "folder does not exist"),
        ("check model.bug --dialect winbug", "--dialect"),
        ("run model.bug --data data.json --chains 0", "--chains"),
        ("run model.bug --data data.json --monitor mu2", "did you mean mu?"),
        ("run model.bug", "N is neither defined"),
    ],
)
def test_bad_options_exit_with_2(cli, command, words):
    status, out, err = cli(command)
    assert (status, out) == (2, "")
    assert words in err


def test_what_a_target_cannot_express_exits_with_3_and_writes_nothing(cli):
    statements = "a ~ dnorm(0, 1)\nb <- cut(a)\ny ~ dnorm(b, 1)"
    status, out, err = cli("translate model.bug --data data.json --to stan -o out.stan", statements, {"y": 1})
    assert (status, out, list(Path().glob("out.*"))) == (3, "", [])
    assert err.startswith("model.bug:3:6: error: ")
    assert "  help: " in err


def test_chains_that_disagree_exit_with_4_and_still_give_their_draws(cli):
    for name, value in (("low", -50), ("high", 50)):
        Path(f"{name}.json").write_text(json.dumps({"x": value}))
    command = "run model.bug --data data.json --inits low.json --inits high.json --engine jags --chains 2 --draws 200"
    status, out, err = cli(f"{command} --seed 1 -o draws.nc", "x ~ dunif(-100, 100)\ny ~ dnorm(abs(x), 100)", {"y": 50})
    assert status == 4
    assert "R-hat" in out
    assert "warning: " in err
    np.testing.assert_allclose(xr.load_dataset("draws.nc", group="posterior")["x"].mean("draw"), [-50, 50], atol=1)
