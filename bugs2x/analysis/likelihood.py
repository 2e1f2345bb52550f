"""The log likelihood of each observation at each draw, given the discrete nodes or with them summed out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from bugs2x.analysis.deviance import likelihood_terms
from bugs2x.analysis.evaluate import Frame
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph
from bugs2x.analysis.model import Array, Define, Draw, Model, Role, element_name
from bugs2x.analysis.oracle import log_density
from bugs2x.analysis.replay import Batch, Replay, ancestry, is_stochastic
from bugs2x.analysis.sole_parent import sole_element
from bugs2x.language.algebra import names_in

MOST_STATES = 200


@dataclass(frozen=True)
class Latent:
    """A discrete variable of which each observation reads at most one element."""

    name: str
    priors: list[Draw]
    states: range
    owners: dict[Draw, Array]
    """For each observed statement that reads it, the flat index that each row reads."""


class Likelihood:
    def __init__(self, model: Model, *, sums_out: bool = False) -> None:
        self.model, self._facts = model, facts_of(model)
        # An observed function holds at every draw, but would not after an engine has rounded its arguments.
        terms = likelihood_terms(model).items()
        self.terms = {d: term for d, term in terms if self._facts.domain(d).size and not d.law.distribution.value}
        self.latents = self._find_latents() if sums_out else []
        priors = [prior for latent in self.latents for prior in latent.priors]
        summed = [latent.name for latent in self.latents]
        self._replay = Replay(model, ancestry(model, [*self.terms, *priors], summed, is_stochastic))

    @property
    def parents(self) -> list[str]:
        """The stochastic nodes whose draws it takes."""
        return self._replay.needed.inputs

    def discrete_parents(self, name: str | None = None) -> list[str]:
        """Of one observed variable, or of all."""
        readers = [draw for draw in self.terms if name in (None, draw.name)]
        return [
            parent
            for parent in ancestry(self.model, readers, at_hand=is_stochastic).inputs
            if any(isinstance(w, Draw) and w.law.distribution.discrete for w in self.model.writers[parent])
        ]

    def labels(self) -> dict[str, list[str]]:
        """The name of each term. A vector or matrix is one term, under its first element."""
        labels: dict[str, list[str]] = {}
        for draw in self.terms:
            rows = self._facts.domain(draw)
            firsts = {loop.counter: self._facts.whole(loop.lower, rows) for loop in draw.block}
            places = self._facts.places(draw.element, Frame(rows.size, rows.columns | firsts))
            indices = np.transpose(places) + 1 if places else [()] * rows.size
            labels.setdefault(draw.name, []).extend(element_name(draw.name, index) for index in indices)
        return labels

    def pointwise(self, draws: Mapping[str, Array], size: int) -> dict[str, Array]:
        """(draw, term) for each observed variable."""
        n_rows = sum(self._facts.domain(draw).size for draw in self.terms)
        n_states = max((len(latent.states) for latent in self.latents), default=1)
        batches = [self._tables(batch) for batch in self._replay.batches(draws, size, n_rows * n_states)]
        return {
            name: np.hstack([np.vstack([t for draw, t in tables.items() if draw.name == name]) for tables in batches]).T
            for name in dict.fromkeys(draw.name for draw in self.terms)
        }

    def _tables(self, batch: Batch) -> dict[Draw, Array]:
        tables = self._conditional(batch, self.terms)
        for latent in self.latents:
            tables |= self._summed(batch, latent)
        return tables

    def _conditional(self, batch: Batch, draws: Iterable[Draw]) -> dict[Draw, Array]:
        batch.run()
        return {draw: batch.table(self.terms[draw], self._facts.domain(draw)) for draw in draws}

    @np.errstate(invalid="ignore")
    def _summed(self, batch: Batch, latent: Latent) -> dict[Draw, Array]:
        """Each term given the other observations of its element: the sum with it, over the sum without it."""
        values = batch.values(latent.name)
        drawn, is_unknown = values.copy(), self._facts.written_by(latent.name, latent.priors)
        owners = np.concatenate(list(latent.owners.values()))
        whole, others = np.full((2, len(owners), batch.size), -np.inf)
        for state in latent.states:
            values[is_unknown] = state
            own = np.vstack(list(self._conditional(batch, latent.owners).values()))
            total, n_impossible = np.zeros(values.shape), np.zeros((is_unknown.size, batch.size))
            for prior in latent.priors:
                batch.write(prior, log_density(prior), self._facts.domain(prior), into=total)
            total = np.where(np.isnan(total), -np.inf, total).reshape(n_impossible.shape)
            # Impossible terms are counted and not added, as they could not be taken away again.
            is_impossible = ~np.isfinite(own)
            finite = np.where(is_impossible, 0, own)
            np.add.at(total, owners, finite)
            np.add.at(n_impossible, owners, is_impossible)
            whole = np.logaddexp(whole, np.where(n_impossible[owners] > 0, -np.inf, total[owners]))
            others = np.logaddexp(
                others, np.where(n_impossible[owners] > is_impossible, -np.inf, total[owners] - finite)
            )
        values[...] = drawn
        ends = np.cumsum([len(rows) for rows in latent.owners.values()])
        return dict(zip(latent.owners, np.split(whole - others, ends[:-1])))

    def _find_latents(self) -> list[Latent]:
        graph, latents = Graph.of(self.model), list[Latent]()
        for name in dict.fromkeys(draw.name for draw in self.model.of_kind(Draw) if draw.role is Role.SUMMED):
            latent = self._latent(name, graph)
            if latent and not any(latent.owners.keys() & earlier.owners.keys() for earlier in latents):
                latents.append(latent)
        return latents

    def _latent(self, name: str, graph: Graph) -> Latent | None:
        priors = [w for w in self.model.writers[name] if isinstance(w, Draw) and self._facts.domain(w).size]
        if not priors or any(prior.block or not prior.law.is_finite for prior in priors):
            return None
        ends = np.concatenate(
            [
                self._facts.column(end, self._facts.domain(p))
                for p in priors
                for end in (p.law.lower, p.law.upper)
                if end
            ]
        )
        below = graph.below(priors, lambda statement: isinstance(statement, Define))
        children = [draw for draw in self.model.of_kind(Draw) if draw in below and draw.role is not Role.SIMULATED]
        # The known elements of a variable seem to read its unknown ones.
        children = [c for c in children if c.name != name or c in priors or name in names_in(*c.law.args)]
        are_observed = all(child in self.terms and child.name != name for child in children)
        if not (children and are_observed and np.ptp(ends) < MOST_STATES):
            return None
        owners = {}
        for child in children:
            if not (found := sole_element(self.model, child, self.terms[child], name, below)):
                return None
            owners[child] = found[2]
        return Latent(name, priors, range(int(ends.min()), int(ends.max()) + 1), owners)
