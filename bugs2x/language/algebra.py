"""Expressions with counters and arrays made explicit, and the operations on them that know no function."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count

from bugs2x.reading.syntax import Call, Expr, Number, Ref

ZERO, ONE = Number(0), Number(1)
INFINITY, MINUS_INFINITY = Number(math.inf), Number(-math.inf)


@dataclass(frozen=True)
class Counter(Expr):
    """A loop's counter. Those that the compiler makes start with an underscore, as no BUGS name can."""

    name: str


@dataclass(frozen=True)
class Size(Expr):
    """The extent of a variable along an axis, from 0."""

    name: str
    axis: int


@dataclass(frozen=True)
class Loop:
    counter: str
    lower: Expr
    upper: Expr

    @property
    def length(self) -> Expr:
        """Negative where the range ends well before it starts."""
        return position(self.upper, self.lower)

    @property
    def turns(self) -> Expr:
        if isinstance(self.length, Number):
            return Number(max(self.length.value, 0))
        is_plain = self.lower == ONE and not isinstance(self.upper, Call)
        return self.length if is_plain else Call("max2", (self.length, ZERO))

    def map(self, change: Callable[[Expr], Expr]) -> Loop:
        return Loop(self.counter, change(self.lower), change(self.upper))


@dataclass(frozen=True)
class Over(Expr):
    """The array of `body` over a rectangle of counters: `x[i, 2:n]` is `x[i, k]` over k in 2:n."""

    loops: tuple[Loop, ...]
    body: Expr

    def at(self, *positions: Expr) -> Expr:
        """The element at these positions, which count from 1."""
        values = {loop.counter: plus(at, minus(loop.lower, ONE)) for loop, at in zip(self.loops, positions)}
        return substitute(self.body, values)


def children(expr: Expr) -> tuple[Expr, ...]:
    if isinstance(expr, Call):
        return expr.args
    if isinstance(expr, Ref):
        return expr.indices
    if isinstance(expr, Over):
        return (*bounds_of(expr.loops), expr.body)
    return ()


def bounds_of(loops: Iterable[Loop]) -> tuple[Expr, ...]:
    return tuple(end for loop in loops for end in (loop.lower, loop.upper))


def walk(*exprs: Expr) -> Iterator[Expr]:
    stack = list(reversed(exprs))
    while stack:
        expr = stack.pop()
        yield expr
        stack.extend(reversed(children(expr)))


def refs_in(*exprs: Expr) -> list[Ref]:
    return [expr for expr in walk(*exprs) if isinstance(expr, Ref)]


def names_in(*exprs: Expr) -> set[str]:
    return {ref.name for ref in refs_in(*exprs)}


def calls_in(*exprs: Expr) -> list[Call]:
    return [expr for expr in walk(*exprs) if isinstance(expr, Call)]


