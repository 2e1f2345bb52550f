import numpy as np
import pandas as pd
import pytest
from models import NA, model_text, posterior

import bugs2x

LINE = model_text("for (i in 1:N) { y[i] ~ dnorm(b * x[i], 1) }\n b ~ dnorm(0, 0.01)")
DATA = {"N": 3, "x": [1, 2, 3], "y": [1.5, NA, 3]}


def test_a_model_is_a_path_or_its_text(tmp_path):
    (tmp_path / "line.bug").write_text(LINE)
    reports = [bugs2x.check(model, data=DATA).nodes for model in (LINE, tmp_path / "line.bug", f"{tmp_path}/line.bug")]
    assert reports[0] == reports[1] == reports[2]


def test_data_are_files_dicts_or_frames_and_load_together(tmp_path):
    (tmp_path / "size.txt").write_text("list(N = 3)")
    frame = pd.DataFrame({"x": DATA["x"], "y": DATA["y"]})
    found = bugs2x.translate(LINE, to="jags", data=[tmp_path / "size.txt", frame]).data
    np.testing.assert_equal(found, DATA)


def test_check_counts_the_elements_of_each_role():
    found = {(node.name, node.role): node.elements for node in bugs2x.check(LINE, data=DATA).nodes}
    assert (found["y", "observed"], found["y", "simulated"], found["b", "parameter"]) == (2, 1, 1)


def test_without_data_the_foot_of_the_graph_is_observed_unless_others_are_named():
    def observed(**options):
        return {node.name for node in bugs2x.check(LINE, **options).nodes if node.role == "observed"}

    assert observed() == {"y"}
    assert observed(observed="b") == {"b"}


def test_run_never_guesses_what_is_observed():
    draws = posterior("jags", LINE, {"N": 3, "x": [1, 2, 3]})["b"]
    assert draws.std() == pytest.approx(10, rel=0.05)


@pytest.mark.parametrize("engine", ["pymc", "jags"])
def test_draws_have_the_full_shape_with_nan_in_gaps(engine):
    statements = "M[1, 2] ~ dnorm(5, 1.0E+8)\n M[2, 3] <- M[1, 2] + 1\n v[1] ~ dbern(1)"
    result = posterior(engine, statements, draws=10)
    assert (result["M"].shape, result["v"].shape) == ((2, 10, 2, 3), (2, 10, 1))
    np.testing.assert_allclose(result["M"][1, 9], [[NA, 5, NA], [NA, NA, 6]], atol=0.01)


@pytest.mark.parametrize("engine", ["pymc", "jags"])
def test_one_seed_gives_one_result(engine):
    first, again, other = (posterior(engine, "x ~ dnorm(0, 1)", draws=10, seed=seed)["x"] for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.isin(first, other).any()


def test_large_variables_are_monitored_only_on_request(capfd):
    statements = "m ~ dnorm(0, 1)\n for (i in 1:51) { big[i] ~ dnorm(m, 1) }"
    assert list(posterior("jags", statements, draws=10).summary().index) == ["m"]
    assert "big" in capfd.readouterr().err
    assert list(posterior("jags", statements, draws=10, monitor="big[2:3]").summary().index) == ["big[2]", "big[3]"]


def test_errors_carry_their_place_and_exit_status():
    with pytest.raises(bugs2x.BadInput) as caught:
        bugs2x.check(LINE, data={"N": 3, "y": [1, 2, 3]})
    assert (caught.value.exit_status, caught.value.span.line, caught.value.span.text) == (2, 2, "x[i]")


def test_initial_values_must_have_the_shape_of_their_node():
    with pytest.raises(bugs2x.BadInput, match="initial values of b"):
        posterior("jags", LINE, DATA, inits={"b": [1, 2]})
