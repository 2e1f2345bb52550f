"""Runs a Stan program in CmdStan."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Array
from bugs2x.engines import stan_build, stan_output
from bugs2x.engines.console import console
from bugs2x.engines.initial import Point
from bugs2x.engines.metric import inverse_metric
from bugs2x.engines.sampler import Effort, Sampled, Sampler
from bugs2x.engines.scratch import workspace
from bugs2x.engines.waiting import in_thread
from bugs2x.errors import Unsupported
from bugs2x.passes.staging import Staged
from bugs2x.targets.program import json_text
from bugs2x.targets.stan import to_stan

PILOT_DEPTH = 5
"""Before there is a metric, longer trajectories cost more than they teach."""


class Stan(Sampler):
    keeps_metric = True

    def __init__(self, staged: Staged, *, samples: bool) -> None:
        super().__init__(staged, to_stan(staged))
        self._model = stan_build.loaded(self.program.code, gradients=samples and bool(self.parameters))

    @contextmanager
    def _files(self, points: Sequence[Point]) -> Iterator[tuple[Path, str, list[str]]]:
        """A folder, the data file in it, and a file for each point."""
        with workspace() as folder:
            paths = [Path(folder, f"{n}.json") for n in range(len(points) + 1)]
            for path, values in zip(paths, [self.program.data or {}, *map(self.own_names, points)]):
                path.write_text(json_text(values))
            try:
                yield folder, str(paths[0]), [str(path) for path in paths[1:]]
            except RuntimeError as error:
                said = "".join(file.read_text(errors="replace") for file in sorted(folder.glob("*stdout*.txt")))
                raise Unsupported(f"Stan stopped: {_cause(said or str(error))}", advice="try --engine pymc") from None

    def _run(self, points: Sequence[Point], effort: Effort, **options: Any) -> Sampled:
        with self._files(points) as (folder, data, inits):
            run = in_thread(
                self._model.sample,
                data,
                chains=len(points),
                parallel_chains=effort.cores,
                inits=inits if self.parameters else None,
                seed=effort.seed,
                iter_warmup=effort.warmup,
                adapt_engaged=effort.warmup > 0,
                iter_sampling=effort.draws * effort.thin,
                thin=effort.thin,
                save_diagnostics=effort.is_pilot,
                output_dir=folder,
                **options,
            )
            written = partial(self._written, folder, len(points), effort)
            effort.awaited(run.result, written if self.parameters else lambda: None)
            sampled = written()
        assert sampled
        return sampled

    def _written(self, folder: Path, n_chains: int, effort: Effort) -> Sampled | None:
        if not (columns := stan_output.variables(folder, n_chains)):
            return None

        def drawn(name: str) -> Array:
            shape = (*columns["lp__"].shape, *facts_of(self.staged.model).shape(name))
            return columns[self.program.names[name]].reshape(shape) if prod(shape) else np.zeros(shape)

        parameters = {name: drawn(name) for name in self.parameters}
        outputs = {node: drawn(name) for node, name in self.staged.random_outputs.items()}
        if "divergent__" not in columns:
            return Sampled(parameters, outputs)
        learnt = effort.learnt | {"step_size": columns["stepsize__"][:, -1]}
        if effort.is_pilot:
            metric = inverse_metric(*stan_output.positions_and_gradients(folder), self.staged.work)
            learnt |= {} if metric is None else {"inv_metric": metric}
        elif effort.warmup and "inv_metric" not in learnt:
            learnt["inv_metric"] = np.median(stan_output.adapted_metrics(folder), axis=0)
            learnt["step_size"] = np.full(n_chains, learnt["step_size"].min())
        return Sampled(parameters, outputs or None, columns["divergent__"] > 0, learnt)

    def sample(self, starts: Sequence[Point], effort: Effort) -> Sampled:
        warmup, metric = effort.warmup if self.parameters else 0, effort.learnt.get("inv_metric")
        options: dict[str, Any] = {"adapt_delta": effort.acceptance} if warmup else {}
        if metric is not None:
            options |= {"metric": ("diag_e", "dense_e")[metric.ndim - 1], "inv_metric": metric}
            options |= {"step_size": effort.learnt["step_size"].tolist()}
        if warmup and (effort.is_pilot or metric is not None):
            # With no window, Stan adapts the step size alone.
            options |= {"adapt_init_phase": 0, "adapt_metric_window": 0, "adapt_step_size": 0}
        if effort.is_pilot:
            options["max_treedepth"] = PILOT_DEPTH if metric is None else effort.draws.bit_length() + 1
        options["show_progress"] = console.is_terminal and bool(self.parameters) and not effort.is_pilot
        return self._run(
            starts, replace(effort, warmup=warmup), fixed_param=not self.parameters, sig_figs=12, **options
        )

    def generate(self, points: Sequence[Point], n_draws: int, seed: int) -> dict[str, Array]:
        effort = Effort(n_draws, warmup=0, thin=1, seed=seed, cores=len(points))
        return self._run(points, effort, fixed_param=True, show_progress=False, sig_figs=17).outputs or {}

    def log_densities(self, points: Sequence[Point]) -> list[float]:
        with self._files(points) as (_, data, files):
            rows = [self._model.log_prob(file, data, jacobian=False, sig_figs=17).to_numpy()[0] for file in files]
        # The gradient follows the density, which is of no use without it.
        return [float(row[0]) if np.isfinite(row).all() else np.nan for row in rows]


def _cause(report: str) -> str:
    """CmdStan's own words, without the places in generated code."""
    exceptions = re.findall(r"Exception: (?!Exception)(.*?)(?: \(in '.*)?$", report, re.MULTILINE)
    return str(exceptions[-1]) if exceptions else " ".join(report.split())[-300:]
