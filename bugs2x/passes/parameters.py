"""Give every parameter the form that a target can declare: a whole variable, with bounds that it can state."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from bugs2x.analysis.graph import Graph, accesses, depends_on, sources
from bugs2x.analysis.inlining import NotInlinable, inlined
from bugs2x.analysis.model import Define, Draw, Editor, Model, Relation, Role, Statement, Term, Variable, stem_of
from bugs2x.errors import Unsupported
from bugs2x.language.algebra import (
    ONE,
    ZERO,
    Counter,
    Loop,
    Over,
    bounds_of,
    difference,
    free_counters,
    minus,
    position,
    reduce_over,
    rename,
    substitute,
    walk,
)
from bugs2x.language.formulas import call, formula, whole_array
from bugs2x.language.laws import Law
from bugs2x.passes.bounds import density
from bugs2x.reading.syntax import Call, Comments, Expr, Number, Ref

FLAT = Law("dflat", ())


def flattened(draw: Draw) -> Iterator[Statement]:
    """The parameter with no density of its own, and its density as a term."""
    free = replace(draw, comments=Comments(), note="")
    match draw.law.distribution.constraint:
        case "":
            law = draw.law if draw.law.distribution.logpdf == "0" else FLAT
            yield replace(free, law=law, target=draw.element, loops=(*draw.loops, *draw.block))
        case "simplex":
            yield replace(free, law=Law("ddirch", (Over(draw.block, ONE),)))
        case "covariance":
            yield replace(free, law=Law("dflat.matrix", (draw.block[0].length,)))
        case "zero sum":
            yield replace(free, law=Law("dzero.sum", (draw.block[-1].length,)))
    if draw.law.distribution.logpdf != "0":
        yield density(draw)


def _is_whole(draw: Draw, model: Model) -> bool:
    variable = model.variables[draw.name]
    trailing = draw.element.indices[variable.rank - len(draw.block) :] == tuple(
        Counter(loop.counter) for loop in draw.block
    )
    return variable.is_filled_by(draw) and trailing and len(model.writers[draw.name]) == 1 and not variable.starts_from


def _is_box(draw: Draw) -> bool:
    return draw.is_rectangular and not free_counters(*bounds_of(draw.block))


def join_parameters(model: Model) -> Model:
    """Statements that share out one variable, such as the start and the steps of a walk, become one parameter."""
    replaced: dict[Statement, list[Statement]] = {}
    for name, writers in model.writers.items():
        draws = [w for w in writers if isinstance(w, Draw) and not w.block and w.is_rectangular]
        ends = {(draw.lower, draw.upper) for draw in draws}
        variable = model.variables[name]
        is_uniform = len(ends) == 1 and all(isinstance(end, Number) for end in draws[0].bounds)
        if len(draws) == len(writers) > 1 and is_uniform and not variable.starts_from and _tile(draws, variable):
            replaced |= {draw: list(flattened(draw))[1:] for draw in draws}
            whole = whole_array(name, variable.sizes)
            assert isinstance(whole, Over)
            joined = replace(draws[0], target=whole.body, loops=whole.loops, law=FLAT, comments=Comments())
            replaced[draws[0]].insert(0, joined)
    return Editor(model).rewrite(lambda statement: replaced.get(statement, [statement]))


def _tile(draws: Sequence[Draw], variable: Variable) -> bool:
    """Whether the statements lie end to end along one axis, and span the others."""
    boxes = []
    for draw in draws:
        ranges = {Counter(loop.counter): (loop.lower, loop.upper) for loop in draw.loops}
        boxes.append([ranges.pop(index) if index in ranges else (index, index) for index in draw.element.indices])
        if ranges or free_counters(*(end for pair in boxes[-1] for end in pair)):
            return False
    cut = [axis for axis, size in enumerate(variable.sizes) if any(box[axis] != (ONE, size) for box in boxes)]
    if len(cut) != 1:
        return False
    reached: Expr = ZERO
    left = [box[cut[0]] for box in boxes]
    while following := next((pair for pair in left if difference(pair[0], reached) == 1), None):
        left.remove(following)
        reached = following[1]
    return not left and reached == variable.sizes[cut[0]]


def untie(model: Model) -> Model:
    """A parameter whose prior reads itself, directly or not, cannot be made from that prior."""
    graph = Graph.of(model)
    return Editor(model).rewrite(
        lambda s: flattened(s) if isinstance(s, Draw) and s.law != FLAT and s in graph.above([s]) else [s]
    )


def own_variables(model: Model) -> Model:
    """A parameter that is part of an array gets a variable of its own, and is copied into place."""
    editor = Editor(model)

    def rule(statement: Statement) -> Iterator[Statement]:
        if not isinstance(statement, Draw) or _is_whole(statement, model):
            yield statement
        elif _is_box(statement):
            yield from _own_box(statement, editor)
        elif not free_counters(*statement.bounds):
            free, *terms = flattened(statement)
            assert isinstance(free, Draw)
            if free.block:
                raise Unsupported(f"bugs2x cannot sample {free.name}, whose matrices differ in size", free.span)
            yield from (*_own_vector(free, editor), *terms)
        else:
            yield statement

    return editor.rewrite(rule)


def _own_box(draw: Draw, editor: Editor) -> Iterator[Statement]:
    axes = (*draw.loops, *draw.block)
    numbers = [f"{index.value:g}" for index in draw.element.indices if isinstance(index, Number)]
    is_element = numbers and len(numbers) + len(draw.block) == len(draw.element.indices)
    sizes = [
        loop.length if loop.lower == ONE or isinstance(loop.length, Number) else call("max2", loop.length, ZERO)
        for loop in axes
    ]
    sizes = [loop.length if difference(loop.lower, ONE) == 1 else size for loop, size in zip(axes, sizes)]
    wish = ".".join([stem_of(draw.name), *(numbers if is_element else ["free"])])
    name = editor.add(wish, sizes, integer=draw.law.distribution.discrete)
    own = Ref(name, tuple(position(Counter(loop.counter), loop.lower) for loop in axes))
    shift = {loop.counter: minus(Counter(loop.counter), minus(ONE, loop.lower)) for loop in draw.loops}
    loops = tuple(Loop(loop.counter, ONE, size) for loop, size in zip(axes, sizes))
    plain = Ref(name, tuple(Counter(loop.counter) for loop in axes))
    shifted = draw.map(lambda expr: substitute(expr, shift))
    yield replace(
        shifted, loops=loops[: len(draw.loops)], target=Over(loops[len(draw.loops) :], plain) if draw.block else plain
    )
    yield Define(target=draw.element, value=own, loops=axes, span=draw.span)
    editor.inverses.append(Define(target=own, value=draw.element, loops=axes))


def _own_vector(draw: Draw, editor: Editor) -> Iterator[Statement]:
    stem = stem_of(draw.name)
    count = Ref(editor.add(f"{stem}.count", integer=True))
    rows = call("ifelse", draw.guard, ONE, ZERO) if draw.guard else ONE
    yield Define(target=count, value=reduce_over("sum", draw.loops, rows), span=draw.span)
    slots = editor.add_like(
        draw.name, f"{stem}.slot", integer=True, note=f"where each unknown {stem} is in {stem}.free"
    )
    slot = rename(draw.target, {draw.name: slots})
    yield Define(target=slot, value=Call("row", ()) if draw.loops else ONE, **draw.place)
    name = editor.add(f"{stem}.free", [count], integer=draw.law.distribution.discrete)
    yield replace(draw, target=Ref(name, (Counter("_n"),)), loops=(Loop("_n", ONE, count),), guard=None)
    yield Define(target=draw.target, value=Ref(name, (slot,)), **draw.place)
    editor.inverses.append(Define(target=Ref(name, (slot,)), value=draw.target, **draw.place))


def declare_bounds(model: Model) -> Model:
    """Bounds go in terms of data and other parameters. Those that cannot are imposed by a change of variables."""
    return _declare(model, may_vary=True)


def declare_fixed_bounds(model: Model) -> Model:
    """The same for PyMC, in which a bound can follow other parameters only as part of a distribution."""
    return _declare(model, may_vary=False)


def has_own_support(draw: Draw) -> bool:
    return bool(draw.block) or (draw.lower, draw.upper) == (draw.law.lower, draw.law.upper)


def _declare(model: Model, *, may_vary: bool) -> Model:
    editor, graph = Editor(model), Graph.of(model)
    random = graph.random()

    def is_derived(relation: Relation) -> bool:
        return isinstance(relation, Define) and relation in random

    @cache
    def declared(draw: Draw) -> Draw | None:
        """None where it takes a change of variables, after which no other declaration can name it."""
        if not _is_whole(draw, model) and free_counters(*draw.bounds):
            return None
        if is_native(draw) or not depends_on(model, random, draw.loops, *draw.bounds):
            return draw
        if not may_vary or free_counters(*draw.bounds) or draw in graph.above([draw]):
            return None
        try:
            lower, upper = (end and inlined(model, end, (), is_derived) for end in (draw.lower, draw.upper))
        except NotInlinable:
            return None
        draw = replace(draw, lower=lower, upper=upper)
        named = (w for access in accesses(draw.bounds, ()) for w in sources(model, access) if isinstance(w, Draw))
        return draw if all(map(declared, named)) and not any(map(_needs_loop, draw.bounds)) else None

    def is_native(draw: Draw) -> bool:
        return not may_vary and bool(draw.law.distribution.pymc) and has_own_support(draw)

    def rule(statement: Statement) -> Iterator[Statement]:
        if not isinstance(statement, Draw):
            yield statement
        elif not (draw := declared(statement)):
            yield from _transformed(statement, editor)
        else:
            ends = {}
            for side, end in (("lower", draw.lower), ("upper", draw.upper)):
                if end and not is_native(draw) and (free_counters(end) or _needs_loop(end)):
                    ends[side] = rename(draw.target, {draw.name: editor.add_like(draw.name, f"{draw.name}.{side}")})
                    yield Define(target=ends[side], value=end, **draw.place)
            yield replace(draw, lower=ends.get("lower", draw.lower), upper=ends.get("upper", draw.upper))

    return editor.rewrite(rule)


def _needs_loop(end: Expr) -> bool:
    """Whether it has an array that is not a plain slice, which a declaration has no place to put together."""
    arrays = (part.body for part in walk(end) if isinstance(part, Over))
    return not all(isinstance(e, Ref) and all(isinstance(i, Counter | Number) for i in e.indices) for e in arrays)


_TRANSFORMS = {
    (True, False): ("lower + exp(raw)", "raw", "log(x - lower)"),
    (False, True): ("upper - exp(raw)", "raw", "log(upper - x)"),
    (True, True): (
        "lower + (upper - lower) * ilogit(raw)",
        "log(upper - lower) + logilogit(raw) + logilogit(-raw)",
        "logit((x - lower) / (upper - lower))",
    ),
}


def _transformed(draw: Draw, editor: Editor) -> Iterator[Statement]:
    raw = rename(draw.target, {draw.name: editor.add_like(draw.name, f"{draw.name}.unbounded")})
    values = {"raw": raw, "x": draw.target, "lower": draw.lower or ZERO, "upper": draw.upper or ZERO}
    value, jacobian, inverse = (formula(text, **values) for text in _TRANSFORMS[bool(draw.lower), bool(draw.upper)])
    yield Draw(target=raw, law=FLAT, role=Role.PARAMETER, **draw.place)
    yield Define(target=draw.target, value=value, note="keeps it within its bounds", **draw.place)
    yield Term(value=jacobian, subject=draw.name, note=f"the Jacobian of {draw.name}", **draw.place)
    yield from list(flattened(draw))[1:]
    editor.inverses.append(Define(target=raw, value=inverse, **draw.place))
    editor.corrections.append(Term(value=call("neg", jacobian), subject=draw.name, **draw.place))
