"""New values of an observed variable, from draws of the posterior or from the prior."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from math import prod

import numpy as np

from bugs2x.analysis.cycles import is_mutual
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Array, Draw, Model, Role
from bugs2x.analysis.replay import Replay, ancestry, is_stochastic
from bugs2x.errors import BadInput, Unsupported, did_you_mean


def observed_names(model: Model) -> list[str]:
    draws = model.of_kind(Draw)
    return list(dict.fromkeys(d.name for d in draws if d.role is Role.OBSERVED and model.variables[d.name].users))


class Prediction:
    """Where the distribution of a node reads observed nodes, as in an autoregression, it reads their data."""

    def __init__(self, model: Model, name: str, *, from_prior: bool) -> None:
        observed = observed_names(model)
        if name not in observed:
            listing = f"the observed nodes are {', '.join(observed)}" if observed else "nothing is observed"
            raise BadInput(
                f"cannot predict {name}, as it is not observed", advice=did_you_mean(name, observed, listing)
            )
        self._facts, self._name = facts_of(model), name
        # A vector that is partly observed has a flat statement for its missing elements, beside the one for the whole.
        own = [draw for draw in model.of_kind(Draw) if draw.name == name]
        self._draws = [draw for draw in own if draw.role is Role.OBSERVED or draw.law.name != "dflat"]
        needed = ancestry(model, self._draws, at_hand=(lambda _: False) if from_prior else is_stochastic)
        for draw in (*self._draws, *needed.statements):
            if isinstance(draw, Draw) and not _can_simulate(draw):
                raise Unsupported(
                    f"cannot predict {name}{' from the prior' * from_prior}: there is no way to draw {draw.name}",
                    draw.span,
                    "a flat or improper distribution has no random values; give the node a proper one",
                )
        self._replay = Replay(model, needed)

    @property
    def parents(self) -> list[str]:
        """The stochastic nodes whose draws it takes."""
        return self._replay.needed.inputs

    def simulate(self, draws: Mapping[str, Array], size: int, rng: np.random.Generator) -> Array:
        """(draw, ...), with NaN where the variable is not stochastic or the arguments are out of range."""
        shape, parts = self._facts.shape(self._name), []
        for batch in self._replay.batches(draws, size, prod(shape)):
            batch.rng = rng
            batch.run(batch.simulate)
            parts.append(np.full((*shape, batch.size), np.nan))
            for draw in self._draws:
                uncensored = draw if draw.bounding == "truncates" else replace(draw, lower=None, upper=None)
                batch.simulate(uncensored, self._facts.domain(draw), into=parts[-1])
        return np.moveaxis(np.concatenate(parts, axis=-1), -1, 0)


def _can_simulate(draw: Draw) -> bool:
    is_uniform = draw.law.name == "dflat" and len(draw.bounds) == 2
    return (draw.law.distribution.has_generator or is_uniform) and not is_mutual(draw) and draw.law.name != "dloglik"
