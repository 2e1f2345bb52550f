"""Statements as lines, with neighbours sharing their loops."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, count

from bugs2x.analysis.model import Define, Draw, Relation, numbered
from bugs2x.errors import Span
from bugs2x.language.algebra import Loop
from bugs2x.language.functions import INVERSE_LINKS
from bugs2x.reading.syntax import Call
from bugs2x.targets.bugs.expressions import Printer
from bugs2x.targets.program import plain

Line = tuple[str, Span | None]
"""With the place in the user's file that it comes from."""
_LINKS = {inverse: link for link, inverse in INVERSE_LINKS.items()}


@dataclass
class _Block:
    header: str = ""
    items: list[Line | _Block] = field(default_factory=list)
    open: list[_Block] = field(default_factory=list)
    """The inner loops that a statement may still join."""

    def lines(self) -> Iterator[Line]:
        for item in self.items:
            if isinstance(item, _Block):
                inner = list(item.lines())
                yield f"{item.header} {{", next((span for _, span in inner if span), None)
                yield from ((f"  {text}", span) for text, span in inner)
                yield "}", None
            else:
                yield item


def lay_out(relations: Iterable[Relation], printer: Printer) -> list[Line]:
    root = _Block()
    for relation in relations:
        own = replace(printer, counters=_counter_names(relation.loops, printer.names))
        comments: list[Line] = [(f"# {plain(text)}".rstrip(), None) for text in relation.comments.above]
        # An added node goes wherever its loops are, and does not part the user's statements.
        is_users, block = printer.variables[relation.name].users, root
        for loop in relation.loops:
            header = f"for ({own.counters[loop.counter]} in {own.range(loop)})"
            inner = next((inner for inner in block.open if inner.header == header), None)
            if inner is None:
                block.items += [*comments, inner := _Block(header)]
                comments, block.open = [], [inner] if is_users else [*block.open, inner]
            block = inner
        block.items += [*comments, (_text(relation, own), relation.span)]
        block.open = [] if is_users else block.open
    return list(root.lines())


def _counter_names(loops: Iterable[Loop], names: Mapping[str, str]) -> dict[str, str]:
    """OpenBUGS lets no counter have the name of a node."""
    loops = list(loops)
    taken, chosen = {*names.values(), "for", "in", "var", "data", "model"}, {}
    for loop in sorted(loops, key=lambda loop: loop.counter.startswith("_")):
        is_open = loop.counter.startswith("_")
        options = chain("kjlmn", (f"k{n}" for n in count(2))) if is_open else numbered(loop.counter)
        chosen[loop.counter] = next(name for name in options if name not in taken)
        taken.add(chosen[loop.counter])
    return chosen


def _text(relation: Relation, printer: Printer) -> str:
    target = replace(printer, variables={}).code(relation.target)  # ranges on the left are written out
    if isinstance(relation, Define):
        value = relation.value
        # The inverse of a link has no place of its own in the user's text.
        if isinstance(value, Call) and value.name in _LINKS and value.span is None:
            text = f"{_LINKS[value.name]}({target}) <- {printer.code(value.args[0])}"
        else:
            text = f"{target} <- {printer.code(value)}"
    else:
        assert isinstance(relation, Draw)
        text = f"{target} ~ {printer.code(Call(relation.law.name, relation.law.args))}"
        if relation.bounds:
            ends = ", ".join(printer.code(end).text if end else "" for end in (relation.lower, relation.upper))
            text += f" {'T' if relation.bounding == 'truncates' else 'C'}({ends})"
    remark = plain("; ".join(filter(None, (relation.comments.beside, relation.note))))
    return f"{text}  # {remark}" if remark else text
