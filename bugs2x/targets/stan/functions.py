"""The `functions` block: the distributions that Stan lacks, from their formulas, and the helpers that are called."""

from __future__ import annotations

import re
from collections.abc import Iterable

from bugs2x.analysis.model import Model, Variable
from bugs2x.language.algebra import Size
from bugs2x.language.distributions import DISTRIBUTIONS
from bugs2x.language.formulas import whole_array
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Call, Expr
from bugs2x.targets.code import indented
from bugs2x.targets.program import Names, render, template_text
from bugs2x.targets.stan.expressions import SUFFIXES, Printer, own_name, takes_integers

HELPERS = {
    re.search(r"^[\w\[\] ]+ (\w+)\(", text, re.MULTILINE)[1]: text  # type: ignore[index]
    for text in template_text("stan/helpers.stan").strip().split("\n\n")
}
_TAKEN_IN_CPP = """NULL EOF NAN INFINITY HUGE DOMAIN SING OVERFLOW UNDERFLOW TLOSS PLOSS BUFSIZ NZERO WEOF errno
    M_E M_PI M_LN2 M_LN10 R_OK W_OK X_OK F_OK F_TEST L_SET INT_MAX INT_MIN EIO EDOM ERANGE ETIME EDOTDOT EBUSY EPIPE
    EPERM ESTALE ELOOP EINTR EINVAL EEXIST ECHILD EADV ECOMM EUSERS TRUE FALSE IN OUT near far unix linux
    RNG VecR VecI VecVar size_t"""
"""Macros and types that a model might use as names. stanc lets them through, and the C++ compiler then fails."""
RESERVED = frozenset(
    """for in while repeat until if then else true false target print reject fatal_error return break continue
    int real complex vector row_vector matrix complex_vector complex_row_vector complex_matrix array tuple void
    simplex unit_vector sum_to_zero_vector sum_to_zero_matrix ordered positive_ordered cov_matrix corr_matrix
    cholesky_factor_cov cholesky_factor_corr row_stochastic_matrix column_stochastic_matrix
    functions model data parameters quantities transformed generated profile lower upper offset multiplier jacobian
    var fvar struct typedef export auto extern static
    STAN_MAJOR STAN_MINOR STAN_PATCH STAN_MATH_MAJOR STAN_MATH_MINOR STAN_MATH_PATCH""".split()  # noqa: SIM905
).union(HELPERS, _TAKEN_IN_CPP.split())


def functions_for(wanted: Iterable[tuple[str, str]], solvers: list[str], body: str) -> list[str]:
    definitions: dict[tuple[str, str], str] = {}
    pending = list(wanted)
    while pending:
        if (key := pending.pop(0)) not in definitions:
            definitions[key], more = _define(*key)
            pending += more
    called = "\n".join([body, *definitions.values(), *solvers])
    helpers = [text for name, text in HELPERS.items() if re.search(rf"\b{name}\(", re.sub("//.*", "", called))]
    return "\n\n".join([*helpers, *definitions.values(), *solvers]).splitlines()


def _define(distribution: str, kind: str) -> tuple[str, list[tuple[str, str]]]:
    entry = DISTRIBUTIONS[distribution]
    ranks = {"x": entry.rank, **dict(zip(entry.parameters, entry.ranks))}
    integers = {"x"} if takes_integers(distribution) and kind == "logpdf" else set()
    integers |= {name for name, is_whole in zip(entry.parameters, entry.takes_integers) if is_whole and ranks[name]}
    variables = {
        name: Variable(name, tuple(Size(name, n) for n in range(rank)), name in integers)
        for name, rank in ranks.items()
    }
    names = Names(Model((), variables, None, "jags", ""), RESERVED)
    value, *arguments = (
        f"{(('int', 'array[] int') if name in integers else ('real', 'vector', 'matrix'))[rank]} {names.of[name]}"
        for name, rank in ranks.items()
    )
    if kind == "invert":
        passed = ", ".join(names.of[name] for name in entry.parameters)
        return render(
            "stan/quantile.stan.j2", name=own_name(distribution), arguments=arguments, passed=passed
        ).strip(), []
    printer = Printer(variables, names, {name for name, rank in ranks.items() if rank == 2}, set(variables))
    x, *args = (whole_array(name, variable.sizes) for name, variable in variables.items())
    body = _returned(printer, Law(distribution, tuple(args)).expand(kind, (x,)))
    suffix = SUFFIXES.get(kind) or ("lpmf" if "x" in integers else "lpdf")
    lines = [f"real {own_name(distribution)}_{suffix}({', '.join([value, *arguments])}) {{", *indented(body, "  "), "}"]
    if entry.stan and kind == "logpdf":
        own = entry.stan.partition("(")[0]
        lines.insert(0, f"// As {own}, but safe at impossible values and at the ends of its arguments' ranges.")
    return "\n".join(lines), list(printer.own_functions)


def _returned(printer: Printer, expr: Expr) -> list[str]:
    if isinstance(expr, Call) and expr.name == "ifelse":
        test = printer.condition(expr.args[0])
        head = [*printer.take_before(), f"if ({test}) {{"]
        return [*head, *indented(_returned(printer, expr.args[1]), "  "), "}", *_returned(printer, expr.args[2])]
    value = printer.scalar(expr)
    return [*printer.take_before(), f"return {value};"]
