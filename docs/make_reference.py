"""Writes reference.md from the tables in bugs2x/language. Run it after changing them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from bugs2x.analysis.calls import JAGS_FORMS, NODE_FUNCTIONS, UNDOCUMENTED
from bugs2x.analysis.functionals import USAGE
from bugs2x.language import functions
from bugs2x.language.distributions import DISTRIBUTIONS, DOMAINS, Distribution
from bugs2x.language.functions import FUNCTIONS, INVERSE_LINKS, Function

PAGE = Path(__file__).with_name("reference.md")
NONE = "-"

OWN_CALLS = {
    ("openbugs", "dhyper"): "dhyper(n1, m, n1 + n2, psi)",
    ("jags", "df"): "df(n, m)",
    ("jags", "dsum"): "dsum(a, b, ...)",
    ("jags", "rank"): "rank(v[])",
    ("openbugs", "max"): "max(a, b)",
    ("openbugs", "min"): "min(a, b)",
    ("openbugs", "probit"): "probit(p) <- x",
}
"""Where a dialect's arguments are not the table's."""

PYMC_OPERATORS = {
    "^": "a ** b",
    "==": "pt.eq(a, b)",
    "!=": "pt.neq(a, b)",
    "&&": "pt.neq(a, 0) & pt.neq(b, 0)",
    "||": "pt.neq(a, 0) | pt.neq(b, 0)",
}

MEANINGS = {
    "c": "joins its arguments into a vector, a matrix by columns",
    "length": "the number of elements",
    "dim": "the extents",
    "order": "the permutation that sorts a vector; ties go by position",
    "density": "the density of `y`'s distribution at `x`, divided by the mass within `T(,)`",
    "deviance": "-2 times the log of `density(y, x)`",
    "cumulative": "the CDF, ignoring `T(,)`. For `dpois` and `dbin` it is P(Y < x)",
    "R": "1 - `cumulative(y, x)`",
    "hrf": "`density(y, x) / R(y, x)`",
    "replicate.post": "a new draw from `y`'s distribution",
    "replicate.postM": "the same for a vector",
    "replicate.prior": "a new draw, after new draws of `y`'s stochastic parents",
    "post.p.value": "1 if `replicate.post(y)` is below `y`",
    "prior.p.value": "1 if `replicate.prior(y)` is below `y`",
    "p.valueM": "`post.p.value` for each element of a vector",
    "integral": "the integral from `a` to `b` of the statement `F(x) <- ...`",
    "solution": "a root of `F(x)` between `a` and `b`",
    "ode": "the solution of the statements `D(C[k], t) <- ...` from `t0`, with a row for each time",
}

INTRODUCTION = """\
# Distributions and functions

`python docs/make_reference.py` makes this page from the tables in `bugs2x/language`.

bugs2x reads every name below in either dialect. A `-` means that the language has no such name of its own. Stan and
PyMC programs then carry the formula, and [dialects.md](dialects.md) says what happens in the other dialect. `[]` marks
a vector and `[,]` a matrix. `tau` is a precision. `interpolate` and the names that start with `pt_` are helpers that
the program defines.
"""

ABOUT_DENSITIES = """\
Each formula is the log density of `x` within its support, in JAGS's syntax with these further words.

| word | meaning |
| --- | --- |
| `over(k, a, b, f)` | the vector of `f` for `k` from `a` to `b` |
| `logpdf(x, d)` | the log density of the distribution `d` |
| `xlogy(a, b)` | `a * log(b)`, and 0 at `a = 0` |
| `log1p(x)`, `log1m(x)`, `log1mexp(x)`, `expm1(x)` | `log(1 + x)`, `log(1 - x)`, `log(1 - exp(x))`, `exp(x) - 1` |
| `logilogit`, `logbeta`, `logchoose`, `logsumexp` | the logs of `ilogit`, B(a, b), n choose k and `sum(exp(v))` |
| `max2`, `min2`, `rint` | the larger and smaller of two numbers; rounding with ties to even |
| `inv.sqrt(x)`, `precision(s)`, `inside(x)` | `1 / sqrt(x)`, `s^-2`, and `x` if it is below 1 |
| `quadratic(P, v)`, `mahalanobis(V, v)` | v'Pv, and the same with the inverse of `V` |
| `subsets(w, n)` | the sum, over all sets of `n` elements, of their products |
| `area[k]`, `rank` | on a map, whose neighbour `adj[k]` is; the number of areas less that of connected pieces |
| `roots`, `spectrum(M, C, adj, num)` | the eigenvalues of the matrix of the weights `C` |
"""

DIFFERENCES = """\
| | OpenBUGS | JAGS |
| --- | --- | --- |
| weights of `dcat` and `dmulti` | taken as they are; fixed ones must sum to 1 | divided by their sum |
| fractional data under `dpois` and `dbin` | used unrounded | an error |
| an asymmetric matrix in `dmnorm` | its upper triangle is used | an error |
| `/` in an index or a loop's bound | drops the fraction | must give a whole number |
| `equals(a, b)` | within 1.0E-6 | within 1.0E-12 |
| `logfact(x)` | rounds `x` down first | `loggam(x + 1)` |
| `max`, `min`, `sum`, `prod` | `max` and `min` take two numbers | any number of arrays, reduced to one number |
| `rank` | how many elements are at most `v[i]` | the vector of ranks; ties go by position |
| `interp.lin` outside the grid | extends the nearest segment | stays level |

