"""What Python and a notebook get from the verbs."""

import subprocess
import sys

import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from models import EXAMPLES
from scipy import stats

import bugs2x

MODEL = "model {\n y.seen ~ dnorm(mu, 4)  # <b>\n mu ~ dt(0, 1, 3)\n}"
SLOW = {"scipy.stats", "xarray", "pandas", "matplotlib", "pymc", "arviz_stats", "h5py", "pygments.lexers"}


@pytest.fixture
def shell(tmp_path):
    shell = InteractiveShell(ipython_dir=str(tmp_path))
    shell.run_line_magic("load_ext", "bugs2x")
    shell.user_ns["seen"] = {"y.seen": 1}
    return shell


def test_a_program_is_highlighted_and_builds_the_live_model():
    program = bugs2x.translate(MODEL, to="pymc", data={"y.seen": 1})
    assert '<i class="k">def</i>' in program._repr_html_()
    assert "<b>" not in program._repr_html_()
    model = program.build({"y.seen": 3})
    density = model.compile_logp(mode="FAST_COMPILE")({"mu": 1.0})
    assert density == pytest.approx(stats.t.logpdf(1, 3) + stats.norm.logpdf(3, 1, 0.5))
    with pytest.raises(bugs2x.BadInput, match="only a PyMC program"):
        bugs2x.translate(MODEL, to="stan").build()


def test_the_magic_runs_the_cell_on_a_variable_and_keeps_the_result(shell):
    result = shell.run_cell_magic("bugs", "fit = --data seen --engine jags --draws 200 --query 'mu >= 0'", MODEL)
    assert shell.user_ns["fit"] is result
    assert list(result.summary().index) == ["mu", "mu >= 0"]
    assert "mu &gt;= 0" in result._repr_html_()
    assert result.to_datatree()["posterior/mu"].shape == (4, 200)


def test_the_magic_takes_other_verbs_and_bare_statements(shell):
    assert "binomial_rng(8, 0.5)" in shell.run_cell_magic("bugs", "translate --to stan", "Y ~ dbin(0.5, 8)").code
    assert shell.run_cell_magic("bugs", "explain --data seen", MODEL)._repr_html_().startswith("<iframe sandbox")


@pytest.mark.parametrize(
    ("line", "cell", "words"),
    [
        ("", "x ~ dnorm(0)", "model:1:"),
        ("rum", MODEL, "did you mean run"),
        ("--chain 2", MODEL, "--chain"),
        ("--query 'mu", MODEL, "no closing quotation"),
    ],
)
def test_the_magic_reports_mistakes_without_a_traceback(shell, line, cell, words):
    with pytest.raises(UsageError, match=words):
        shell.run_cell_magic("bugs", line, cell)


def test_a_misspelt_keyword_is_not_passed_over():
    with pytest.raises(TypeError, match="did you mean data"):
        bugs2x.run(MODEL, dat={"y.seen": 1})


@pytest.mark.parametrize(
    ("call", "unwanted"),
    [
        ("translate(model, to='stan')", SLOW | {"scipy.special", "scipy.sparse", "rich", "cmdstanpy"}),
        ("run(model, engine='jags').table", SLOW),
    ],
)
def test_a_verb_imports_only_what_it_needs(call, unwanted):
    code = f"import sys, bugs2x.cli; model = sys.argv[1]; bugs2x.{call}; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, EXAMPLES / "coins/coins.bug"], capture_output=True, check=True)
    assert not unwanted & set(done.stdout.decode().split())
