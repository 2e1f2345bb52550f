"""Sum out the discrete nodes that have evidence below them, and draw them back afterwards.

Every density term that depends on such nodes is a factor, and variable elimination sums the nodes out one after
another. It works on whole statements where the text shows an order (`tables`: a sum for each row, or a forward pass),
and on single elements where only the data do (`plan`).
"""

from __future__ import annotations

from contextlib import suppress

from bugs2x.analysis.model import Draw, Model, Role
from bugs2x.errors import Unsupported
from bugs2x.passes.eliminate.factors import Group, TooWide, group_of, parameters_apart
from bugs2x.passes.eliminate.plan import by_plan
from bugs2x.passes.eliminate.sampled import left_to_sampler
from bugs2x.passes.eliminate.tables import by_tables

MOST_CELLS_TO_MERGE = 400_000
"""Beyond this, making a plan takes longer than sampling with tables."""


def eliminate(model: Model, *, merges: bool = False, may_sample: bool = False) -> Model:
    """`merges` prefers a plan, which shares equal rows. `may_sample` leaves what is too wide to a discrete sampler."""
    model = parameters_apart(model)
    while first := next((draw for draw in model.of_kind(Draw) if draw.role is Role.SUMMED), None):
        group = group_of(model, first)
        try:
            model = _sum_out(group, merges)
        except TooWide as wide:
            if not may_sample:
                advice = "PyMC and JAGS can sample such nodes one at a time: use --engine auto or --to pymc"
                raise Unsupported(str(wide), group.draws[0].span, advice) from None
            model = left_to_sampler(model, group, wide)
    return model


def _sum_out(group: Group, merges: bool) -> Model:
    tabled = by_tables(group)
    if tabled and merges and group.model.data is not None:
        with suppress(TooWide):
            return by_plan(group, MOST_CELLS_TO_MERGE)
    return tabled or by_plan(group)