In both, `step(0)` is 1, `round(-2.5)` is -2, `trunc` rounds towards zero, and `0 * log(0)` is 0.
"""


def code(text: str) -> str:
    return "`" + text.replace("|", r"\|") + "`" if text else NONE


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def in_dialect(dialect: str, entry: Distribution | Function, usage: str) -> str:
    return code(OWN_CALLS.get((dialect, entry.name), usage if entry.only in (None, dialect) else ""))


def in_target(spelling: str) -> str:
    spelling = spelling.replace("sigma(tau)", "1 / sqrt(tau)")
    return re.sub(r"(\w+) == ", r"\1=", spelling)


def spellings(entry: Distribution) -> list[str]:
    jags = in_dialect("jags", entry, entry.usage)
    jags += "".join(f", {code(alias)}" for alias in entry.aliases) + (f" ({entry.module} module)" * bool(entry.module))
    pymc = entry.pymc and "pm." + in_target(entry.pymc).replace("^", "**")
    return [in_dialect("openbugs", entry, entry.usage), jags, code(in_target(entry.stan)), code(pymc)]


def standard(entry: Distribution) -> Distribution:
    return DISTRIBUTIONS[entry.same_as.partition("(")[0]] if entry.same_as else entry


def support(entry: Distribution) -> str:
    own = standard(entry)
    if entry.value:
        return NONE
    if own.constraint:
        return {"simplex": "a simplex", "covariance": "positive definite", "zero sum": "sums to 0"}[own.constraint]
    ends = (f" {word} {code(end)}" for word, end in (("from", own.lower), ("to", own.upper)) if end.strip("-") != "inf")
    return ("integers" if own.discrete else "reals") + ("".join(ends) if not entry.same_as else "")


def parts_used(entry: Distribution, text: str) -> dict[str, str]:
    found = {}
    for name in re.findall(r"[\w.]+", text):
        if name in entry.where:
            found |= {name: entry.where[name]} | parts_used(entry, entry.where[name])
    return found


def definition(entry: Distribution) -> str:
    if entry.value:
        return f"the value {code(entry.value)}; a constraint if observed"
    if entry.kernel:
        return f"normal, with the variance `1 / tau` and the correlation {code(entry.kernel)} at the distance `d`"
    if entry.same_as and standard(entry).only != "internal":
        return f"as {code(entry.same_as)}"
    if not (logpdf := standard(entry).logpdf):
        return "normal, given the field `S`" if entry.name.startswith("spatial.") else "none: it can only be simulated"
    parts = [code(f"{name} = {text}") for name, text in parts_used(standard(entry), logpdf).items()]
    return code(logpdf) + (f", where {', '.join(parts)}" if parts else "")


def density(entry: Distribution) -> list[str]:
    domains = [f"`{name}` {DOMAINS[domain][1]}" for name, domain in zip(entry.parameters, entry.domains) if domain]
    return [code(entry.name), ", ".join(domains) or NONE, support(entry), definition(entry)]


def function(entry: Function) -> list[str]:
    names, usage = entry.parameters, f"{entry.name}({', '.join(entry.signature.split())})"
    stan, pymc = (text.format(*names) for text in (entry.stan, entry.pytensor or entry.numpy.replace("np.", "pt.")))
    if entry.name == "neg" or not entry.name[0].isalpha():
        usage = stan = "-x" if entry.name == "neg" else f"a {entry.name} b"
        pymc = PYMC_OPERATORS.get(entry.name, usage)
    elif entry.name == "ifelse":
        stan = "c ? a : b"
    aliases = "".join(f", {code(alias)}" for alias, name in functions.ALIASES.items() if name == entry.name)
    dialects = [in_dialect("openbugs", entry, usage), in_dialect("jags", entry, usage) + aliases]
    return [*dialects, code(stan), code(pymc), code(entry.formula)]


def page() -> str:
    distributions = [entry for entry in DISTRIBUTIONS.values() if entry.only != "internal"]
    named = [entry for entry in FUNCTIONS.values() if entry.only != "internal"]
    of_openbugs = {name: f"{name}({', '.join(args.split())})" for name, args in NODE_FUNCTIONS.items()} | USAGE
    forms = [[code(usage), "OpenBUGS", MEANINGS[name]] for name, usage in of_openbugs.items()]
    forms += [[code(f"{name}(...)"), "JAGS", MEANINGS[name]] for name in JAGS_FORMS]
    forms += [
        ["`A %*% B`", "JAGS", "the matrix product; a vector is a row on the left and a column on the right"],
        ["`dX(x, ...)`, `logdensity.X(x, ...)`", "JAGS", "the density of the distribution `dX`, and its log"],
        ["`pX(x, ...)`, `qX(p, ...)`", "JAGS", "its CDF and quantile, with the same arguments: `pnorm(x, mu, tau)`"],
    ]
    languages = ["OpenBUGS", "JAGS", "Stan", "PyMC"]
    sections = [
        INTRODUCTION,
        "## Distributions\n",
        table(languages, map(spellings, distributions)),
        "## Densities\n",
        ABOUT_DENSITIES,
        table(["distribution", "arguments", "support", "log density"], map(density, distributions)),
        "## Functions\n",
        f"These may stand on the left of `<-`: {', '.join(map(code, INVERSE_LINKS))}.\n",
        table([*languages, "formula"], map(function, named)),
        "## Other forms\n",
        table(["form", "dialect", "meaning"], forms),
        f"bugs2x refuses these names, which OpenBUGS knows:\n{', '.join(map(code, UNDOCUMENTED))}.\n",
        "## Where the dialects differ\n",
        DIFFERENCES,
    ]
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
