"""A question about the draws, as an expression in BUGS's syntax: `mu > -0.2`, `step(a - b)`, `max(y.rep[])`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bugs2x.analysis.lowering import lower
from bugs2x.analysis.model import Array, Define, Model, numbered
from bugs2x.analysis.replay import Ancestry, Replay
from bugs2x.analysis.validate import check_data
from bugs2x.errors import BadInput, Source, Span
from bugs2x.language.algebra import refs_in
from bugs2x.reading.parser import parse_expression
from bugs2x.reading.syntax import Assignment, Dialect, ModelText, Ref


class Query:
    """It is read as a model of one logical node, whose data are the nodes that it names."""

    def __init__(self, text: str, dialect: Dialect = "jags") -> None:
        self.text, self._dialect = " ".join(text.split()), dialect
        if not self.text:
            raise BadInput("the query is empty", advice="write an expression, such as 'mu > 0'")
        self._value = parse_expression(self.text)
        self.refs = {ref.name: ref for ref in refs_in(self._value)}
        self._answer = next(name for name in numbered("query") if name not in self.refs)

    def check(self, defined: Mapping[str, Array], fixed: Mapping[str, Array]) -> Model:
        """`defined` says which elements of each variable exist, and `fixed` has those that do not vary, else NaN."""
        source = Source("query", self.text)
        item = Assignment(Ref(self._answer), self._value, Span(source, 0, len(self.text)))
        # Only what is fixed may set a range; the rest stands in as 1, which is a fair index for any array.
        known = {name: np.where(defined[name], fixed.get(name, np.nan), np.nan) for name in self.refs}
        stand_ins = {name: np.where(defined[name] & np.isnan(known[name]), 1.0, known[name]) for name in known}
        lowered = lower(ModelText((), (), (item,), source), self._dialect, stand_ins)
        check_data(lowered.model, lowered.lengths, [])
        data = {name: known[name].reshape(values.shape) for name, values in (lowered.model.data or {}).items()}
        return replace(lowered.model, data=data)

    def answer(self, draws: Mapping[str, Array], size: int) -> Array:
        """(draw, ...), from the same of each variable that it names."""
        defined = {name: ~np.isnan(draws[name]).all(axis=0) for name in self.refs}
        fixed = {
            name: np.where((draws[name] == draws[name][0]).all(axis=0), draws[name][0], np.nan) for name in defined
        }
        model = self.check(defined, fixed)
        return Replay(model, Ancestry([*model.of_kind(Define)], list(self.refs))).computed(self._answer, draws, size)
