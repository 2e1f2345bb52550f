"""What a run does by itself: choosing an engine, going on, stopping, and saying what it doubts."""

from dataclasses import replace

import numpy as np
import pytest
from models import EXAMPLES, analysed, model_text

import bugs2x
from bugs2x.engines.initial import Starts
from bugs2x.engines.jags import run_jags_job
from bugs2x.engines.job import Job
from bugs2x.engines.running import Deadline, persevered, run_program
from bugs2x.errors import Source
from bugs2x.passes import prepare

SEEDS = {"model": EXAMPLES / "seeds" / "seeds.bug", "data": EXAMPLES / "seeds" / "seeds.data.txt", "seed": 1}
STEP = model_text("a ~ dnorm(0, 1)\nfor (i in 1:6) { y[i] ~ dnorm(2 * step(x[i] - a), 1) }")
SLOPE = STEP.replace("2 * step", "(x[i] - a) * step")
POINTS = {"x": [-1.5, -1, -0.5, 0, 0.5, 1], "y": [0.1, -0.3, 0.2, 2.2, 1.7, 2.1]}


@pytest.mark.parametrize("engine", ["stan", "jags"])
def test_update_keeps_the_draws_and_adds_new_ones(engine):
    first = bugs2x.run(**SEEDS, engine=engine, draws=200, monitor="sigma")
    before, after = first["sigma"].copy(), first.update(300)["sigma"]
    assert after.shape == (4, 500)
    assert (after[:, :200] == before).all()
    assert not np.isin(after[:, 200:400], before).all()


def test_one_seed_gives_one_result():
    first, second = (bugs2x.run(**SEEDS, engine="stan", draws=100, monitor="sigma")["sigma"] for _ in range(2))
    assert (first == second).all()


def test_a_run_goes_on_until_it_has_converged_unless_its_time_is_up():
    short, long = (bugs2x.run(**SEEDS, engine="jags", max_time=seconds).diagnostics for seconds in (1e-6, None))
    assert short.min_ess < 400 <= long.min_ess


def test_auto_avoids_gradients_only_where_the_density_really_jumps(capsys):
    assert bugs2x.run(STEP, data=POINTS, seed=1).draws.engine == "jags"
    assert "the density jumps in a" in capsys.readouterr().err
    assert bugs2x.run(SLOPE, data=POINTS, seed=1).draws.engine == "stan"


def test_chains_in_different_modes_are_reported_as_that():
    text = model_text("m ~ dnorm(0, 0.01)\ny ~ dnorm(m * m, 100)")
    result = bugs2x.run(text, data={"y": 9}, inits=[{"m": 3}, {"m": -3}], engine="stan", draws=300, seed=1)
    assert "settled in different modes" in result.doubts[0]


def test_modes_that_summing_out_makes_get_their_true_shares():
    text = model_text("k ~ dcat(c(1, 3))\nm ~ dt(0, 1.0E-6, 3)\ny ~ dnorm(m + 8 * (2 * k - 3), 25)")
    result = bugs2x.run(text, data={"y": 0}, inits=[{"m": 8}, {"m": -8}], engine="stan", monitor="k", seed=1)
    assert (result["k"] == 2).mean() == pytest.approx(0.75, abs=0.02)


def test_a_trial_of_jags_is_given_up_when_its_time_is_over():
    text = model_text("m ~ dt(0, 1, 3)\ny ~ dlogis(m, 1)")
    job = Job(analysed(text, {"y": 1}), {"m": None}, warmup=2_000_000_000)
    with pytest.raises(bugs2x.Unsupported, match="had not finished"):
        run_jags_job(job, Source("model.bug", text), most_seconds=0.1)


def test_divergences_are_repaired_when_there_is_time_again():
    text = "t ~ dgamma(0.001, 0.001)\nfor (i in 1:3) { y[i] ~ dt(0, 1 / (1 + 1 / t), 9) }"
    job = Job(analysed(text, {"y": [0.3, -0.8, 0.1]}), {"t": None}, seed=1)
    hurried = run_program(job, "stan", deadline=Deadline(job, 1e-6))
    assert hurried.diverges
    assert not persevered(job, hurried, Deadline(job)).diverges


def test_a_start_is_found_where_each_element_has_to_move_by_itself():
    model = analysed("for (i in 1:12) { r[i] ~ dgamma(3, 2)\n y[i] ~ dpar(4, 1 / r[i]) }", {"y": np.full(12, 0.3)})
    starts = Starts(prepare(model, "stan", "fast", ["r"]), np.random.default_rng(1))
    assert (starts.find({}).values("r") > 1 / 0.3).all()


@pytest.mark.parametrize(("engine", "warmup"), [("stan", 1000), ("stan", 300), ("pymc", 1000)])
def test_what_is_saved_on_the_way_is_the_start_of_the_result_and_can_be_continued(engine, warmup):
    model, saved = analysed("m ~ dt(0, 1, 3)\ny ~ dlogis(m, 1)", {"y": 1}), []
    job = Job(model, {"m": None}, chains=2, draws=30_000, warmup=warmup, seed=1, save=saved.append, save_every=0.05)
    whole = run_program(job, engine).draws.values["m"]
    part = saved[0].values["m"]
    assert 0 < part.shape[1] < 30_000
    assert (part == whole[:, : part.shape[1]]).all()
    longer = run_program(replace(job, draws=100, save=None, earlier=saved[0]), engine).draws.values["m"]
    assert longer.shape == (2, part.shape[1] + 100)
