"""In BUGS zero times infinity is zero, and a count of 0 is certain at a mean of 0. Both give NaN in the targets."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Access, sources
from bugs2x.analysis.model import Define, Editor, Model, Statement, Term
from bugs2x.language.algebra import Loop, Over, bounds_of, element_of, free_counters, map_children
from bugs2x.language.formulas import function_named
from bugs2x.language.laws import split_call
from bugs2x.reading.syntax import Call, Expr, Number, Ref

_DEEPEST = 6


def guard_products(model: Model) -> Model:
    def guarded(expr: Expr, statement: Statement, loops: tuple[Loop, ...]) -> Expr:
        inner = (*loops, *expr.loops) if isinstance(expr, Over) else loops
        changed = map_children(expr, lambda child: guarded(child, statement, inner))
        if not (isinstance(expr, Call) and expr.name == "*" and isinstance(changed, Call)):
            return changed
        for zero, other in ((0, 1), (1, 0)):
            if _may_be_zero(model, expr.args[zero], loops) and _may_be_infinite(model, expr.args[other], loops):
                if model.data is not None and np.isfinite(_fixed(model, expr.args[other], statement, loops)).all():
                    continue
                match changed.args[other]:
                    case Call("log", (x,)):
                        return Call("xlogy", (changed.args[zero], x))
                    case factor:
                        return Call("times", (changed.args[zero], factor))
        return changed

    return Editor(model).rewrite(lambda s: [s.map(lambda expr: guarded(expr, s, s.loops))])


def _fixed(model: Model, expr: Expr, statement: Statement, loops: tuple[Loop, ...]) -> np.ndarray:
    facts, extra = facts_of(model), loops[len(statement.loops) :]
    rows = facts.domain(statement).distinct(free_counters(expr, *bounds_of(extra)))[0]
    return facts.column(expr, facts.expanded(rows, extra))


def _may_be_zero(model: Model, expr: Expr, loops: tuple[Loop, ...], depth: int = 0) -> bool:
    """Exactly zero with positive probability, which a continuous parameter is not."""
    match expr:
        case Number(value):
            return value == 0
        case Call("+" | "-", args):
            return all(isinstance(arg, Number) or _may_be_zero(model, arg, loops, depth) for arg in args)
        case Call(name, args):
            function = function_named(name)
            passes_zero = name in ("*", "/", "^", "neg", "sqrt", "abs", "sum", "prod", "mean", "ifelse", "max2", "min2")
            return function.jumps or (
                passes_zero and any(_may_be_zero(model, element_of(a), loops, depth) for a in args)
            )
        case Ref():
            found = sources(model, Access(expr, loops))
            return (
                not found
                or depth > _DEEPEST
                or any(
                    _may_be_zero(model, w.value, w.loops, depth + 1)
                    if isinstance(w, Define)
                    else model.variables[w.name].integer
                    for w in found
                )
            )
    return True


def _may_be_infinite(model: Model, expr: Expr, loops: tuple[Loop, ...], depth: int = 0) -> bool:
    match expr:
        case Call("log" | "logit" | "probit" | "cloglog" | "loggam", (x,)):
            return not isinstance(x, Number)
        case Call("/", (_, below)) if model.dialect == "openbugs" and _may_be_zero(model, below, loops):
            return True
        case Call("+" | "-" | "*" | "/" | "neg" | "sum" | "ifelse", args):
            return any(_may_be_infinite(model, element_of(arg), loops, depth) for arg in args)
        case Call(name):
            return name.endswith(":logsafe")
        case Ref() if depth < 2:
            found = sources(model, Access(expr, loops))
            return any(isinstance(w, Define) and _may_be_infinite(model, w.value, w.loops, depth + 1) for w in found)
    return False


def guard_counts(model: Model) -> Model:
    """Where the data put a count's mean or probability on the edge of its range, the density is written out."""
    if model.data is None:
        return model

    def rule(statement: Statement) -> list[Statement]:
        parts = (
            split_call(statement.value) if isinstance(statement, Term) and isinstance(statement.value, Call) else None
        )
        if not parts or parts[1] != "logpdf" or not parts[0].distribution.discrete:
            return [statement]
        law, _, (x,) = parts
        for arg, domain in zip(law.args, law.distribution.domains):
            if domain in ("p", "0+"):
                values = _fixed(model, element_of(arg), statement, (*statement.loops, *getattr(arg, "loops", ())))
                if (values == 0).any() or (domain == "p" and (values == 1).any()):
                    assert isinstance(statement, Term)
                    return [replace(statement, value=law.apply("logsafe", x))]
        return [statement]

    return Editor(model).rewrite(rule)
