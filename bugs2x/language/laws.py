"""A distribution with its arguments, and the expressions that follow from its table entry."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache, reduce

from bugs2x.errors import Unsupported
from bugs2x.language.algebra import INFINITY, MINUS_INFINITY, ONE, both, minus
from bugs2x.language.distributions import DISTRIBUTIONS, DOMAINS, Distribution
from bugs2x.language.formulas import PLAIN, call, formula, function_named
from bugs2x.reading.syntax import Call, Expr, Number


@dataclass(frozen=True)
class Law:
    name: str
    args: tuple[Expr, ...]

    @property
    def distribution(self) -> Distribution:
        return DISTRIBUTIONS[self.name]

    @property
    def arguments(self) -> dict[str, Expr]:
        return dict(zip(self.distribution.parameters, self.args))

    @property
    def counts(self) -> list[Expr]:
        """The arguments that are integers."""
        return [arg for arg, is_integer in zip(self.args, self.distribution.takes_integers) if is_integer]

    def formula(self, text: str, **values: Expr) -> Expr:
        return PLAIN.formula(text, self.arguments | values, self.distribution.where)

    def apply(self, kind: str, *leading: Expr) -> Call:
        return Call(f"{self.name}:{kind}", (*leading, *self.args))

    @property
    def lower(self) -> Expr | None:
        return finite(self.formula(self.distribution.lower))

    @property
    def upper(self) -> Expr | None:
        return finite(self.formula(self.distribution.upper))

    @property
    def is_finite(self) -> bool:
        """Discrete, with a last value."""
        return self.distribution.discrete and self.upper is not None

    def log_mass(self, lower: Expr | None, upper: Expr | None) -> Expr:
        """Of the values between the bounds, ends included."""
        if self.name == "dflat":
            return formula("log(b - a)", a=lower, b=upper) if lower and upper else Number(0)
        if lower is None:
            return Number(0) if upper is None else self.apply("logcdf", upper)
        below = minus(lower, ONE) if self.distribution.discrete else lower
        if upper is None:
            return self.apply("logccdf", below)
        tails = {
            "above_lower": self.apply("logccdf", below),
            "above_upper": self.apply("logccdf", upper),
            "below_lower": self.apply("logcdf", below),
            "below_upper": self.apply("logcdf", upper),
        }
        # The difference is taken in the nearer tail, where it does not round to nothing.
        return formula(
            "logdiffexp(ifelse(above_lower < -1, above_lower, below_upper),"
            " ifelse(above_lower < -1, above_upper, below_lower))",
            **tails,
        )

    def draw(self, lower: Expr | None = None, upper: Expr | None = None) -> Expr:
        """A random value between the bounds, ends included."""
        if lower is None and upper is None:
            return self.apply("rng")
        if self.name == "dflat" and lower and upper:
            return Law("dunif", (lower, upper)).draw()
        return self._inverted(formula("rng(dunif(0, 1))"), lower, upper)

    def _inverted(self, u: Expr, lower: Expr | None, upper: Expr | None) -> Expr:
        lower, upper = lower or self.lower, upper or self.upper
        if not self.distribution.discrete:
            return self.apply("invert", u, lower or MINUS_INFINITY, upper or INFINITY)
        assert lower is not None
        return Call("int", (self.apply("invert", u, minus(lower, ONE), upper or INFINITY),))

    def validity(self, x: Expr) -> list[Expr]:
        """That x is in the support, and each argument in its domain."""
        conditions = [
            self.lower and formula("min(x) >= end", x=x, end=self.lower),
            self.upper and formula("max(x) <= end", x=x, end=self.upper),
            *(
                formula(DOMAINS[domain][0], x=call("min", value))
                for value, domain in zip(self.args, self.distribution.domains)
                if domain not in ("", "index")
            ),
        ]
        return [condition for condition in conditions if condition and condition != ONE]

    def expand(self, kind: str, leading: tuple[Expr, ...]) -> Expr:
        entry = self.distribution
        if kind == "rng":
            if entry.draw:
                return self.formula(entry.draw)
            if self.is_finite:
                weights = f"over(k, {entry.lower}, {entry.upper}, logpdf(k, {self._own_call}))"
                return self.formula(f"{entry.lower} - 1 + rng(dcat.log({weights}))")
            return self._inverted(formula("rng(dunif(0, 1))"), None, None)
        (x,) = leading
        if kind == "quantile":
            return self.formula(entry.quantile, u=x) if entry.quantile else self._inverted(x, None, None)
        if not entry.logpdf:
            raise Unsupported(f"{entry.name} has no density in closed form, so it can only be simulated", x.span)
        if kind in ("logcdf", "logccdf"):
            return self._tail(kind, x)
        valid = reduce(both, self.validity(x), None)
        density = self.formula(entry.logpdf, x=x)
        return density if valid is None else formula("ifelse(valid, density, -inf)", valid=valid, density=density)

    @property
    def _own_call(self) -> str:
        return f"{self.name}({', '.join(self.distribution.parameters)})"

    def _tail(self, kind: str, x: Expr) -> Expr:
        entry, is_lower = self.distribution, kind == "logcdf"
        wanted, other = (entry.logcdf, entry.logccdf) if is_lower else (entry.logccdf, entry.logcdf)
        if not wanted and not other:
            term = f"ifelse(k {'<=' if is_lower else '>'} x, logsafe(k, {self._own_call}), -inf)"
            return self.formula(f"logsumexp(over(k, {entry.lower}, {entry.upper}, {term}))", x=x)
        inside = self.formula(wanted or f"log1mexp({other})", x=formula("floor(x)", x=x) if entry.discrete else x)
        left, right = ("-inf", "0") if is_lower else ("0", "-inf")
        if self.upper:
            inside = formula(f"ifelse(x >= end, {right}, inside)", x=x, end=self.upper, inside=inside)
        if self.lower:
            before = "<" if entry.discrete else "<="
            inside = formula(f"ifelse(x {before} end, {left}, inside)", x=x, end=self.lower, inside=inside)
        return inside


def finite(bound: Expr) -> Expr | None:
    return None if bound in (INFINITY, MINUS_INFINITY) else bound


def split_call(expr: Call) -> tuple[Law, str, tuple[Expr, ...]] | None:
    """A call such as `dnorm:logpdf(x, 0, 1)` as its law, its kind and the leading arguments."""
    family, _, kind = expr.name.partition(":")
    if not family or not kind:
        return None
    n_leading = len(expr.args) - len(DISTRIBUTIONS[family].parameters)
    return Law(family, expr.args[n_leading:]), kind, expr.args[:n_leading]


def is_random(expr: Call) -> bool:
    return expr.name.endswith(":rng")


@lru_cache(maxsize=4096)
def expand(expr: Call) -> Expr:
    """The call written out in more basic functions."""
    if parts := split_call(expr):
        law, kind, leading = parts
        return law.expand(kind, leading)
    function = function_named(expr.name)
    return PLAIN.formula(function.formula, dict(zip(function.parameters, expr.args)))
