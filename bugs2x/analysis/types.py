"""Which variables are integers. The text decides, so that data that happen to be whole change nothing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Define, Draw, Editor, Model, Role, Statement, Variable
from bugs2x.language.algebra import (
    ONE,
    ZERO,
    Counter,
    Over,
    Size,
    bounds_of,
    element_of,
    free_counters,
    refs_in,
    rewrite,
    walk,
)
from bugs2x.language.formulas import formula, function_named
from bugs2x.language.functions import INTEGER_ARGUMENTS
from bugs2x.language.laws import split_call
from bugs2x.reading.syntax import Call, Expr, Number, Ref

Variables = Mapping[str, Variable]


def value_arguments(call: Call) -> tuple[Expr, ...]:
    """The arguments whose type the result takes."""
    return call.args[1:] if call.name in ("ifelse", "pick") else call.args


def is_integer(expr: Expr, variables: Variables) -> bool:
    match expr:
        case Number(value):
            return isinstance(value, int) and abs(value) < 2**31
        case Ref(name):
            return variables[name].integer
        case Over(_, body):
            return is_integer(body, variables)
        case Call(name):
            result = function_named(name).result
            if result == "like":
                return all(is_integer(arg, variables) for arg in value_arguments(expr))
            return result in ("binary", "integer")
    return isinstance(expr, Counter | Size)


def is_binary(expr: Expr, variables: Variables) -> bool:
    match expr:
        case Ref(name):
            return variables[name].integer and variables[name].range == (ZERO, ONE)
        case Call("*", args) | Call("-", (Number(1), *args)):
            return all(is_binary(arg, variables) for arg in args)
        case Call(name):
            return function_named(name).result == "binary"
    return False


def may_overflow(expr: Expr, variables: Variables) -> bool:
    """Whether it is a product of integers that 32 bits may not hold."""
    if not isinstance(expr, Call) or expr.name != "*":
        return False
    small = (is_binary(arg, variables) or (isinstance(arg, Number) and abs(arg.value) <= 100) for arg in expr.args)
    return not any(small)


def infer_types(model: Model) -> Model:
    demanded = _demanded(model)
    variables = dict(model.variables)
    draws: dict[str, list[Draw]] = {name: [] for name in variables}
    for draw in model.of_kind(Draw):
        draws[draw.name].append(draw)
    values = {name: [w.value for w in model.writers[name] if isinstance(w, Define)] for name in variables}
    for name, variable in variables.items():
        data = (model.data or {}).get(name, np.zeros(()))
        whole = bool(np.all(np.isnan(data) | ((data == np.rint(data)) & (np.abs(data) < 2**31))))
        computed = not variable.given and any(not isinstance(value, Number) for value in values[name])
        wanted = variable.integer or name in demanded or computed
        integer = wanted and whole and all(draw.law.distribution.discrete for draw in draws[name])
        variables[name] = replace(variable, integer=integer)
        if not values[name] and draws[name]:
            variables[name] = replace(variables[name], range=_common_support(model, variable, draws[name]))
    changed = True
    while changed:
        changed = False
        for name, variable in variables.items():
            risky = name not in demanded and any(may_overflow(part, variables) for part in walk(*values[name]))
            if variable.integer and (risky or not all(is_integer(value, variables) for value in values[name])):
                variables[name], changed = replace(variable, integer=False), True
            elif (
                variable.integer
                and values[name]
                and variable.range == (None, None)
                and not draws[name]
                and not variable.given
                and all(is_binary(value, variables) for value in values[name])
            ):
                variables[name], changed = replace(variable, range=(ZERO, ONE)), True
    typed = replace(model, variables=variables)
    return Editor(typed).finish(_tidied(typed, statement) for statement in typed.statements)


def _common_support(model: Model, variable: Variable, draws: list[Draw]) -> tuple[Expr | None, Expr | None]:
    """Bounds that are plain numbers and that hold for every element, so that they can be declared."""
    is_complete = not np.isnan((model.data or {}).get(variable.name, 0)).any()
    if not is_complete or not (variable.is_filled_by(draws[0]) and len(draws) == 1):
        return None, None
    lower, upper = (end if isinstance(end, Number) else None for end in (draws[0].law.lower, draws[0].law.upper))
    return lower, upper


def _integer_places(model: Model) -> Iterator[Expr]:
    for variable in model.variables.values():
        yield from variable.sizes
    for statement in model.statements:
        yield from bounds_of(statement.loops)
        if isinstance(statement, Draw):
            yield from statement.law.counts
            yield from [statement.target, *statement.bounds] if statement.law.distribution.discrete else []
        for expr in walk(*statement.domain_expressions, *statement.expressions):
            if isinstance(expr, Ref):
                yield from expr.indices
            elif isinstance(expr, Over):
                yield from bounds_of(expr.loops)
            elif isinstance(expr, Call):
                yield from (expr.args[n] for n in INTEGER_ARGUMENTS.get(expr.name, ()))
                if parts := split_call(expr):
                    yield from parts[0].counts


def _demanded(model: Model) -> set[str]:
    names: set[str] = set()
    pending = list(_integer_places(model))
    while pending:
        match element_of(pending.pop()):
            case Ref(name) if name not in names:
                names.add(name)
                pending += [writer.value for writer in model.writers[name] if isinstance(writer, Define)]
            case Call(name) as call if name == "quotient" or function_named(name).result == "like":
                pending += value_arguments(call)
    return names


def _tidied(model: Model, statement: Statement) -> Statement:
    """Integers are compared exactly and need no rounding; an index that may be fractional is floored."""
    variables = model.variables

    def is_whole(index: Expr) -> bool:
        if is_integer(index, variables) or model.dialect == "jags":
            return True
        if model.data is None or not free_counters(index) <= set(statement.counters):
            drawn = (w for ref in refs_in(index) for w in model.writers[ref.name] if isinstance(w, Draw))
            return all(draw.role is Role.OBSERVED for draw in drawn)
        values = facts_of(model).column(index, facts_of(model).domain(statement))
        return bool(np.all(np.abs(values - np.rint(values)) < 1e-6))

    def rule(expr: Expr) -> Expr:
        match expr:
            case Call("equals" | "equals.roughly", args) if all(is_integer(arg, variables) for arg in args):
                return Call("==", args, span=expr.span)
            case Call("floor" | "round" | "trunc", (x,)) if is_integer(x, variables):
                return x
            case Ref(name, indices):
                floored = (
                    i if is_whole(i) else Call("floor", (Call("+", (i, Number(1e-6))),), span=i.span) for i in indices
                )
                return Ref(name, tuple(floored), span=expr.span)
        return expr

    if isinstance(statement, Draw) and statement.law.distribution.discrete:
        # JAGS keeps the integers inside a count's bounds, and OpenBUGS rounds both bounds down.
        down, up = "int(floor(end))", "int(-floor(-end))"
        ends = ((statement.lower, up if model.dialect == "jags" else down), (statement.upper, down))
        lower, upper = (formula(text, end=end) if end and not is_integer(end, variables) else end for end, text in ends)
        statement = replace(statement, lower=lower, upper=upper)
    return statement.map(lambda expr: rewrite(expr, rule))
