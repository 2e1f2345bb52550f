"""What a model's text asks of its data, by which the readers find their way in a sheet, a page or a workspace."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from bugs2x.reading.building import Part, walk
from bugs2x.reading.syntax import Assignment, Distributed, For, ModelText, Ref


@dataclass(frozen=True)
class Needs:
    """With no names, nothing is known of the model, and everything is wanted."""

    ranks: dict[str, int] = field(default_factory=dict)
    """Every name, with the number of its indices."""
    inputs: frozenset[str] = frozenset()
    """Used, and never defined."""
    stochastic: frozenset[str] = frozenset()
    parents: dict[str, set[str]] = field(default_factory=dict)

    def stochastic_above(self, names: Iterable[str]) -> set[str]:
        """The stochastic variables among these, and those from which the others are computed."""
        found, pending = set[str](), list(names)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += () if name in self.stochastic else self.parents.get(name, ())
        return found & self.stochastic

    @cached_property
    def outcomes(self) -> frozenset[str]:
        """Stochastic, with no other stochastic variable below."""
        return self.stochastic.difference(*(self.stochastic_above(self.parents[n]) - {n} for n in self.stochastic))

    @property
    def data(self) -> frozenset[str]:
        """The names whose values are likely to be data, and not initial values."""
        return self.inputs | self.outcomes

    @cached_property
    def _folded(self) -> set[str]:
        return {name.casefold() for name in self.ranks}

    def resembles(self, name: str) -> bool:
        return not self.ranks or name.casefold() in self._folded


def needs_of(text: ModelText) -> Needs:
    ranks: dict[str, int] = {}
    parents: dict[str, set[str]] = defaultdict(set)
    stochastic = set()

    def note(part: Part, counters: frozenset[str]) -> None:
        refs = [ref for ref, _ in walk([part.values if isinstance(part, For) else part]) if isinstance(ref, Ref)]
        refs = [ref for ref in refs if ref.indices or ref.name not in counters]
        for ref in refs:
            ranks[ref.name] = ranks.get(ref.name) or len(ref.indices)
        if isinstance(part, For):
            for statement in part.body:
                note(statement, counters | {part.counter})
        elif isinstance(part, Assignment | Distributed) and refs:
            parents[refs[0].name].update(ref.name for ref in refs[1:])
            if isinstance(part, Distributed):
                stochastic.add(refs[0].name)

    for part in (*text.data_block, *text.model_block, *text.declarations):
        note(part, frozenset())
    return Needs(ranks, frozenset(ranks.keys() - parents.keys()), frozenset(stochastic), dict(parents))
