"""On this machine's own cluster."""

import json
import math
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

import bugs2x

COIN = "model { for (i in 1:N) { y[i] ~ dbern(p) }\n p ~ dbeta(a, 1) }"
SHORT = {"engine": "jags", "chains": 2, "draws": 400, "warmup": 200, "workers": 1}


def written(folder="fits"):
    return {file.as_posix(): file.stat().st_mtime_ns for file in Path(folder, "draws").rglob("*.nc")}


def test_the_command_reports_a_failure_goes_on_and_then_runs_only_what_is_left(study, program):
    first, second, third = study(3)
    good = Path(second).read_text()
    Path(second).write_text('{"N": 3, "y": [1, 2]}')
    command = [program, "batch", "model.bug", first, second, third, "-o", "fits", "--engine", "jags", "--workers", "1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout[:20]) == (2, "2 of 3 fits are done")
    assert "sims/001.json failed:\n" in done.stderr and "Traceback" not in done.stderr
    assert pd.read_csv("fits/fits.csv").status.tolist() == ["done", "failed", "done"]
    before = written()
    assert sorted(before) == [f"fits/draws/{name}.nc" for name in (first, third)]

    Path(second).write_text(good)
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout.partition(".")[0]) == (0, "3 of 3 fits are done (2 from an earlier run)")
    assert before.items() < written().items()
    table = pd.read_csv("fits/summary.csv")
    assert list(zip(table.data, table.node)) == [(name, node) for name in study(3) for node in ("mu", "sigma")]
    for name, mean in table[table.node == "mu"][["data", "mean"]].values:
        assert mean == pytest.approx(bugs2x.summary(f"fits/draws/{name}.nc")["mu"].mean())
        assert mean == pytest.approx(np.mean(json.loads(Path(name).read_text())["y"]), abs=0.25)


def test_dicts_and_frames_with_shared_data_have_their_exact_posteriors(tmp_path):
    data_sets = {"=north": pd.DataFrame({"y": [1, 1, 1, 0]}), "../south": {"y": [0, 0, 0, 1]}}
    options = {"data": {"a": 3}, "set": {"N": 4}, "query": "p > 0.5", "criteria": True, "workers": 1}
    fits = bugs2x.batch(COIN, data_sets, output=tmp_path / "fits", seed=1, **options)
    assert (fits.exit_status, fits.problems, list(fits)) == (0, [], list(data_sets))
    means = fits.summary().set_index(["data", "node"])["mean"]
    assert means.tolist() == pytest.approx([6 / 8, 120 / 128, 4 / 8, 1 / 2], abs=0.02)
    assert fits["../south"]["p"].mean() == pytest.approx(means["../south", "p"])
    assert fits.status().DIC[0] == pytest.approx(fits["=north"].criteria().total.dic)
    assert [path.name for path in tmp_path.iterdir()] == ["fits"]
    assert (tmp_path / "fits/summary.csv").read_text().splitlines()[1].startswith("'=north,p,")


def test_seeds_follow_the_data_and_not_their_order_and_replicates_differ(tmp_path):
    heads, tails = ({"N": 2, "a": 1, "y": [y, y]} for y in (1, 0))
    one = bugs2x.batch(COIN, [heads, tails, heads], output=tmp_path / "one", seed=1, workers=1)
    other = bugs2x.batch(COIN, [tails, dict(reversed(heads.items()))], output=tmp_path / "other", seed=1, workers=1)
    seeds = one.status().seed.tolist()
    assert len(set(seeds)) == 3 and other.status().seed.tolist() == [seeds[1], seeds[0]]
    alone = bugs2x.run(COIN, data=tails, seed=seeds[1], max_time=math.inf)
    assert np.array_equal(alone["p"], one[2]["p"]) and np.array_equal(alone["p"], other[1]["p"])


