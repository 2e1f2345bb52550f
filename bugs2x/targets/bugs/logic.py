"""Comparisons and choices. OpenBUGS has only `step` and `equals`, and its `equals` has a wide tolerance."""

from __future__ import annotations

from bugs2x.language.algebra import ONE, ZERO
from bugs2x.language.formulas import folded, formula, function_named
from bugs2x.language.laws import expand
from bugs2x.reading.syntax import Call, Expr, Number
from bugs2x.targets.bugs.draft import Draft


def for_jags(draft: Draft, expr: Call) -> Expr | None:
    if expr.name == "equals.roughly" and all(map(draft.is_whole, expr.args)):
        return Call("equals", expr.args)
    return None


def for_openbugs(draft: Draft, expr: Call) -> Expr | None:
    match expr.name, expr.args:
        case "equals" | "==", args if all(map(draft.is_whole, args)):
            return Call("equals.roughly", args)
        case "equals", _:
            return expand(expr)
        case "==", [a, b]:
            return Call("step", (Call("neg", (Call("abs", (_excess(a, b),)),)),))
        case "!=", args:
            return _not(Call("==", args))
        case (">=", [a, b]) | ("<=", [b, a]):
            return Call("step", (_excess(a, b),))
        case ("<", [a, b]) | (">", [b, a]):
            return _not(Call(">=", (a, b)))
        case "&&", args:
            return Call("*", tuple(map(_truth, args)))
        case "||", args:
            return Call("max2", tuple(map(_truth, args)))
        case "ifelse", [condition, a, b]:
            # A product with a factor of 0 is 0, even if the branch is infinite.
            holds = _truth(condition)
            branches = [formula("c * x", c=c, x=x) for c, x in ((holds, a), (_not(holds), b)) if x != ZERO]
            return Call("+", tuple(branches)) if len(branches) == 2 else branches[0] if branches else ZERO
    return None


def _excess(a: Expr, b: Expr) -> Expr:
    return Call("neg", (b,)) if a == ZERO else folded(Call("-", (a, b)))


def _not(truth: Expr) -> Expr:
    match truth:
        case Call("<", args):
            return Call(">=", args)
        case Call(">", args):
            return Call("<=", args)
        case Call("!=", args):
            return Call("==", args)
    return Call("-", (ONE, truth))


def _truth(expr: Expr) -> Expr:
    """As 0 or 1."""
    if isinstance(expr, Number):
        return ONE if expr.value else ZERO
    is_binary = isinstance(expr, Call) and function_named(expr.name).result == "binary"
    return expr if is_binary else Call("!=", (expr, ZERO))
