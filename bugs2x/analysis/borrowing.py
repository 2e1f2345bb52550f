"""OpenBUGS's functions and distributions that borrow the distribution of another node."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from bugs2x.analysis.calls import NODE_FUNCTIONS
from bugs2x.analysis.graph import Access, Graph, sources
from bugs2x.analysis.inlining import membership, solve
from bugs2x.analysis.model import Define, Draw, Relation, Statement, Variable
from bugs2x.errors import BadInput, Unsupported
from bugs2x.language.algebra import ONE, Counter, Over, Size, element_of, minus, rename, substitute
from bugs2x.language.formulas import array_rank, call, extents
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Call, Comments, Expr, Ref

if TYPE_CHECKING:
    from bugs2x.analysis.lowering import Lowering

PREDICTIONS = ("spatial.pred", "spatial.unipred")
Case = tuple[Expr | None, Draw]
"""When a statement is the one that has a node, and that statement at the node."""


def _cases(lowering: Lowering, node: Expr, among: Sequence[Statement], user: str) -> list[Case]:
    ref, cases = element_of(node), []
    loops = (*lowering.loops, *(node.loops if isinstance(node, Over) else ()))
    draws = lowering.so_far(statement for statement in among if isinstance(statement, Draw))
    for draw in sources(draws, Access(ref, loops)) if isinstance(ref, Ref) else []:
        assert isinstance(draw, Draw) and isinstance(ref, Ref)
        values = solve(draw.element, draw.counters, ref)
        if values is None or len(draw.block) != array_rank(node):
            raise Unsupported(f"bugs2x cannot tell which distribution {user} is to take from {ref.name}", lowering.span)
        outside = [
            n for n, index in enumerate(draw.element.indices) if index not in [Counter(b.counter) for b in draw.block]
        ]
        pattern, own = (Ref(ref.name, tuple(each.indices[n] for n in outside)) for each in (draw.element, ref))
        at_node = replace(draw, loops=()).map(lambda expr, values=values: substitute(expr, values))  # type: ignore[misc]
        cases.append((membership(draw, pattern, values, own, loops), at_node))
    if not cases:
        raise BadInput(f"{user} needs a node that is defined with ~", node.span or lowering.span)
    return cases


def node_function(lowering: Lowering, name: str, args: Sequence[Expr]) -> Expr:
    signature = NODE_FUNCTIONS[name].split()
    if [array_rank(arg) for arg in args] != [word.count("[") for word in signature]:
        raise BadInput(f"these are not the arguments of {name}", lowering.span, f"write {name}({', '.join(signature)})")
    cases = _cases(lowering, args[0], lowering.statements, name)
    if len(args) == 1:
        replicate = _replicate(lowering, args[0], cases, from_prior="prior" in name)
        return replicate if name.startswith("replicate") else lowering.call("<", replicate, args[0])
    value = _measure(name, cases[-1][1], args[1])
    for condition, draw in cases[:-1]:
        value = Call("ifelse", (condition or ONE, _measure(name, draw, args[1]), value))
    return value


def _measure(name: str, draw: Draw, x: Expr) -> Expr:
    law = draw.law
    density: Expr = law.apply("logsafe", x)
    if draw.bounds and draw.bounding == "truncates":
        density = call("-", density, law.log_mass(draw.lower, draw.upper))
    # For these two OpenBUGS leaves out the value itself.
    end = minus(x, ONE) if law.name in ("dpois", "dbin") else x
    text = {
        "density": "exp(density)",
        "deviance": "-2 * density",
        "cumulative": "exp(below)",
        "R": "exp(above)",
        "hrf": "exp(density - above)",
    }[name]
    return law.formula(text, density=density, below=law.apply("logcdf", end), above=law.apply("logccdf", end))


def _replicate(lowering: Lowering, node: Expr, cases: Sequence[Case], *, from_prior: bool) -> Expr:
    sizes = extents(node) if array_rank(node) else []
    loops, whole = lowering.new_array("replicate", sizes, node, *(Counter(loop.counter) for loop in lowering.loops))
    target = whole if sizes else whole.body
    for condition, draw in cases:
        copy = replace(draw, target=target, loops=loops, guard=condition if len(cases) > 1 else None)
        if draw.bounding == "censors":
            copy = replace(copy, lower=None, upper=None, bounding="truncates")
        lowering.add(replace(_with_new_parents(lowering, copy) if from_prior else copy, comments=Comments()))
    return target


def _with_new_parents(lowering: Lowering, draw: Draw) -> Draw:
    """The statement on fresh draws of its unknown stochastic parents, one generation deep."""
    graph = Graph([*lowering.statements, draw], lowering.variables)
    above = graph.above([draw], lambda statement: isinstance(statement, Define))
    parents = [s for s in lowering.statements if s in above and isinstance(s, Draw) and s.name not in lowering.data]
    between = above & graph.below(parents, lambda statement: isinstance(statement, Define))
    stale = {s.name for s in (*parents, *between) if isinstance(s, Define) or s in parents if isinstance(s, Relation)}
    names = {}
    for name in sorted(stale):
        names[name] = new = lowering.free_name(f"{name}.redrawn")
        lowering.variables[new] = Variable(new, tuple(Size(new, n) for n in range(lowering.variables[name].rank)))
    for statement in [s for s in lowering.statements if isinstance(s, Relation) and s.name in stale]:
        copy = statement.map(lambda expr: rename(expr, names)) if isinstance(statement, Define) else statement
        lowering.add(replace(copy, target=rename(statement.target, names), comments=Comments()))
    return draw.map(lambda expr: rename(expr, names))


def prediction(lowering: Lowering, stated: Law) -> Law:
    """Kriging: the normal distribution at new places, given a Gaussian field."""
    mu, x, y, known = stated.args
    cases = _cases(lowering, known, lowering.stated, stated.name)
    field = cases[0][1].law
    if len(cases) > 1 or not field.distribution.kernel:
        raise BadInput(
            f"the last argument of {stated.name} must be a node under spatial.exp, .disc or .matern", known.span
        )
    is_joint = stated.name == "spatial.pred"
    values = field.arguments | {"S": known, "m": mu, "u": x, "v": y}
    n, rows = "length(mu)", "i, 1, length(m), " * is_joint
    u, v = ("u[i]", "v[i]") if is_joint else ("u", "v")

    def kept(word: str, text: str, distance: str = "") -> None:
        where = field.distribution.where | {"distance": distance}
        text = text.replace("COVARIANCE", "ifelse(distance > 0, correlation, 1) / tau")
        values[word] = lowering.stored(lowering.formula(text, values, where), word)

    values["covariance"] = lowering.standard(field).args[1]
    kept("precision", "inverse(covariance)")
    kept("weights", f"over(i, 1, {n}, sum(over(j, 1, {n}, precision[i, j] * (S[j] - mu[j]))))")
    kept("cross", f"over({rows}j, 1, {n}, COVARIANCE)", f"sqrt(({u} - x[j])^2 + ({v} - y[j])^2)")
    # At a place where the field is known the variance is 0, and rounding could make it negative.
    if not is_joint:
        text = "dnorm(m + sum(cross * weights), 1 / max2(1 / tau - quadratic(precision, cross), 1.0E-12 / tau))"
    else:
        kept("gain", f"over({rows}j, 1, {n}, sum(over(k, 1, {n}, cross[i, k] * precision[k, j])))")
        explained = f"sum(over(k, 1, {n}, gain[i, k] * cross[j, k] + gain[j, k] * cross[i, k])) / 2"
        residual = f"over({rows}j, 1, length(m), COVARIANCE - {explained} + (i == j) * 1.0E-10 / tau)"
        kept("residual", residual, "sqrt((u[i] - u[j])^2 + (v[i] - v[j])^2)")
        text = f"dmnorm.vcov(over({rows}m[i] + sum(over(k, 1, {n}, cross[i, k] * weights[k]))), residual)"
    law = lowering.formula(text, values)
    assert isinstance(law, Call)
    return Law(law.name, law.args)
