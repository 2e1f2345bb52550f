"""Columns of `compare` from elsewhere: CODA, saved draws, a student's Stan program, and OpenBUGS."""

import os
import shlex
import shutil

import numpy as np
import pytest
from models import EXAMPLES, model_text, posterior

import bugs2x
from bugs2x.engines.openbugs_script import OpenBugsFailed, check_log

NORMAL = {"model": EXAMPLES / "normal/normal.bug", "data": EXAMPLES / "normal/normal.data.R", "seed": 1}
needs_openbugs = pytest.mark.skipif(
    not (shutil.which("OpenBUGS") or os.environ.get("OPENBUGS_HOME")), reason="OpenBUGS is not installed"
)


def test_coda_with_four_digits_and_a_saved_run_join_as_columns(tmp_path):
    statements = "for (i in 1:60) { x[i] ~ dnorm(1000, 25) }\nthird <- round(x[1] * 5) / 3"
    result = posterior("jags", statements, monitor="x[1:2],third", draws=500, seed=2, output=tmp_path / "saved.nc")
    for chain in result.write_coda(tmp_path / "winbugs")[1:]:
        np.savetxt(chain, np.loadtxt(chain), "%d\t%.3E")
    others = [tmp_path / "winbugsCODAindex.txt", tmp_path / "saved.nc"]
    comparison = bugs2x.compare(model_text(statements), engines="jags", others=others, draws=500, seed=1)
    assert comparison.columns == ["exact", "jags", "winbugs", "saved.nc"]
    assert comparison.agree
    assert comparison.statistic("winbugs", "mean", "x[2]") == pytest.approx(1000, abs=0.1)


def test_a_students_program_that_reads_the_precision_as_an_sd_is_caught():
    comparison = bugs2x.compare(**NORMAL, engines="jags", others=EXAMPLES / "normal/first_try.stan")
    assert comparison.differences == {("jags", "first_try.stan"): ["sigma"]}
    assert shlex.split(comparison.setting.command)[-4:] == [
        "--with",
        str(EXAMPLES / "normal/first_try.stan"),
        "--seed",
        "1",
    ]


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("parameters { real mu }", r"(?s)stanc rejects .*mine\.stan.*line 1"),
        ("data { int n; } parameters { real mu; }", "reads n, which the model's data do not give\n.*did you mean N"),
        ("parameters { real m; }", "none of the monitored nodes"),
        ("data { vector[3] y; } generated quantities { real mu = y[1]; }", "stopped: .*mismatch in dimension"),
    ],
)
def test_what_is_wrong_with_a_students_program(tmp_path, program, words):
    (tmp_path / "mine.stan").write_text(program)
    with pytest.raises(bugs2x.BadInput, match=words):
        bugs2x.compare(**NORMAL, engines="none", others=tmp_path / "mine.stan")


def test_results_join_under_their_titles_and_must_share_a_node():
    right, other = (posterior("jags", text, draws=500) for text in ("x ~ dnorm(0, 4)", "z ~ dnorm(0, 1)"))
    model = model_text("x ~ dnorm(0, 4)")
    assert bugs2x.compare(model, engines="none", others={"mine": right}).columns == ["exact", "mine"]
    with pytest.raises(bugs2x.BadInput, match="none of the monitored nodes"):
        bugs2x.compare(model, engines="none", others=other)


@pytest.mark.parametrize(
    ("log", "words", "line"),
    [
        (
            "unknown type of probability density error pos 12 (error on line 3)",
            "unknown type of probability density$",
            3,
        ),
        (
            "model is syntactically correct\nexpected a comma error pos 9 (error on line 2)\nmodel compiled\n"
            "initial values generated, model initialized\n10 updates took 0 s\nmonitor set\nCODA files written",
            "expected a comma",
            None,
        ),
        ("model is syntactically correct\nmodel compiled", "gave no reason", None),
    ],
)
def test_an_error_in_the_log_of_openbugs_counts_although_the_script_went_on(log, words, line):
    with pytest.raises(OpenBugsFailed, match=words) as failure:
        check_log(f"OpenBUGS version 3.2.3 rev 1012\n{log}\n")
    assert failure.value.line == line


@needs_openbugs
def test_openbugs_agrees_with_jags():
    comparison = bugs2x.compare(**NORMAL, engines="openbugs,jags", thin=2)
    assert (comparison.columns, comparison.doubts) == (["openbugs", "jags"], [])
    assert comparison.results["openbugs"].versions["OpenBUGS"].startswith("3.")


@needs_openbugs
def test_openbugs_lengthens_a_run_by_going_on_with_the_same_chains():
    text = model_text("a ~ dnorm(0, 1)\nb ~ dnorm(a, 25)\nc ~ dnorm(b, 25)\ny ~ dnorm(c, 1.0E-4)")
    grown = bugs2x.run(text, data={"y": 0}, engine="openbugs", chains=2, seed=1)
    whole = bugs2x.run(text, data={"y": 0}, engine="openbugs", chains=2, seed=1, draws=grown.shape[1])
    assert grown.shape[1] > 2500
    np.testing.assert_array_equal(grown["a"], whole["a"])
