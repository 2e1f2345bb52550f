"""Runs a PyMC module, with nutpie's NUTS."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import nutpie
import pytensor
from pytensor.graph.replace import clone_replace

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Array
from bugs2x.engines.console import chain_progress
from bugs2x.engines.initial import Point
from bugs2x.engines.sampler import Effort, Sampled, Sampler
from bugs2x.errors import Unsupported
from bugs2x.passes.staging import Staged
from bugs2x.targets.pymc import to_pymc

MOST_CELLS_AT_ONCE = 5_000_000
"""`generate` gets the draws in batches, so that its arrays stay small."""


@contextmanager
def _quietly() -> Iterator[None]:
    for name in ("pymc", "pytensor"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            yield
        except (ValueError, RuntimeError, NotImplementedError, np.linalg.LinAlgError) as error:
            raise Unsupported(
                f"PyMC stopped: {' '.join(str(error).split())[:300]}", advice="try --engine stan"
            ) from None


class PyMC(Sampler):
    def __init__(self, staged: Staged) -> None:
        super().__init__(staged, to_pymc(staged))
        self._module: dict[str, Any] = {"__name__": "model"}
        exec(compile(self.program.code, "<generated module>", "exec"), self._module)
        with _quietly():
            self._model = self._module["build"](self.program.data)

    def prepare(self) -> None:
        if self.parameters:
            with _quietly():
                _ = self._compiled

    @cached_property
    def _compiled(self) -> Any:
        return nutpie.compile_pymc_model(self._model, var_names=[rv.name for rv in self._model.free_RVs])

    @cached_property
    def _unconstrain(self) -> Callable[[Point], list[Array]]:
        """From a point to the values that the sampler works on, in the order of the free variables."""
        free = self._model.free_RVs
        transforms = [self._model.rvs_to_transforms[rv] for rv in free]
        inputs = [rv.type() for rv in free]
        outputs = [t.forward(rv, *rv.owner.inputs) if t else rv for rv, t in zip(free, transforms)]
        outputs = clone_replace(outputs, dict(zip(free, inputs)))
        function = pytensor.function(
            inputs, outputs, mode=pytensor.compile.Mode("py", "fast_compile"), on_unused_input="ignore"
        )
        return lambda point: function(*(self.own_names(point)[rv.name] for rv in free))

    def sample(self, starts: Sequence[Point], effort: Effort) -> Sampled:
        with _quietly():
            draws, divergent = self._nuts(starts, effort) if self.parameters else ({}, None)
            return Sampled(self._generate(draws, len(starts), effort.draws, effort.seed), divergent)

    def _nuts(self, starts: Sequence[Point], effort: Effort) -> tuple[dict[str, Array], Array]:
        flat = [np.concatenate([np.ravel(values) for values in self._unconstrain(start)]) for start in starts]
        # nutpie tells a chain's start only by a seed.
        compiled = replace(self._compiled, initial_point_func=lambda seed: flat[seed % len(flat)].copy())
        kept = slice(effort.thin - 1, None, effort.thin)
        with chain_progress("PyMC", len(starts), effort.warmup + effort.draws * effort.thin) as update:
            trace = nutpie.sample(
                compiled,
                draws=effort.draws * effort.thin,
                tune=max(effort.warmup, 1),
                chains=len(starts),
                cores=effort.cores,
                seed=effort.seed,
                target_accept=effort.acceptance,
                save_warmup=False,
                progress_bar=False,
                progress_callback=lambda chains: [update(n, chain.finished_draws) for n, chain in enumerate(chains)],
            )
        draws = {rv.name: trace.posterior[rv.name].values[:, kept] for rv in self._model.free_RVs}
        return draws, trace.sample_stats["diverging"].values[:, kept]

    def _generate(self, draws: dict[str, Array], n_chains: int, n_draws: int, seed: int) -> dict[str, Array]:
        rng, facts, total = np.random.default_rng(seed), facts_of(self.staged.model), n_chains * n_draws
        cells = sum(prod(facts.shape(name)) for name in self.staged.stage_of)
        size = max(1, MOST_CELLS_AT_ONCE // max(cells, 1))
        flat = {name: values.reshape(total, *values.shape[2:]) for name, values in draws.items()}
        batches = []
        for start in range(0, total, size):
            batch = {name: values[start : start + size] for name, values in flat.items()}
            count = {} if draws else {"n_draws": min(size, total - start)}
            batches.append(self._module["generate"](batch, self.program.data, rng, **count))
        joined = {node: np.concatenate([batch[node] for batch in batches]) for node in self.outputs}
        return {node: values.reshape(n_chains, n_draws, *values.shape[1:]) for node, values in joined.items()}

    def generate(self, points: Sequence[Point], n_draws: int, seed: int) -> dict[str, Array]:
        held = {name: np.stack([np.stack([point[name]] * n_draws) for point in points]) for name in self.parameters}
        with _quietly():
            return self._generate(self.own_names(held), len(points), n_draws, seed)

    def log_densities(self, points: Sequence[Point]) -> list[float]:
        with _quietly():
            logp = self._model.compile_logp(jacobian=False, mode=pytensor.compile.Mode("py", "stabilize"))
            names = [self._model.rvs_to_values[rv].name for rv in self._model.free_RVs]
            return [float(logp(dict(zip(names, self._unconstrain(point))))) for point in points]