def test_a_result_is_kept_only_while_all_that_made_it_is_the_same(study):
    names = study(2)
    Path("inits.json").write_text('{"mu": 1}')
    Path("shared.json").write_text('{"spare": 1}')
    options = SHORT | {"output": "fits", "inits": "inits.json", "data": "shared.json"}
    table = bugs2x.batch("model.bug", names, **options).summary()
    before = written()

    def is_run_again(**changes):
        """Nothing can run, as the scheduler's address is wrong."""
        with pytest.raises(bugs2x.BadInput, match="not a scheduler's address"):
            bugs2x.batch("model.bug", names[:1], **options | {"workers": None, "scheduler": "wrong://"} | changes)
        assert len(Path("fits/summary.csv").read_text().splitlines()) == 1
        return [f"fits/draws/{name}.nc" not in written() for name in names]

    seed = json.loads(Path("fits/batch.json").read_text())["bugs2x batch"]["seed"]
    for change in ({"draws": 500}, {"monitor": "mu"}, {"level": 0.9}, {"set": {"N": 5}}, {"seed": seed + 1}):
        assert is_run_again(**change) == [True, True]
    for file in map(Path, ("model.bug", "inits.json", "shared.json", names[0])):
        assert bugs2x.batch("model.bug", names, seed=seed, **options).summary().equals(table)
        assert written() == before
        text = file.read_text()
        file.write_text(text.replace("1", "2"))
        assert is_run_again() == [True, str(file) != str(Path(names[0]))]
        file.write_text(text)

    Path(f"fits/outdated/draws/{names[0]}.nc").write_bytes(b"cut short")
    Path(f"fits/records/{names[1]}.json").write_text("{")
    assert bugs2x.batch("model.bug", names, **options).summary().equals(table)
    assert not written().items() & before.items() and not Path("fits/outdated").exists()


def test_files_of_one_name_in_two_folders_and_a_missing_one(study):
    for folder, name in zip(("north", "south"), study(2)):
        Path(folder).mkdir()
        shutil.copy(name, f"{folder}/data.json")
    fits = bugs2x.batch("model.bug", [f"{side}/data.json" for side in ("north", "south", "west")], output="f", **SHORT)
    assert [round(result["mu"].mean()) for result in fits.values()] == [0, 1]
    assert "there is no file west/data.json" in fits.errors["west/data.json"]


def test_a_fit_that_never_converges_ends_by_its_draws_and_in_doubt(tmp_path):
    model = "model { y ~ dnorm(a + b, 1.0E+6)\n a ~ dnorm(0, 1.0E-4)\n b ~ dt(0, 1.0E-4, 3) }"
    fits = bugs2x.batch(model, [{"y": 1}], output=tmp_path, engine="jags", most_draws=6000, seed=1, workers=1)
    assert (fits.exit_status, fits.status().status[0]) == (4, "in doubt")
    assert 2500 < fits[1].shape[1] <= 6000


def test_a_criterion_that_is_undefined_is_missing_from_the_table(tmp_path):
    model = "model { z ~ dbern(0.5)\n y ~ dnorm(z, 1) }"
    bugs2x.batch(model, [{"y": 1}], output=tmp_path, criteria=True, **SHORT)
    assert pd.read_csv(tmp_path / "fits.csv")[["DIC", "WAIC"]].isna().values.tolist() == [[True, False]]


def test_mistakes_that_all_fits_share_are_said_once(study):
    names = study(3)
    with pytest.raises(bugs2x.BadInput, match="model:1:"):
        bugs2x.batch("model { y ~ }", names, output="fits")
    assert not Path("fits").exists()
    [problem] = bugs2x.batch("model.bug", names, output="fits", monitor="sigm", **SHORT).problems
    assert problem.startswith(f"{', '.join(names)} failed") and "did you mean sigma" in problem


def test_nothing_else_in_the_folder_is_replaced(study):
    names = study(1)
    Path("summary.csv").write_text("mine")
    with pytest.raises(bugs2x.BadInput, match="not the folder of a batch"):
        bugs2x.batch("model.bug", names, output=".")
    assert Path("summary.csv").read_text() == "mine"
    bugs2x.batch("model.bug", ["missing.json"], output="fits")
    with pytest.raises(bugs2x.BadInput, match="would replace an input"):
        bugs2x.batch("model.bug", ["fits/fits.csv"], output="fits")
    with FileLock("fits/.lock"), pytest.raises(bugs2x.BadInput, match="another batch"):
        bugs2x.batch("model.bug", names, output="fits")


def test_other_verbs_do_not_import_dask(study, program):
    command = [program, "run", "model.bug", "--data", *study(1), "--engine", "jags", "-o", "draws.nc"]
    imports = subprocess.run([sys.executable, "-X", "importtime", *command], capture_output=True, text=True).stderr
    assert " xarray.core" in imports and " dask.core" not in imports and " distributed" not in imports
