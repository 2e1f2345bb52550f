"""Faults put in on purpose, one at a time, in a temporary copy. The default tests have to catch each one.

python tests/breaks.py [WORD...] runs those whose descriptions have one of the words, or all.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

ROOT = Path(__file__).parents[1]


class Break(NamedTuple):
    what: str
    file: str
    old: str
    new: str
    test: str
    """A default test that should fail. Naming it saves running the others."""


LAWS, FUNCTIONS = "language/distributions.py", "language/functions.py"
TABLE, ON_ENGINE = "language/test_distributions.py", "targets/test_distributions.py"
NATIVE = f"{ON_ENGINE}::test_the_densities_that_a_target_has_of_its_own"
FAST, SUMS = "passes/test_fast.py", "passes/test_elimination.py"
JACOBIANS, REWRITES = "generated/test_jacobians.py", "generated/test_rewrites.py::test_the_program_is_the_model"
GENERATED = "generated/test_generated.py"
NUMBERED = f"{GENERATED}::test_numbered_models"

BREAKS = [
    Break(
        "dgamma's rate as a scale in the generator",
        LAWS,
        'numpy="gamma(r, 1 / lambda)"',
        'numpy="gamma(r, lambda)"',
        f"{TABLE}::test_generator[dgamma]",
    ),
    Break(
        "dbeta's upper tail with its arguments swapped",
        LAWS,
        "betap(b, a, 1 - x)",
        "betap(a, b, 1 - x)",
        f"{TABLE}::test_both_tails_inside_and_outside_the_support[dbeta]",
    ),
    Break(
        "dlnorm without its Jacobian",
        LAWS,
        'dnorm(mu, tau)) - log(x)"',
        'dnorm(mu, tau))"',
        f"{TABLE}::test_density[dlnorm]",
    ),
    Break(
        "dweib's rate as Stan's scale", LAWS, '"weibull(v, lambda^(-1 / v))"', '"weibull(v, lambda)"', f"{NATIVE}[stan]"
    ),
    Break("dlogis with a root in PyMC", LAWS, "s == 1 / tau)", "s == sigma(tau))", f"{NATIVE}[pymc]"),
    Break(
        "step(0) is 0",
        FUNCTIONS,
        '"step", "x", "x >= 0"',
        '"step", "x", "x > 0"',
        "language/test_functions.py::test_value",
    ),
    Break("sd divides by n", FUNCTIONS, "axis=-1, ddof=1", "axis=-1, ddof=0", "language/test_functions.py::test_value"),
    Break(
        "a count's lower bound is left out of the mass",
        "language/laws.py",
        "below = minus(lower, ONE) if self.distribution.discrete else lower",
        "below = lower",
        "analysis/test_bounds.py",
    ),
    Break(
        "a truncated datum is not normalised",
        "passes/bounds.py",
        "yield _observation(model, draw)\n                yield from normaliser(draw)",
        "yield _observation(model, draw)",
        NUMBERED,
    ),
    Break(
        "data bound a parameter on the wrong side",
        "passes/bounds.py",
        "(parameter, None, extreme) if is_lower",
        "(parameter, None, extreme) if not is_lower",
        REWRITES,
    ),
    Break(
        "a bounded parameter without the width in its Jacobian",
        "passes/parameters.py",
        '"log(upper - lower) + logilogit(raw)',
        '"logilogit(raw)',
        JACOBIANS,
    ),
    Break(
        "partial centring without its Jacobian",
        "passes/centring.py",
        'jacobian = formula("log(spread)", **values)',
        'jacobian = formula("0 * spread", **values)',
        JACOBIANS,
    ),
    Break(
        "a non-centred Laplace effect scaled by a root",
        "passes/centring.py",
        '"ddexp": "1 / tau"',
        '"ddexp": "sigma(tau)"',
        JACOBIANS,
    ),
    Break(
        "a collapsed binomial counts trials as failures",
        "passes/collapse.py",
        '("x", "n - x")',
        '("x", "n")',
        f"{FAST}::test_a_conjugate_layer_is_collapsed",
    ),
    Break(
        "merged rows lose their spread",
        "passes/merge.py",
        "(squares + count * (mean - mu)^2)",
        "(count * (mean - mu)^2)",
        FAST,
    ),
    Break(
        "quadrature takes a precision for a scale",
        "passes/quadrature.py",
        "mu + sigma(tau) * z",
        "mu + tau * z",
        f"{FAST}::test_quadrature_gives_the_integral_over_an_effect",
    ),
    Break(
        "a variance is taken for an sd",
        "passes/scales.py",
        'return call("sqrt", variance)',
        "return variance",
        REWRITES,
    ),
    Break(
        "1 / (1 + exp(x)) is read as ilogit(x)",
        "passes/links.py",
        '(folded(Call("neg", (x,))),)',
        "(x,)",
        REWRITES,
    ),
    Break(
        "thinning misses those that were seen",
        "passes/thinning.py",
        "mean * (1 - chance)",
        "mean * chance",
        f"{SUMS}::test_a_thinned_poisson_count_needs_no_window",
    ),
    Break(
        "dinterval includes a count's lower cut",
        "passes/constraints.py",
        '"int(floor(end)) + 1"',
        '"int(floor(end))"',
        REWRITES,
    ),
    Break(
        "the forward pass reads its moves backwards",
        "passes/eliminate/tables.py",
        "at(steps, now, *state, before)",
        "at(steps, now, *state[:-1], before, state[-1])",
        f"{SUMS}::test_structures",
    ),
    Break(
        "a plan counts equal parts once",
        "passes/eliminate/plan.py",
        "counts[k] * values[roots[k]]",
        "values[roots[k]]",
        REWRITES,
    ),
    Break(
        "a Dirichlet's gamma nodes have the shape as their rate",
        "passes/dirichlet.py",
        'Law("dgamma", (alpha, ONE))',
        'Law("dgamma", (ONE, alpha))',
        REWRITES,
    ),
    Break(
        "an array that starts late is copied to the wrong place",
        "passes/parameters.py",
        "minus(Counter(loop.counter), minus(ONE, loop.lower))",
        "Counter(loop.counter)",
        REWRITES,
    ),
    Break(
        "rejection keeps a simulation if any row matches",
        "passes/rejection.py",
        'reduce_over("min"',
        'reduce_over("max"',
        REWRITES,
    ),
    Break(
        "Stan divides integers",
        "targets/stan/expressions.py",
        '(call.name == "/" or may_overflow(call, self.variables))',
        "may_overflow(call, self.variables)",
        "targets/test_language.py::test_functions[openbugs-stan]",
    ),
    Break(
        "Stan's sums are assigned and not added",
        "targets/stan/statements.py",
        '"+=" if define.adds else "="',
        '"="',
        f"{SUMS}::test_both_targets_print_tables_chains_and_plans[stan]",
    ),
    Break(
        "PyMC's categories count from 1",
        "targets/pymc/arrays.py",
        'minus(x, ONE) if name == "Categorical" else x',
        "x",
        f"{NATIVE}[pymc]",
    ),
    Break(
        "NumPy's ragged sums leave out their last term",
        "targets/pymc/arrays.py",
        '"max", "<=", 0)',
        '"max", "<", 0)',
        REWRITES,
    ),
    Break(
        "a censored count for JAGS loses its lowest value",
        "targets/bugs/bounds.py",
        "minus(_with_whole_bounds(draft, draw).lower or lower, ONE)",
        "_with_whole_bounds(draft, draw).lower or lower",
        "targets/test_to_jags.py::test_the_posterior_of_one_parameter",
    ),
]


def run_tests(copy, *tests):
    """Returns pytest's exit code: 0 if all pass, and 1 if one fails."""
    command = [sys.executable, "-B", "-m", "pytest", "-xq", "--tb=line", *(f"tests/{test}" for test in tests)]
    run = subprocess.run(command, cwd=copy, env=os.environ | {"PYTHONPATH": str(copy)}, capture_output=True, text=True)
    return run.returncode, run.stdout


def main(words):
    chosen = [each for each in BREAKS if not words or any(word in each.what for word in words)]
    with TemporaryDirectory() as folder:
        copy = Path(folder)
        for name in ("bugs2x", "tests", "examples"):
            shutil.copytree(ROOT / name, copy / name)
        shutil.copytree(ROOT / "templates", copy / "bugs2x" / "templates")
        shutil.copy(ROOT / "pyproject.toml", copy)
        code, report = run_tests(copy, *dict.fromkeys(each.test for each in chosen))
        if code:
            return f"The tests do not pass before anything is broken:\n{report}"
        missed = 0
        for each in chosen:
            path = copy / "bugs2x" / each.file
            whole = path.read_text()
            path.write_text(whole.replace(each.old, each.new))
            code, report = run_tests(copy, each.test)
            path.write_text(whole)
            missed += code != 1
            print(
                "caught" if code == 1 else "MISSED",
                each.what,
                *re.findall("(?m)^FAILED .*", report),
                sep=": ",
                flush=True,
            )
    return f"{missed} of {len(chosen)} were missed" if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
