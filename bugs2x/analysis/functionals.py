"""OpenBUGS's integral, solution and ode, whose functions are statements about `F(x)` and `D(C[k], t)`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bugs2x.analysis.calls import listed
from bugs2x.analysis.graph import Graph
from bugs2x.analysis.inlining import NotInlinable, inlined
from bugs2x.analysis.model import Define, Relation, Statement, Variable
from bugs2x.errors import BadInput, Unsupported
from bugs2x.language.algebra import ONE, ZERO, Counter, Loop, Over, Size, element_of, minus, position, rename, rewrite
from bugs2x.language.formulas import array_rank
from bugs2x.reading.syntax import Call, Expr, Number, Ref

if TYPE_CHECKING:
    from bugs2x.analysis.lowering import Lowering

USAGE = {
    "integral": "integral(F(x), a, b, tol)",
    "solution": "solution(F(x), a, b, tol)",
    "ode": "ode(init[1:K], times[1:T], D(C[1:K], t), t0, tol)",
}


def function_of(lowering: Lowering, call: Call) -> list[Expr]:
    """`F(x[i])` as an element of a variable that is called F(x), and then its dummy arguments."""
    dummies = [lowering.expr(arg) for arg in call.args]
    refs = [ref for dummy in dummies if isinstance(ref := element_of(dummy), Ref)]
    if not len(refs) == len(dummies) == 1 + (call.name == "D"):
        raise BadInput(f"{call.name} takes dummy names", call.span, "write F(x) or D(C[k], t)")
    name, rank = f"{call.name}({refs[0].name})", len(refs[0].indices)
    lowering.variables.setdefault(name, Variable(name, tuple(Size(name, axis) for axis in range(rank))))
    lowering.dummies |= {name, *(ref.name for ref in refs)}
    return [rename(dummies[0], {refs[0].name: name}), *dummies]


def _cone(lowering: Lowering) -> set[Statement]:
    """The statements that are functions of the dummies."""
    own = [
        s
        for s in lowering.statements
        if isinstance(s, Relation) and (s.name in lowering.dummies or s.names_read & lowering.dummies)
    ]
    return {*own, *Graph(lowering.statements, lowering.variables).below(own)}


def functional(lowering: Lowering, call: Call) -> Expr:
    """The tolerance is not kept: the solvers work to a tighter one."""
    is_ode, usage = call.name == "ode", USAGE[call.name]
    own = call.args[2 * is_ode] if len(call.args) == 4 + is_ode else None
    if not isinstance(own, Call) or own.name != "FD"[is_ode]:
        raise BadInput(f"these are not the arguments of {call.name}", call.span, f"write {usage}")
    function, *dummies = function_of(lowering, own)
    others = [lowering.indexable(lowering.expr(arg)) for arg in call.args[:-1] if arg is not own]
    if [array_rank(arg) for arg in (function, *others)] != ([1, 1, 1, 0] if is_ode else [0, 0, 0]):
        raise BadInput(f"the arguments of {call.name} have the wrong shapes", call.span, f"write {usage}")
    model, cone, element = lowering.so_far(lowering.statements), _cone(lowering), element_of(function)
    assert isinstance(element, Ref)
    if not (writers := model.writers[element.name]):
        raise BadInput(f"no statement defines {own.span.text if own.span else element.name}", own.span)
    if isinstance(function, Over):
        lowering.same_length("the states of ode and their first values", function.loops[0].length, _length(others[0]))
        if not any(writer.loops for writer in writers):
            lowering.same_length("the states of ode and its equations", _length(function), Number(len(writers)))
            function = listed([function.at(Number(k + 1)) for k in range(len(writers))])
    try:
        body = inlined(model, function, lowering.loops, lambda relation: relation in cone)
    except NotInlinable as failure:
        raise Unsupported(f"bugs2x cannot make {failure.name} part of the function of {call.name}", call.span) from None
    binder = Loop(f"_x{len(lowering.statements)}", ONE, ONE)
    body = rewrite(body, lambda expr: _bound(expr, binder, dummies))
    states = body.loops if isinstance(body, Over) else ()
    return Call(call.name, (Over((binder, *states), element_of(body)), *others), span=call.span)


def _length(vector: Expr) -> Expr:
    assert isinstance(vector, Over)
    return vector.loops[0].length


def _bound(expr: Expr, binder: Loop, dummies: list[Expr]) -> Expr:
    if expr == dummies[-1]:
        return Call("dummy", (Counter(binder.counter), ZERO))
    if isinstance(states := dummies[0], Over) and isinstance(states.body, Ref):
        axis = states.body.indices.index(Counter(states.loops[0].counter))
        if isinstance(expr, Ref) and expr.name == states.body.name:
            return Call("dummy", (Counter(binder.counter), position(expr.indices[axis], states.loops[0].lower)))
        if expr == Size(states.body.name, axis):
            return minus(states.loops[0].upper, ZERO)
    return expr


def drop_dummies(lowering: Lowering) -> None:
    """Takes out the statements that have gone into the functionals."""
    if not lowering.dummies:
        return
    cone = _cone(lowering)
    for statement in cone:
        if not isinstance(statement, Define):
            raise BadInput("a distribution cannot depend on the dummy name of a function", statement.span)
    lowering.statements = [statement for statement in lowering.statements if statement not in cone]
    kept = {statement.name for statement in lowering.statements if isinstance(statement, Relation)}
    for name in lowering.dummies | {statement.name for statement in cone if isinstance(statement, Define)} - kept:
        del lowering.variables[name]
