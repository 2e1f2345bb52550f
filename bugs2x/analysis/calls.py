"""What a call in the user's text means: names, argument counts, and the functions that differ by dialect."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from bugs2x.errors import BadInput, Span, Unsupported, did_you_mean
from bugs2x.language import distributions, functions
from bugs2x.language.algebra import ONE, Counter, Loop, Over, free_counters, fresh_counters, minus, plus
from bugs2x.language.distributions import DISTRIBUTIONS, Distribution
from bugs2x.language.formulas import Builder, array_rank, extents, function_named
from bugs2x.language.functions import FUNCTIONALS, FUNCTIONS
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Call, Dialect, Expr, Number

JAGS_FORMS = ("c", "length", "dim", "order")
NODE_FUNCTIONS = {
    **dict.fromkeys(("density", "deviance", "cumulative", "R", "hrf"), "y x"),
    **dict.fromkeys(("replicate.post", "replicate.prior", "post.p.value", "prior.p.value"), "y"),
    **dict.fromkeys(("replicate.postM", "p.valueM"), "y[]"),
}
"""Those that borrow the distribution of their first argument, with their signatures."""
UNDOCUMENTED = (
    *("kepler", "matrix.pow", "ode.block", "piecewise", "iter.map", "dSystem"),
    *("polygene", "founder", "mendelian", "recessive", "stoch.trend", "re.normal", "re.normal.cons"),
)
"""Names that OpenBUGS knows and its manual does not define."""
ADD_ONS = ("dwiener", "dlogwiener", "dvonmises", "dmouch", "ShiftedWald")
"""Names from modules that are installed into JAGS separately."""
_SHAPES = ("a single number", "a vector", "a matrix")
_OTHER_NAMES = {"invlogit": "ilogit", "expit": "ilogit", "inv_logit": "ilogit", "lgamma": "loggam", "ln": "log"}


def shape_in_words(rank: int) -> str:
    return _SHAPES[rank] if rank < len(_SHAPES) else f"an array of {rank} dimensions"


def distribution_named(name: str) -> Distribution | None:
    entry = DISTRIBUTIONS.get(distributions.ALIASES.get(name, name))
    return entry if entry and entry.only != "internal" else None


def dialect_of_call(call: Call) -> Dialect | None:
    """The dialect that alone has this name, or this use of it."""
    name, n_args = call.name, len(call.args)
    if name in ("rank", "df"):
        return "jags" if n_args == {"rank": 1, "df": 2}[name] else "openbugs"
    if name in (*NODE_FUNCTIONS, *FUNCTIONALS, *UNDOCUMENTED):
        return "openbugs"
    is_alias = name in functions.ALIASES or (name in distributions.ALIASES and name != "ddirich")
    if is_alias or name in JAGS_FORMS or (name in ("max", "min") and n_args != 2):
        return "jags"
    entry = FUNCTIONS.get(name) or distribution_named(name)
    if entry is None:
        return "jags" if _distribution_function(name) else None
    return None if entry.only == "internal" else entry.only


def _distribution_function(name: str) -> tuple[str, Distribution] | None:
    """`pnorm` as ("p", dnorm)."""
    prefix = "logdensity." if name.startswith("logdensity.") else name[0]
    entry = distribution_named("d" + name.removeprefix(prefix))
    return (prefix, entry) if entry and prefix in ("d", "p", "q", "logdensity.") else None


def argument_ranks(name: str, n_args: int) -> list[int]:
    """What the call needs of each argument, by which a bare name gets its rank where there are no data."""
    if name in ("length", "order") or (name in ("max", "min", "rank") and n_args == 1):
        return [1]
    if name in ("dim", "%*%"):
        return [2, 1]
    if name.startswith("logdensity.") and (found := _distribution_function(name)):
        return [found[1].rank, *found[1].ranks]
    entry = distribution_named(name) or (FUNCTIONS.get(name) if name not in ("max", "min", "rep") else None)
    return entry.ranks if entry else []


class Calls(Builder):
    """Checks and translates calls whose arguments have been lowered."""

    dialect: Dialect
    span: Span | None

    def concatenate(self, parts: Sequence[Expr]) -> Expr:
        raise NotImplementedError

    def stored(self, array: Expr) -> Expr:
        raise NotImplementedError

    def scalar(self, expr: Expr, what: str) -> Expr:
        raise NotImplementedError

    def same_length(self, name: str, a: Expr, b: Expr) -> None:
        raise NotImplementedError

    def same_shape(self, name: str, a: Over, b: Over) -> None:
        if len(a.loops) != len(b.loops):
            shapes = f"{shape_in_words(len(a.loops))} with {shape_in_words(len(b.loops))}"
            raise BadInput(f"`{name}` cannot combine {shapes}", self.span)
        for one, other in zip(a.loops, b.loops):
            self.same_length(name, one.length, other.length)

    def function(self, name: str, args: Sequence[Expr]) -> Expr:
        name = functions.ALIASES.get(name, name)
        self._refuse_unbuilt(name)
        match name, args:
            case "neg", [Number(value)]:
                return Number(-value)
            case "pow", [_, _]:
                return self.call("^", *args)
            case "logfact", [x] if self.dialect == "openbugs" and not (isinstance(x, Number) and x.value % 1 == 0):
                return self.call(name, self.call("floor", x))
            case "equals", [a, b] if self.dialect == "openbugs":
                return self.call("equals.roughly", a, b)
            case "sum" | "prod" | "max" | "min", [_, *_]:
                join = {"sum": "+", "prod": "*", "max": "max2", "min": "min2"}[name]
                return reduce(lambda a, b: Call(join, (a, b)), [self.call(name, arg) for arg in args])
            case "mean" | "sd", [_]:
                return self.call(name, *args)
            case "inprod", [_, _]:
                product = self.mapped(name, args, lambda *ab: Call("*", ab)) if any(map(array_rank, args)) else None
                return self.call("sum", product or Call("*", tuple(args)))
            case "c", [_, *_]:
                return self.concatenate(args)
            case "length", [array]:
                return reduce(lambda a, b: Call("*", (a, b)), extents(array)) if array_rank(array) else ONE
            case "dim", [array]:
                return listed(extents(array) if array_rank(array) else [ONE])
            case "rank", [v]:
                return self.call("ranks", self._of_rank(v, 1, name))
            case "order", [v]:
                return self.call("places", self.stored(self.call("ranks", self._of_rank(v, 1, name))))
            case "rep", [v, times] if array_rank(times):
                return self.call("rep.each", self._of_rank(v, 1, name), times)
            case "rep", [v, times] if not array_rank(v):
                return self.formula("over(k, 1, n, v)", {"v": v, "n": times})
            case "t", [v] if array_rank(v) < 2:
                return v
            case "%*%", [a, b]:
                return self._product(self.indexable(a), self.indexable(b))
            case "interp.lin", [e, x, y] if self.dialect == "jags" and array_rank(x) == 1:
                args = [self.formula("max2(x[1], min2(e, x[length(x)]))", {"e": e, "x": self.indexable(x)}), x, y]
        if name not in FUNCTIONS and (found := _distribution_function(name)):
            return self._borrowed(*found, args)
        function = FUNCTIONS.get(name)
        if function is None or function.only == "internal":
            known = [name for name, entry in FUNCTIONS.items() if entry.only != "internal"]
            advice = f"BUGS calls it {_OTHER_NAMES[name]}" if name in _OTHER_NAMES else did_you_mean(name, known)
            advice = "use trunc(x), which rounds towards zero" if name == "floor" else advice
            raise BadInput(f"there is no function called {name}", self.span, advice)
        usage = f"{name}({', '.join(function.signature.split())})"
        self._count(name, usage, len(function.ranks), len(args))
        if any(function.ranks):
            args = [self._of_rank(arg, rank, name) for arg, rank in zip(args, function.ranks)]
        return self.call(name, *args)

    def law(self, name: str, args: Sequence[Expr]) -> Law:
        self._refuse_unbuilt(name)
        if name in ("dsum", "sum") and args:
            return Law("dsum", (self.function("sum", args),))
        entry = distribution_named(name)
        if entry is None:
            known = [known for known in (*DISTRIBUTIONS, *distributions.ALIASES) if distribution_named(known)]
            advice = "a function goes after <-, not ~" if name in FUNCTIONS else did_you_mean(name, known)
            raise BadInput(f"there is no distribution called {name}", self.span, advice)
        if entry.name == "df" and len(args) == 2:
            args = [*args, Number(0), ONE]
        self._count(name, entry.usage, len(entry.ranks), len(args))
        args = [self._of_rank(arg, rank, name) for arg, rank in zip(args, entry.ranks)]
        lengths = [length for arg in args if isinstance(arg, Over) for length in extents(arg)]
        for length in lengths[1:] if entry.lengths_match else []:
            self.same_length(name, lengths[0], length)
        if self.dialect == "openbugs" and entry.name == "dhyper":
            args = [args[0], minus(args[2], args[0]), args[1], args[3]]
        takes_raw_weights = self.dialect == "openbugs" and f"{entry.name}.raw" in DISTRIBUTIONS
        return Law(f"{entry.name}.raw" if takes_raw_weights else entry.name, tuple(args))

    def standard(self, law: Law) -> Law:
        """The law as the entry that has its density."""
        if not (entry := law.distribution).same_as:
            return law
        same = self.formula(entry.same_as, law.arguments, entry.where)
        assert isinstance(same, Call)
        return Law(same.name, same.args)

    def _borrowed(self, prefix: str, entry: Distribution, args: Sequence[Expr]) -> Expr:
        """JAGS's dnorm(x, ...), pnorm, qnorm and logdensity.norm."""
        if not any(entry.ranks) and any(map(array_rank, args)):
            return self.mapped(entry.name, args, lambda *elements: self._borrowed(prefix, entry, elements))
        self._count(prefix + entry.name[1:], f"x and the arguments of {entry.usage}", max(1, len(args)), len(args))
        law = self.standard(self.law(entry.name, args[1:]))
        kind = {"p": "logcdf", "q": "quantile"}.get(prefix, "logsafe")
        value = law.apply(kind, self._of_rank(args[0], function_named(f"{law.name}:{kind}").ranks[0], entry.name))
        return Call("exp", (value,)) if prefix in ("d", "p") else value

    def _product(self, a: Expr, b: Expr) -> Expr:
        ranks = (array_rank(a), array_rank(b))
        if not set(ranks) <= {1, 2}:
            raise BadInput("%*% multiplies vectors and matrices", self.span)
        self.same_length("%*%", extents(a)[-1], extents(b)[0])
        text = {
            (1, 1): "sum(over(k, 1, length(B), A[k] * B[k]))",
            (2, 1): "over(i, 1, length(A), sum(over(k, 1, length(B), A[i, k] * B[k])))",
            (1, 2): "over(j, 1, ncol(B), sum(over(k, 1, length(B), A[k] * B[k, j])))",
            (2, 2): "over(i, 1, length(A), j, 1, ncol(B), sum(over(k, 1, length(B), A[i, k] * B[k, j])))",
        }[ranks]
        return self.formula(text, {"A": a, "B": b})

    def _of_rank(self, arg: Expr, rank: int, name: str) -> Expr:
        if rank == 0:
            return self.scalar(arg, f"this argument of {name}")
        if array_rank(arg) == 0:
            return Over(tuple(Loop(k, ONE, ONE) for k, _ in zip(fresh_counters(arg), range(rank))), arg)
        if array_rank(arg) != rank:
            raise BadInput(
                f"{name} needs {shape_in_words(rank)} where it has {shape_in_words(array_rank(arg))}", self.span
            )
        return self.indexable(arg)

    def _count(self, name: str, usage: str, wanted: int, given: int) -> None:
        if wanted != given:
            takes = f"{wanted} argument{'' if wanted == 1 else 's'}"
            raise BadInput(f"{name} takes {takes}, but has {given}", self.span, f"write {usage}")

    def _refuse_unbuilt(self, name: str) -> None:
        if name in UNDOCUMENTED:
            raise Unsupported(f"bugs2x does not translate {name}", self.span, "run this model in its own engine")
        if name in ADD_ONS:
            message = f"{name} comes from an add-on module of JAGS, which bugs2x does not translate"
            raise Unsupported(message, self.span, "run this model in JAGS itself, with that module loaded")


def listed(items: Sequence[Expr]) -> Over:
    counter = next(fresh_counters(*items))
    body = Call("pick", (Counter(counter), *items)) if len(items) > 1 else items[0]
    return Over((Loop(counter, ONE, Number(len(items))),), body)


def as_range(values: Over) -> Over:
    """`k + 1` over 1:n as `k` over 2:n + 1."""
    (loop,) = values.loops
    offset = minus(values.body, Counter(loop.counter))
    if offset == Number(0) or loop.counter in free_counters(offset):
        return values
    return Over((replace(loop, lower=plus(loop.lower, offset), upper=plus(loop.upper, offset)),), Counter(loop.counter))
