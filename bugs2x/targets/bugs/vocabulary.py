"""What each engine has of its own."""

from __future__ import annotations

from bugs2x.language.algebra import ONE, ZERO, plus
from bugs2x.language.distributions import Distribution
from bugs2x.language.functions import Function
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Dialect, Expr

RESERVED = {"jags": ("in", "var", "data", "model"), "openbugs": ("for", "in")}
_OPENBUGS_TRUNCATES = ("dnorm", "dt", "dexp", "dweib", "dbeta", "dbin", "dpois", "dflat")
_JAGS_NEVER_TRUNCATES = ("dunif", "dbern", "dcat", "dhyper")
_OPENBUGS_NEVER_CENSORS = ("dunif", "dbern", "dcat", "dflat", "dtrap")

EQUIVALENTS = {
    "floor": "round(x - 0.5)",
    "int": "round(x)",
    "quotient": "trunc(a / b)",
    "log1p": "log(1 + x)",
    "log1m": "log(1 - x)",
    "expm1": "exp(x) - 1",
    "log1mexp": "log(1 - exp(x))",
    "log1pexp": "max2(x, 0) + log(1 + exp(-abs(x)))",
    "logphi": "log(phi(x))",
    "logsumexp": "max(v) + log(sum(exp(v - max(v))))",
    "gammaq": "1 - gammap(a, x)",
    "mahalanobis": "quadratic(inverse(V), v)",
    # In both engines a product with a factor of 0 is 0, even if the other is infinite.
    "times": "a * b",
    "xlogy": "a * log(b)",
}
"""In terms of what both engines have, for functions whose table entry has no formula, or a roundabout one."""

STATED_AS = {
    "icar.normal": "car.normal",
    "icar.l1": "car.l1",
    "icar.mv": "mv.car",
    "pcar": "car.proper",
    "betap": "pbeta",
    "spectrum": "car.proper",
}
"""What the user calls the compiler's own distributions and functions."""


def has(dialect: Dialect, entry: Function | Distribution) -> bool:
    return entry.only in (None, dialect)


def has_law(dialect: Dialect, law: Law) -> bool:
    if law.name == "df" and dialect == "jags":
        return law.args[2:] == (ZERO, ONE)
    return has(dialect, law.distribution)


def can_truncate(dialect: Dialect, law: Law) -> bool:
    if dialect == "openbugs":
        return law.name in _OPENBUGS_TRUNCATES
    return has_law(dialect, law) and law.name not in _JAGS_NEVER_TRUNCATES


def can_censor(law: Law) -> bool:
    """Whether OpenBUGS takes C(,) on it."""
    return has_law("openbugs", law) and law.name not in _OPENBUGS_NEVER_CENSORS and not law.distribution.rank


def arguments(dialect: Dialect, law: Law) -> list[tuple[str, Expr]]:
    """By name, in the engine's order."""
    named = list(law.arguments.items())
    if law.name == "dhyper" and dialect == "openbugs":
        n1, n2, m, psi = named
        return [n1, m, ("total", plus(n1[1], n2[1])), psi]
    return named[:2] if law.name == "df" and dialect == "jags" else named
