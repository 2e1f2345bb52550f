"""Use the standard deviation that the user already has, in place of one computed back from the precision."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bugs2x.analysis.graph import Access, sources
from bugs2x.analysis.inlining import definition, membership, solve
from bugs2x.analysis.model import Define, Draw, Editor, Model, Statement
from bugs2x.language.algebra import ZERO, Loop, substitute
from bugs2x.language.formulas import call, function_named
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Call, Expr, Number, Ref


def scales(model: Model) -> Model:
    editor = Editor(model)

    def rule(statement: Statement) -> list[Statement]:
        if not isinstance(statement, Draw) or "sigma(tau)" not in statement.law.distribution.stan:
            return [statement]
        tau = statement.law.arguments["tau"]
        sigma = _root(definition(model, tau, statement.loops)) or _named_root(model, tau, statement.loops)
        if sigma is None:
            return [statement]
        if not _is_nonnegative(editor, sigma, statement.loops):
            sigma = call("abs", sigma)
        args = statement.law.arguments | {"tau": call("precision", sigma)}
        return [replace(statement, law=Law(statement.law.name, tuple(args.values())))]

    return editor.rewrite(rule)


def _root(tau: Expr) -> Expr | None:
    match tau:
        case Call("^", (sigma, Number(-2))) | Call("/", (Number(1), Call("^", (sigma, Number(2))))):
            return sigma
        case Call("/", (Number(1), Call("*", (a, b)))) | Call("/", (Call("/", (Number(1), a)), b)) if a == b:
            return a
        case Call("/", (Number(1), variance)) | Call("^", (variance, Number(-1))):
            return call("sqrt", variance)
    return None


def _named_root(model: Model, tau: Expr, loops: tuple[Loop, ...]) -> Expr | None:
    """The node that the user defines as 1 / sqrt(tau)."""
    for define in model.of_kind(Define):
        match define.value:
            case (
                Call("/", (Number(1), Call("sqrt", (Ref() as of,))))
                | Call("sqrt", (Call("/", (Number(1), Ref() as of)),))
                | Call("^", (Ref() as of, Number(-0.5)))
            ):
                if (
                    isinstance(tau, Ref)
                    and of.name == tau.name
                    and (values := solve(of, define.counters, tau)) is not None
                    and len(model.writers[define.name]) == 1
                    and membership(define, of, values, tau, loops) is None
                ):
                    return substitute(define.target, values)
    return None


def _is_nonnegative(editor: Editor, expr: Expr, loops: tuple[Loop, ...], depth: int = 0) -> bool:
    """Data count if they are; the program then declares them so."""
    model = editor.model
    match expr:
        case Number(value):
            return value >= 0
        case Call("+" | "*" | "/", args):
            return all(_is_nonnegative(editor, arg, loops, depth) for arg in args)
        case Call("^", (base, _)):
            return _is_nonnegative(editor, base, loops, depth)
        case Call(name):
            return name == "abs" or function_named(name).result in ("nonnegative", "binary")
        case Ref(name) if model.variables[name].given:
            if model.data is not None and not np.all(model.data[name] >= 0):
                return False
            editor.change(name, range=(model.variables[name].range[0] or ZERO, model.variables[name].range[1]))
            return True
        case Ref(name) if depth < 10 and not model.variables[name].starts_from:
            return all(
                any(end and _is_nonnegative(editor, end, w.loops, depth + 1) for end in ends)
                for w in sources(model, Access(expr, loops))
                for ends in [(w.lower, w.law.lower) if isinstance(w, Draw) else (w.expressions[0],)]
            )
    return False
