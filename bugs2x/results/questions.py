"""What can be worked out from a run's draws afterwards, and which nodes' draws that takes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.likelihood import Likelihood
from bugs2x.analysis.model import Array, Model, numbered
from bugs2x.analysis.monitors import users_names
from bugs2x.analysis.prediction import Prediction, observed_names
from bugs2x.analysis.queries import Query
from bugs2x.analysis.replay import Replay, ancestry, is_stochastic
from bugs2x.errors import BadInput, Span, did_you_mean
from bugs2x.results.criteria import Assessment

ENDINGS = {False: ".rep", True: ".prior"}
"""Of the names of predictions from the posterior, and from the prior."""


class UnknownNode(BadInput, KeyError):
    @classmethod
    def among(cls, name: str, known: Collection[str], span: Span | None = None) -> UnknownNode:
        return cls(f"there is no node {name}", span, did_you_mean(name, known))


@dataclass(frozen=True)
class Recipe:
    parents: Sequence[str]
    defined: Array
    """Which of its elements exist."""
    compute: Callable[[Mapping[str, Array], int, int], Array]
    """From the parents' draws, their number and the run's seed. The first axis runs over the draws."""


def prediction_names(model: Model) -> dict[tuple[str, bool], str]:
    """`y.rep` and `y.prior`, with a number where the model has a node of that name."""
    return {
        (name, from_prior): next(title for title in numbered(name + ending) if title not in users_names(model))
        for name in observed_names(model)
        for from_prior, ending in ENDINGS.items()
    }


def derivable_names(model: Model) -> list[str]:
    return list(dict.fromkeys([*users_names(model), "deviance", *prediction_names(model).values()]))


def recipe_for(model: Model, name: str, at_hand: Collection[str] = ()) -> Recipe:
    """For one of the derivable names."""
    if name in users_names(model):
        return _node(model, name, at_hand)
    if name == "deviance":
        return _deviance(model)
    observed, from_prior = next(key for key, title in prediction_names(model).items() if title == name)
    return prediction(model, observed, from_prior=from_prior)


def _node(model: Model, name: str, at_hand: Collection[str]) -> Recipe:
    needed = ancestry(
        model, wanted=[name], at_hand=lambda relation: relation.name in at_hand or is_stochastic(relation)
    )
    replay = Replay(model, needed)
    return Recipe(
        needed.inputs, facts_of(model).defined(name), lambda draws, size, _: replay.computed(name, draws, size)
    )


def _deviance(model: Model) -> Recipe:
    likelihood = Likelihood(model)

    def compute(draws: Mapping[str, Array], size: int, _: int) -> Array:
        return -2 * sum((terms.sum(axis=1) for terms in likelihood.pointwise(draws, size).values()), np.zeros(size))

    return Recipe(likelihood.parents, np.array(True), compute)


def prediction(model: Model, name: str, *, from_prior: bool) -> Recipe:
    predicted = Prediction(model, name, from_prior=from_prior)

    def compute(draws: Mapping[str, Array], size: int, seed: int) -> Array:
        # A stream of its own, so that a prediction does not depend on which others were asked for.
        return predicted.simulate(draws, size, np.random.default_rng([seed, crc32(name.encode()), from_prior]))

    return Recipe(predicted.parents, facts_of(model).defined(name), compute)


@dataclass(frozen=True)
class Questions:
    queries: Sequence[str] = ()
    predictions: Sequence[tuple[str, bool]] = ()
    """Each observed variable, and whether it is to be drawn from the prior."""
    criteria: bool = False

    def needs(self, model: Model) -> list[str]:
        """The nodes that a run has to keep. A question that has no answer is refused here, before any sampling."""
        needed = Assessment(model).parents if self.criteria else []
        for name, from_prior in self.predictions:
            needed += prediction(model, name, from_prior=from_prior).parents
        known, own = derivable_names(model), users_names(model)
        for query in (Query(text, model.dialect) for text in self.queries):
            if unknown := next((ref for ref in query.refs.values() if ref.name not in known), None):
                raise UnknownNode.among(unknown.name, known, unknown.span)
            recipes = {name: recipe_for(model, name) for name in query.refs}
            fixed = {name: facts_of(model).values(name) for name in query.refs if name in own}
            query.check({name: recipe.defined for name, recipe in recipes.items()}, fixed)
            for name, recipe in recipes.items():
                needed += [name] if name in own and recipe.parents else recipe.parents
        return list(dict.fromkeys(needed))
