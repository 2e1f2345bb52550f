"""A long run saves as it goes, and `--continue` completes it."""

import json
import signal
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import bugs2x

RUN = "run model.bug --data data.json --style idiomatic --seed 1 --chains 2 --warmup 100"
SAME = {"data": "data.json", "style": "idiomatic", "seed": 1, "chains": 2, "warmup": 100}
STOPPED_AT_THE_FIRST_SAVE = """
import signal, sys
from bugs2x import cli
from bugs2x.results import unfinished

def note(text):
    print(text, file=sys.stderr)
    if text.startswith("Saving to"):
        signal.raise_signal({number})

unfinished.note, sys.argv = note, "bugs2x {line} --save-every 0.02".split()
cli.main()
"""


@pytest.fixture(autouse=True)
def at_the_desk(desk, monkeypatch):
    monkeypatch.chdir(desk.work)


def stopped(desk, line, number):
    """The command, and the draws that it has saved."""
    command = desk.python(STOPPED_AT_THE_FIRST_SAVE.format(line=line, number=int(number)))
    command.until(lambda: command.poll() is not None and not command.engines(), has_ended=True).ended(-number)
    (file,) = desk.work.glob("*.partial")
    return command, bugs2x.summary(file)["mu"]


def exact_sd():
    mu, y = np.linspace(2.7, 3.3, 200), np.array(json.loads(Path("data.json").read_text())["y"])
    height = stats.t.logpdf(y[:, None] - mu, 4).sum(axis=0)
    return np.average((mu - 3) ** 2, weights=np.exp(height - height.max())) ** 0.5


@pytest.mark.parametrize(
    ("engine", "draws", "number"),
    [("jags", 500, signal.SIGKILL), ("stan", 4000, signal.SIGKILL), ("pymc", 4000, signal.SIGTERM)],
)
def test_a_killed_run_is_completed_as_it_was_planned(desk, engine, draws, number):
    Path("draws.nc").write_text("earlier")
    _, saved = stopped(desk, f"{RUN} --engine {engine} --draws {draws} --query mu>3 -o draws.nc", number)
    assert Path("draws.nc").read_text() == "earlier"
    assert number == signal.SIGKILL or not any(name.startswith(".bugs2x-") for name in desk.files())
    assert 0 < saved.shape[1] < draws
    assert len(bugs2x.run(resume="draws.nc").answers) == 1
    whole = bugs2x.summary("draws.nc")["mu"]
    assert whole.shape == (2, draws)
    np.testing.assert_array_equal(whole[:, : saved.shape[1]], saved)
    assert (whole.mean(), whole.std()) == pytest.approx((3, exact_sd()), abs=0.006)
    assert not np.array_equal(whole[:, saved.shape[1] :][:, :20], saved[:, :20])
    assert [path.name for path in desk.work.glob("*.nc*")] == ["draws.nc"]


def test_with_no_number_of_draws_and_no_output_the_message_says_how_to_go_on(desk):
    Path("data.json").write_text(json.dumps({"N": 100, "y": [3] * 100}))
    command, saved = stopped(desk, f"{RUN} --engine jags", signal.SIGINT)
    (advice,) = (line for line in command.err.splitlines() if "up to the last save" in line)
    desk.bugs2x(advice.split("`")[1].removeprefix("bugs2x")).ended(0)
    (name,) = desk.files()
    np.testing.assert_array_equal(bugs2x.summary(name)["mu"][:, : saved.shape[1]], saved)


def test_a_stopped_continuation_bars_a_new_run_and_is_completed_by_the_same_command(desk):
    bugs2x.run("model.bug", **SAME, engine="jags", draws=50, output="draws.nc")
    stopped(desk, "run --continue draws.nc --draws 300 -o draws.nc", signal.SIGTERM)
    assert bugs2x.summary("draws.nc").shape == (2, 50)
    with pytest.raises(bugs2x.BadInput, match=r"bugs2x run --continue draws\.nc"):
        bugs2x.run("model.bug", **SAME, output="draws.nc")
    bugs2x.run("model.bug", **SAME, resume="draws.nc", draws=300, output="draws.nc")
    assert (desk.files(), bugs2x.summary("draws.nc").shape) == (["draws.nc"], (2, 350))


@pytest.mark.parametrize(("engine", "draws"), [("jags", 300), ("stan", 3000)])
def test_a_run_that_saves_gives_the_same_draws_and_leaves_nothing(desk, capfd, engine, draws):
    runs = [bugs2x.run("model.bug", **SAME, engine=engine, draws=draws, save_every=every) for every in (0.02, 0)]
    assert (capfd.readouterr().err.count("Saving to"), desk.files()) == (1, [])
    np.testing.assert_array_equal(runs[0]["mu"], runs[1]["mu"])


def test_a_save_that_fails_does_not_end_the_run(capfd):
    name = "x" * 250  # which leaves no room for the ending
    assert bugs2x.run("model.bug", **SAME, engine="jags", draws=300, save_every=0.02, output=name).shape == (2, 300)
    assert capfd.readouterr().err.count("the run goes on, and tries again later") == 1


def test_jags_goes_on_from_ends_that_rounding_has_put_out_of_bounds():
    model = "model { x ~ dunif(1.0000001, 1.0000002)\n y ~ dnorm(x, 1)\n z <- (x - 1) * 1.0E+7 }"
    longer = bugs2x.run(model, data={"y": 1}, engine="jags", draws=500, seed=1, monitor="z").update(500)["z"]
    assert longer[:, 500:].mean() == pytest.approx(1.5, abs=0.05)
    assert not np.array_equal(longer[:, :500], longer[:, 500:])
