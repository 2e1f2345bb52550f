"""How a model's text indexes its arrays, which is what data have to fit before the model can be analysed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from bugs2x.analysis.dialect import Item
from bugs2x.language.algebra import affine, plus, refs_in
from bugs2x.reading.syntax import Assignment, Call, Distributed, Expr, For, ModelText, Number, Ref

type Axis = tuple[str, int]


@dataclass(frozen=True)
class Subscript:
    axis: Axis
    index: Expr
    statement: Item
    counter: str | None
    """If the index is just that."""
    reach: tuple[str | None, int] | None
    """The largest value, if that is a number or a name plus a number."""


def subscripts_of(text: ModelText) -> list[Subscript]:
    return list(_subscripts((*text.data_block, *text.model_block), {}))


def expressions_of(item: Item) -> tuple[Expr, ...]:
    if isinstance(item, Distributed):
        bounds = (item.bounds.lower, item.bounds.upper) if item.bounds else ()
        return item.target, item.distribution, *filter(None, bounds)
    return (item.target, item.value) if isinstance(item, Assignment) else (item.values,)


def _subscripts(items: Iterable[Item], ends: Mapping[str, Expr | None]) -> Iterator[Subscript]:
    for item in items:
        for ref in refs_in(*expressions_of(item)):
            for axis, index in enumerate(ref.indices):
                counter = index.name if isinstance(index, Ref) and not index.indices and index.name in ends else None
                yield Subscript((ref.name, axis), index, item, counter, _reach(index, ends))
        if isinstance(item, For):
            yield from _subscripts(item.body, {**ends, item.counter: _end(item.values)})


def _end(values: Expr) -> Expr | None:
    return values.args[1] if isinstance(values, Call) and values.name == ":" else None


def _reach(index: Expr, ends: Mapping[str, Expr | None]) -> tuple[str | None, int] | None:
    terms, constant = affine(_end(index) or index)
    match list(terms.items()):
        case []:
            return None, constant
        case [(Ref(name, ()), 1)] if name in ends:
            outer = {counter: end for counter, end in ends.items() if counter != name}
            return _reach(plus(end, Number(constant)), outer) if (end := ends[name]) else None
        case [(Ref(name, ()), 1)]:
            return name, constant
    return None