def map_children(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    if isinstance(expr, Call):
        return Call(expr.name, tuple(map(change, expr.args)), span=expr.span)
    if isinstance(expr, Ref) and expr.indices:
        return Ref(expr.name, tuple(map(change, expr.indices)), span=expr.span)
    if isinstance(expr, Over):
        return Over(tuple(loop.map(change) for loop in expr.loops), change(expr.body), span=expr.span)
    return expr


def rewrite(expr: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """Apply the rule to every node, leaves first."""
    return rule(map_children(expr, lambda child: rewrite(child, rule)))


def rename(expr: Expr, names: Mapping[str, str]) -> Expr:
    return rewrite(expr, lambda e: replace(e, name=names[e.name]) if isinstance(e, Ref) and e.name in names else e)


def free_counters(*exprs: Expr) -> set[str]:
    found: set[str] = set()
    for expr in exprs:
        if isinstance(expr, Counter):
            found.add(expr.name)
        elif isinstance(expr, Over):
            found |= free_counters(*bounds_of(expr.loops))
            found |= free_counters(expr.body) - {loop.counter for loop in expr.loops}
        else:
            found |= free_counters(*children(expr))
    return found


def needed_loops(counters: Iterable[str], loops: tuple[Loop, ...]) -> tuple[Loop, ...]:
    """The loops of these counters, and those that their bounds depend on."""
    needed, kept = set(counters), list[Loop]()
    for loop in reversed(loops):
        if loop.counter in needed:
            kept.insert(0, loop)
            needed |= free_counters(*bounds_of([loop]))
    return tuple(kept)


def fresh_counters(*exprs: Expr) -> Iterator[str]:
    """Names that occur nowhere in the expressions, free or bound."""
    taken = {expr.name for expr in walk(*exprs) if isinstance(expr, Counter)}
    taken |= {loop.counter for expr in walk(*exprs) if isinstance(expr, Over) for loop in expr.loops}
    return (name for n in count(1) if (name := f"_{n}") not in taken)


def substitute(expr: Expr, values: Mapping[str, Expr]) -> Expr:
    """Replace free counters, keeping the arithmetic on them tidy."""
    if isinstance(expr, Counter):
        return values.get(expr.name, expr)
    if isinstance(expr, Over):
        incoming, fresh = free_counters(*values.values()), fresh_counters(expr, *values.values())
        loops, inner = [], dict(values)
        for loop in expr.loops:
            name = next(fresh) if loop.counter in incoming else loop.counter
            loops.append(Loop(name, substitute(loop.lower, values), substitute(loop.upper, values)))
            inner[loop.counter] = Counter(name)
        return Over(tuple(loops), substitute(expr.body, inner), span=expr.span)
    changed = map_children(expr, lambda child: substitute(child, values))
    if isinstance(changed, Call) and changed != expr:
        if changed.name in ("+", "-") and all(isinstance(term, Counter) for term in affine(expr)[0]):
            return plus(changed, ZERO)
        if changed.name == "pick" and isinstance(which := changed.args[0], Number):
            return changed.args[int(which.value)]
    return changed


def affine(expr: Expr) -> tuple[dict[Expr, int], int]:
    """The expression as whole multiples of terms, plus a whole constant."""
    terms: dict[Expr, int] = {}
    constant, pending = 0, [(expr, 1)]
    while pending:
        match pending.pop():
            case Number(value), factor if float(value).is_integer():
                constant += factor * int(value)
            case Call("+" | "-" as sign, (a, b)), factor:
                pending += [(b, factor if sign == "+" else -factor), (a, factor)]
            case Call("neg", (a,)), factor:
                pending.append((a, -factor))
            case Call("*", (Number(int(value)), a) | (a, Number(int(value)))), factor:
                pending.append((a, factor * value))
            case term, factor:
                terms[term] = terms.get(term, 0) + factor
    return {term: factor for term, factor in terms.items() if factor}, constant


def plus(a: Expr, b: Expr) -> Expr:
    """Index arithmetic: a + b with like terms collected."""
    terms, constant = affine(Call("+", (a, b)))
    parts = [(f > 0, term if abs(f) == 1 else Call("*", (Number(abs(f)), term))) for term, f in terms.items()]
    parts.sort(key=lambda part: not part[0])
    if not parts or not parts[0][0]:
        parts.insert(0, (True, Number(constant)))
    elif constant:
        parts.append((constant > 0, Number(abs(constant))))
    total = parts[0][1]
    for positive, part in parts[1:]:
        total = Call("+" if positive else "-", (total, part))
    return total


def minus(a: Expr, b: Expr) -> Expr:
    return plus(a, Call("neg", (b,)))


def position(value: Expr, lower: Expr) -> Expr:
    """Where the value stands, from 1, in a range that starts at `lower`."""
    return minus(value, minus(lower, ONE))


def difference(a: Expr, b: Expr) -> int | None:
    """a - b, where that is one number whatever the data."""
    terms, constant = affine(Call("-", (a, b)))
    return None if terms else constant


def shifted_counter(index: Expr, counters: Iterable[str]) -> tuple[str, Expr] | None:
    """(k, c) for an index k + c, in which k is one of the counters and c has none of them."""
    used = free_counters(index) & set(counters)
    if len(used) != 1:
        return None
    (name,) = used
    offset = minus(index, Counter(name))
    return None if name in free_counters(offset) else (name, offset)


def rank_of(expr: Expr) -> int:
    return len(expr.loops) if isinstance(expr, Over) else 0


def element_of(expr: Expr) -> Expr:
    return expr.body if isinstance(expr, Over) else expr


def reduce_over(reduction: str, loops: Iterable[Loop], body: Expr) -> Expr:
    """A sum, maximum or the like over loops, of which the inner may depend on the outer."""
    for loop in reversed(list(loops)):
        body = Call(reduction, (Over((loop,), body),))
    return body


def both(a: Expr | None, b: Expr | None) -> Expr | None:
    """The conjunction of conditions, where None always holds."""
    return a or b if a is None or b is None else Call("&&", (a, b))


def matrix_product(expr: Expr) -> tuple[Over, Ref, Expr] | None:
    """`sum(X[i, k] * b[k])` over k, as that Over, the element of X and the element of b."""
    match expr:
        case Call("sum", (Over((loop,), Call("*", factors)) as over,)):
            for matrix, vector in (factors, factors[::-1]):
                if isinstance(matrix, Ref) and len(matrix.indices) == 2 and matrix.indices[1] == Counter(loop.counter):
                    row = matrix.indices[0]
                    if isinstance(row, Counter) and row.name not in free_counters(vector):
                        return over, matrix, vector
    return None
