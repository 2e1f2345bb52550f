"""Terms of the log density as observed nodes: dloglik in OpenBUGS, and the zeros and ones tricks."""

from __future__ import annotations

from collections.abc import Iterable

from bugs2x.analysis.model import Draw, Model, Statement, Term
from bugs2x.language.algebra import ZERO
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Call, Number
from bugs2x.targets.bugs.draft import Draft

CEILING = Number(1e6)
"""Above any one term, so that the Poisson mean is positive, and small enough to lose no digit that matters."""


def tricks(draft: Draft) -> Model:
    def rule(statement: Statement) -> Iterable[Statement]:
        if not isinstance(statement, Term):
            return [statement]
        note = statement.note
        match statement.value:
            case Call("xlogy", (Number(1), Call("&&" | "min" | "<" | "<=" | ">" | ">=" | "equals") as holds)):
                word, value, law = "one", 1, Law("dbern", (holds,))
            case logarithm if draft.for_jags:
                word, value, law = "zero", 0, Law("dpois", (Call("-", (CEILING, logarithm)),))
                note = "; ".join(filter(None, [note, "the zeros trick"]))
            case logarithm:
                word, value, law = "dummy", 0, Law("dloglik", (logarithm,))
        draw = Draw(target=ZERO, law=law, comments=statement.comments, note=note, **statement.place)
        return draft.observe(draw, f"{statement.subject}.{word}", value)

    return draft.rewrite(rule)
