"""Compute once what does not change: what the data fix, and what is the same in every turn of a loop."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from bugs2x.analysis.graph import Graph, components, depends_on
from bugs2x.analysis.model import Define, Draw, Editor, Model, Relation, Require, Statement, Term, stem_of
from bugs2x.analysis.types import is_integer
from bugs2x.language.algebra import (
    ONE,
    Counter,
    Loop,
    Over,
    bounds_of,
    calls_in,
    free_counters,
    map_children,
    position,
    substitute,
    walk,
)
from bugs2x.language.formulas import array_rank, function_named
from bugs2x.language.functions import FUNCTIONALS
from bugs2x.language.laws import Law, is_random, split_call
from bugs2x.reading.syntax import Call, Expr, Number, Ref

DEAR = ("owner", "pieces", "sqrt", "log", "exp", "loggam", "logchoose", "logfact")
"""Worth keeping, where the data fix them, although they take no array."""


def hoist(model: Model) -> Model:
    editor, graph = Editor(model), Graph.of(model)
    random, kept = graph.random(), dict[tuple[Expr, tuple[Loop, ...]], str]()
    groups = {statement: group for group in components(model.statements, graph.parents) for statement in group}

    sizes = set(walk(*(size for variable in model.variables.values() if not variable.given for size in variable.sizes)))

    def rule(statement: Statement) -> Iterator[Statement]:
        new: list[Statement] = []
        subject = statement.name if isinstance(statement, Relation) else getattr(statement, "subject", "")

        def stored(expr: Expr, loops: tuple[Loop, ...], word: str) -> Expr:
            own = tuple(loop for loop in loops if loop.counter in free_counters(expr))
            names = {loop.counter: f"_h{n}" for n, loop in enumerate(own)}
            plain = tuple(replace(loop, counter=names[loop.counter]) for loop in own)
            key = substitute(expr, {old: Counter(name) for old, name in names.items()}), plain
            at = tuple(position(Counter(loop.counter), loop.lower) for loop in own)
            if key not in kept:
                sizes = [loop.length if loop.lower == ONE else loop.turns for loop in own]
                wish = f"{stem_of(subject)}.{word}"
                kept[key] = editor.add(wish, sizes, integer=is_integer(expr, editor.variables))
                new.append(Define(target=Ref(kept[key], at), value=expr, loops=own, span=statement.span))
            return Ref(kept[key], at)

        def visit(expr: Expr, loops: tuple[Loop, ...], word: str = "") -> Expr:
            if isinstance(expr, Over):
                return replace(expr, body=visit(expr.body, (*loops, *expr.loops), word))
            if expr in sizes:  # these are named later, for the declarations too
                return expr
            if isinstance(expr, Call) and not array_rank(expr) and is_movable(expr, loops):
                used = free_counters(expr)
                repeats = any(loop.counter not in used for loop in loops)
                is_fixed = statement in random and not depends_on(model, random, loops, expr)
                if (
                    (_reduces(expr) and (repeats or is_fixed))
                    or (is_fixed and loops and _is_dear(expr))
                    or (word and (is_fixed or repeats))
                ):
                    inner = (
                        map_children(expr, lambda child: visit(child, tuple(x for x in loops if x.counter in used)))
                        if not is_fixed
                        else expr
                    )
                    return stored(inner, loops, word or _word_for(expr))
            if isinstance(expr, Call) and (parts := split_call(expr)):
                return visit_law(parts[0], loops).apply(parts[1], *(visit(arg, loops) for arg in parts[2]))
            if isinstance(expr, Call) and expr.name == "ifelse":  # a branch may be valid only where it is taken
                return replace(
                    expr, args=(visit(expr.args[0], loops), *(visit_safely(arg, loops) for arg in expr.args[1:]))
                )
            return map_children(expr, lambda child: visit(child, loops))

        def visit_safely(expr: Expr, loops: tuple[Loop, ...]) -> Expr:
            indices = [index for part in walk(expr) if isinstance(part, Ref) for index in part.indices]
            return visit(expr, loops) if all(isinstance(index, Counter | Number) for index in indices) else expr

        def visit_law(law: Law, loops: tuple[Loop, ...]) -> Law:
            named = law.arguments.items()
            return Law(law.name, tuple(visit(arg, loops, name if _is_built(arg) else "") for name, arg in named))

        def is_movable(expr: Call, loops: tuple[Loop, ...]) -> bool:
            own = [loop for loop in loops if loop.counter in free_counters(expr)]
            return (
                not free_counters(*bounds_of(own))
                and not (statement.guard and free_counters(statement.guard) & free_counters(expr))
                and not any(is_random(call) or call.name in ("dummy", "row", *FUNCTIONALS) for call in calls_in(expr))
                and not depends_on(model, set(groups[statement]), loops, expr)
            )

        changed = statement
        if isinstance(statement, Draw):
            changed = replace(statement, law=visit_law(statement.law, statement.loops))
            ends = dict(zip(statement.law.args, changed.law.args))
            lower, upper = (end and ends.get(end, end) for end in (statement.lower, statement.upper))
            changed = replace(changed, lower=lower, upper=upper)
        elif isinstance(statement, Define | Term):
            is_whole = statement not in random and not statement.loops
            changed = statement if is_whole else replace(statement, value=visit(statement.value, statement.loops))
        yield from (*new, changed)

    return editor.rewrite(lambda statement: [statement] if isinstance(statement, Require) else rule(statement))


def _is_built(arg: Expr) -> bool:
    """Whether it is an array that has to be put together element by element."""
    return isinstance(arg, Over) and isinstance(arg.body, Call) and arg.body.name != "pick"


def _reduces(call: Call) -> bool:
    return not split_call(call) and any(function_named(call.name).ranks)


def _is_dear(expr: Call) -> bool:
    return any(call.name in DEAR or _reduces(call) for call in calls_in(expr)) and bool(free_counters(expr))


def _word_for(expr: Call) -> str:
    call = next(call for call in calls_in(expr) if call.name in DEAR or _reduces(call))
    read = next((part.name for part in walk(call) if isinstance(part, Ref)), "")
    return f"{call.name}.{read}".strip(".")
