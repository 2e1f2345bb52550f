"""Runs a PyMC module, with nutpie's NUTS where that is all that it needs."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor
from pytensor.graph.replace import clone_replace

from bugs2x.analysis.model import Array
from bugs2x.engines.console import chain_progress, console
from bugs2x.engines.generation import Generator, module_of
from bugs2x.engines.initial import Point
from bugs2x.engines.sampler import Effort, Sampled, Sampler
from bugs2x.errors import Unsupported
from bugs2x.passes.staging import Staged
from bugs2x.targets.pymc import to_pymc

RETUNING, MOST_FOR_LOW_RANK = 400, 150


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
        self._module = module_of(self.program)
        self._generator = Generator(staged, self.program, self._module)
        self._compiled: Any = None
        self._steps: Any = None
        with _quietly():
            self._model = self._module["build"](self.program.data)

    def prepare(self, earlier: Sampler | None, *, slices: bool) -> None:
        data = self.program.data or {}
        tunable = {name: data[name] for name in (variable.name for variable in self._model.data_vars)}
        with _quietly():
            if slices or self._model.discrete_value_vars:
                self._steps = self._module["steps"](self._model) if slices else []
            elif (
                isinstance(earlier, PyMC)
                and earlier.program.code == self.program.code
                and all(
                    name in tunable or np.array_equal(values, data[name], equal_nan=True)
                    for name, values in (earlier.program.data or {}).items()
                )
            ):
                self._compiled = earlier._compiled.with_data(**tunable)
            elif self.parameters:
                self._compiled = nutpie.compile_pymc_model(
                    self._model, var_names=[rv.name for rv in self._model.free_RVs]
                )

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
        return lambda point: function(*(np.asarray(self.own_names(point)[rv.name], rv.dtype) for rv in free))

    def sample(self, starts: Sequence[Point], effort: Effort) -> Sampled:
        if not self.parameters:
            return Sampled({}, self.generate(starts, effort.draws, effort.seed))
        # Neither sampler can be handed what an earlier run has learnt, so a later one tunes again.
        with _quietly():
            return (self._by_steps if self._compiled is None else self._nuts)(starts, effort, effort.warmup or RETUNING)

    def _sampled(self, traces: Sequence[Any], thin: int) -> Sampled | None:
        """As many draws as all the traces have."""
        length = min(trace["posterior"].sizes.get("draw", 0) if "posterior" in trace else 0 for trace in traces)
        if length < thin:
            return None

        def kept(group: str, name: str) -> Array:
            return np.concatenate([trace[group][name].values[:, thin - 1 : length : thin] for trace in traces])

        diverging = kept("sample_stats", "diverging") if "diverging" in traces[0]["sample_stats"] else None
        draws = {name: kept("posterior", self.program.names[name]) for name in self.parameters}
        return Sampled(draws, None, None if diverging is None or diverging.ndim > 2 else diverging)

    def _nuts(self, starts: Sequence[Point], effort: Effort, tune: int) -> Sampled:
        flat = [np.concatenate([np.ravel(values) for values in self._unconstrain(start)]) for start in starts]
        running, traces = list[Any](), list[Any]()

        def so_far() -> Sampled | None:
            return self._sampled([*traces, *(chain.inspect() for chain in running)], effort.thin)

        # One call for each chain, as nutpie does not say which chain a start is for.
        def launch(n: int) -> Any:
            return nutpie.sample(
                replace(self._compiled, initial_point_func=lambda _: flat[n].copy()),
                draws=effort.draws * effort.thin,
                tune=tune,
                chains=1,
                seed=effort.seed + n,
                target_accept=effort.acceptance,
                adaptation="low_rank" if 1 < flat[n].size <= MOST_FOR_LOW_RANK else "diag",
                save_warmup=False,
                progress_bar=False,
                progress_callback=lambda chains: update(n, chains[0].finished_draws),
                blocking=False,
            )

        with chain_progress("PyMC", len(starts), tune + effort.draws * effort.thin) as update:
            try:
                for done in range(len(starts)):
                    running.extend(map(launch, range(done + len(running), min(done + effort.cores, len(starts)))))
                    traces.append(effort.awaited(running[0].wait, so_far))
                    del running[0]
            finally:
                for chain in running:
                    with suppress(RuntimeError, ValueError):  # the one that has failed
                        chain.cancel()
        sampled = so_far()
        assert sampled
        return sampled

    def _by_steps(self, starts: Sequence[Point], effort: Effort, tune: int) -> Sampled:
        kinds = {rv.name: rv.dtype for rv in self._model.free_RVs}
        taken = [0] * len(starts)

        def check(draw: Any = None, **_: Any) -> None:
            """PyMC catches an interrupt, and goes on to the next chain."""
            if any(count < tune + effort.draws * effort.thin for count in taken[: draw.chain if draw else None]):
                raise KeyboardInterrupt
            if draw:
                taken[draw.chain] += 1

        trace = pm.sample(
            effort.draws * effort.thin,
            tune=tune,
            chains=len(starts),
            cores=1,  # more would start processes, which run the user's script again on macOS and Windows
            step=self._steps or None,
            initvals=[
                {name: np.asarray(v, kinds[name]) for name, v in self.own_names(start).items()} for start in starts
            ],
            random_seed=effort.seed,
            progressbar=console.is_terminal,
            compute_convergence_checks=False,
            callback=check,
            model=self._model,
        )
        check()
        sampled = self._sampled([trace], effort.thin)
        assert sampled
        return sampled

    def generate(self, points: Sequence[Point], n_draws: int, seed: int) -> dict[str, Array]:
        held = {name: np.stack([np.stack([point[name]] * n_draws) for point in points]) for name in self.parameters}
        with _quietly():
            return self._generator(held, len(points), n_draws, seed)

    def log_densities(self, points: Sequence[Point]) -> list[float]:
        with _quietly():
            terms = self._model.compile_logp(jacobian=False, sum=False, mode=pytensor.compile.Mode("py", "stabilize"))
            names = [self._model.rvs_to_values[rv].name for rv in self._model.free_RVs]
            return [float(sum(map(np.sum, terms(dict(zip(names, self._unconstrain(point))))))) for point in points]
