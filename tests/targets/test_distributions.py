"""Every distribution in every use, on the real engines, against the oracle. Many share one build."""

import numpy as np
import pytest
from language.distribution_cases import JOINTS, SCALARS
from models import NA, doubts_about

FIXED_ARGUMENTS = {("dmstate", 1)}


def arguments(case, node):
    """The call, and statements that make its real arguments depend on parameters, each on a different one."""
    statements, args = [], []
    for n, (value, domain) in enumerate(zip(case.args, case.entry.domains), 1):
        counters = "jk"[: np.ndim(value)]
        whole = f"[{','.join(f'1:{size}' for size in np.shape(value))}]" if counters else ""
        if domain == "n" or (case.name, n) in FIXED_ARGUMENTS:
            args.append(f"{node}.given{n}{whole}")
            continue
        index = f"[{','.join(counters)}]" if counters else ""
        statement = f"{node}.arg{n}{index} <- {node}.given{n}{index} * scale[{n}]"
        for counter, size in zip(counters, np.shape(value)):
            statement = f"for ({counter} in 1:{size}) {{ {statement} }}"
        statements.append(statement)
        args.append(f"{node}.arg{n}{whole}")
    data = {f"{node}.given{n}": value for n, value in enumerate(case.args, 1)}
    return f"{case.name}({', '.join(args)})", statements, data


def observed(case, y, call):
    return f"for (i in 1:3) {{ {y}[i] ~ {call} }}", {y: case.quantiles(0.2, 0.55, 0.85)}


def latent(case, y, call):
    return f"{y} ~ {call}\n {y}.seen ~ dnorm({y}, 1)", {f"{y}.seen": case.quantiles(0.6)[0]}


def truncated(case, y, call):
    lower, middle, upper = case.quantiles(0.25, 0.55, 0.85)
    ends = [f"{lower:g}, {upper:g}", f"{lower:g}, ", f", {upper:g}"]
    return "\n".join(f"{y}[{n}] ~ {call} T({end})" for n, end in enumerate(ends, 1)), {y: [middle] * 3}


def censored(case, y, call):
    lower, upper = case.quantiles(0.25, 0.85)
    if case.dialect == "openbugs":
        return f"{y}[1] ~ {call} C({lower:g}, )\n {y}[2] ~ {call} C(, {upper:g})", {}
    data = {f"{y}.above": [0, 1], f"{y}.cut": lower}
    return f"for (i in 1:2) {{ {y}[i] ~ {call}\n {y}.above[i] ~ dinterval({y}[i], {y}.cut) }}", data


def simulated(case, y, call):
    return f"for (i in 1:20) {{ {y}[i] ~ {call} }}", {}


def applies(use, case):
    """Summing out a count that has no last value is not a matter of its table entry."""
    is_unbounded = case.discrete and case.cdf(12) < 1 - 1e-12
    return not (use is latent and is_unbounded)


def measured(case, y, call):
    """JAGS's functions give the density and the CDF as logical nodes, which need no gradients."""
    family, args = call[1:].split("(", 1)
    at = f"{family}({y}.at[i], {args}"
    statements = f"for (i in 1:2) {{ {y}.density[i] <- logdensity.{at}\n {y}.cdf[i] <- p{at} }}"
    return statements, {f"{y}.at": case.quantiles(0.2, 0.85)}


def combined(cases, *uses, sampled=True):
    """The parameters stay near 1, so that the data stay inside every support."""
    lines, data = ["for (k in 1:4) { scale[k] ~ dunif(0.95, 1.05) }"], {}
    if sampled:
        lines, data = [*lines, "anchor ~ dnorm(scale[1], 1)"], {"anchor": 1}
    for case in cases:
        node = f"y.{case.name}"
        call, statements, given = arguments(case, node)
        lines += statements
        data |= given
        for use in uses:
            statement, values = use(case, node, call)
            lines.append(statement)
            data |= values
    return "\n".join(lines), data


ONCE_EACH = [case for case in SCALARS if not case.only]


def test_the_densities_that_a_target_has_of_its_own(target):
    cases = [case for case in ONCE_EACH if getattr(case.entry, target)]
    assert doubts_about(target, *combined(cases, observed)) == []


def test_every_formula_and_generator(target):
    assert doubts_about(target, *combined(ONCE_EACH, measured, simulated, sampled=False)) == []


@pytest.mark.sweep
@pytest.mark.parametrize("dialect", ["jags", "openbugs"])
@pytest.mark.parametrize("use", [observed, latent, truncated, censored])
def test_every_use(use, dialect, target):
    cases = [case for case in SCALARS if case.dialect == dialect and applies(use, case)]
    assert doubts_about(target, *combined(cases, use), dialect) == []


def in_every_joint_use(case, y, call):
    """The first is observed and the second simulated; a third, if continuous, has a child."""
    block, corner = ", ".join(f"1:{size}" for size in case.point.shape), ", ".join("2" * case.point.ndim)
    statements = f"for (i in 1:2) {{ {y}[i, {block}] ~ {call} }}"
    data = {y: np.stack([case.point, np.full(case.point.shape, NA)])}
    if case.entry.discrete:
        return statements, data
    hidden = f"\n{y}.hidden[{block}] ~ {call}\n {y}.seen ~ dnorm({y}.hidden[{corner}], 1)"
    return statements + hidden, data | {f"{y}.seen": 0.5}


def as_data(case, y, call):
    return f"{y}[{', '.join(f'1:{size}' for size in case.point.shape)}] ~ {call}", {y: case.point}


def test_joint_densities(target):
    assert doubts_about(target, *combined(JOINTS, as_data)) == []


@pytest.mark.sweep
def test_joint_distributions_in_every_use(target):
    assert doubts_about(target, *combined(JOINTS, in_every_joint_use)) == []


def test_link_forms(target):
    lines = ["a ~ dnorm(0, 1)\n b ~ dnorm(0, 1)\n for (i in 1:4) {", "log(m[i]) <- a + b * x[i]\n n[i] ~ dpois(m[i])"]
    data = {"x": [-1, 0, 0.5, 1], "n": [0, 2, 1, 4], "size": [3, 5, 2, 4]}
    for link in ("logit", "probit", "cloglog"):
        lines.append(f"{link}(p.{link}[i]) <- a + b * x[i]\n {link}(q.{link}[i]) <- b - a * x[i]")
        lines.append(f"y.{link}[i] ~ dbern(p.{link}[i])\n r.{link}[i] ~ dbin(q.{link}[i], size[i])")
        data |= {f"y.{link}": [0, 1, 1, 0], f"r.{link}": [0, 2, 2, 1]}
    assert doubts_about(target, "\n".join([*lines, "}"]), data) == []
