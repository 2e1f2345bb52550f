"""Runs a Stan program in CmdStan."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cmdstanpy
import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Array
from bugs2x.engines import stan_build, toolchain
from bugs2x.engines.console import console
from bugs2x.engines.initial import Point
from bugs2x.engines.metric import inverse_metric
from bugs2x.engines.sampler import Effort, Learnt, Sampled, Sampler
from bugs2x.errors import Unsupported
from bugs2x.passes.staging import Staged
from bugs2x.targets.program import json_text
from bugs2x.targets.stan import to_stan

logging.getLogger("cmdstanpy").disabled = True


PILOT_DEPTH = 5
"""Before there is a metric, longer trajectories cost more than they teach."""


class Stan(Sampler):
    keeps_metric = True

    def __init__(self, staged: Staged, *, samples: bool) -> None:
        super().__init__(staged, to_stan(staged))
        executable = stan_build.build(self.program.code, gradients=samples and bool(self.parameters))
        cmdstanpy.set_cmdstan_path(str(toolchain.cmdstan()))
        self._model = cmdstanpy.CmdStanModel(exe_file=executable)

    @contextmanager
    def _files(self, points: Sequence[Point]) -> Iterator[tuple[str, str, list[str]]]:
        """A folder, the data file in it, and a file for each point."""
        with TemporaryDirectory(prefix="bugs2x-") as folder:
            paths = [Path(folder, f"{n}.json") for n in range(len(points) + 1)]
            for path, values in zip(paths, [self.program.data or {}, *map(self.own_names, points)]):
                path.write_text(json_text(values))
            try:
                yield folder, str(paths[0]), [str(path) for path in paths[1:]]
            except RuntimeError as error:
                said = "".join(file.read_text(errors="replace") for file in sorted(Path(folder).glob("*stdout*.txt")))
                raise Unsupported(f"Stan stopped: {_cause(said or str(error))}", advice="try --engine pymc") from None

    def _run(self, points: Sequence[Point], **options: Any) -> Sampled:
        facts, fit_names = facts_of(self.staged.model), self.program.names
        with self._files(points) as (folder, data, inits):
            fit = self._model.sample(
                data, chains=len(points), inits=inits if self.parameters else None, output_dir=folder, **options
            )

            def drawn(name: str) -> Array:
                values = fit.stan_variable(fit_names[name]) if prod(facts.shape(name)) else np.zeros(0)
                return np.reshape(values, (len(points), fit.draws().shape[0], *facts.shape(name)))

            parameters = {name: drawn(name) for name in self.parameters}
            outputs = {node: drawn(name) for node, name in self.staged.random_outputs.items()} or None
            if options["fixed_param"]:
                return Sampled(parameters, outputs or {})
            method = fit.method_variables()
            learnt = {"step_size": method["stepsize__"][-1]}
            if options.get("save_diagnostics"):
                learnt |= self._metric_from(fit.diagnostic_files or ())
            elif fit.inv_metric is not None and options["adapt_engaged"] and "inv_metric" not in options:
                learnt["inv_metric"] = np.median(fit.inv_metric, axis=0)
                learnt["step_size"] = np.full(len(points), learnt["step_size"].min())
        return Sampled(parameters, outputs, method["divergent__"].T > 0, learnt)

    def _metric_from(self, files: Sequence[str]) -> Learnt:
        """The files have the sampler's 7 columns, and then the positions, the momenta and the gradients."""
        rows = np.stack([np.loadtxt(file, delimiter=",", comments=("#", "lp__"), ndmin=2)[:, 7:] for file in files])
        positions, _, gradients = np.split(rows, 3, axis=2)
        metric = inverse_metric(positions, gradients, self.staged.work)
        return {} if metric is None else {"inv_metric": metric}

    def sample(self, starts: Sequence[Point], effort: Effort) -> Sampled:
        warmup, metric = effort.warmup if self.parameters else 0, effort.learnt.get("inv_metric")
        options: dict[str, Any] = {"adapt_engaged": warmup > 0} | ({"adapt_delta": effort.acceptance} if warmup else {})
        if metric is not None:
            options |= {"metric": ("diag_e", "dense_e")[metric.ndim - 1], "inv_metric": metric}
            options |= {"step_size": effort.learnt["step_size"].tolist()}
        if warmup and (effort.is_pilot or metric is not None):
            # With no window, Stan adapts the step size alone.
            options |= {"adapt_init_phase": 0, "adapt_metric_window": 0, "adapt_step_size": 0}
        if effort.is_pilot:
            options["max_treedepth"] = PILOT_DEPTH if metric is None else effort.draws.bit_length() + 1
        sampled = self._run(
            starts,
            parallel_chains=effort.cores,
            seed=effort.seed,
            iter_warmup=warmup,
            iter_sampling=effort.draws * effort.thin,
            thin=effort.thin,
            fixed_param=not self.parameters,
            save_diagnostics=effort.is_pilot,
            show_progress=console.is_terminal and bool(self.parameters) and not effort.is_pilot,
            sig_figs=12,
            **options,
        )
        return replace(sampled, learnt=effort.learnt | sampled.learnt)

    def generate(self, points: Sequence[Point], n_draws: int, seed: int) -> dict[str, Array]:
        options = {"iter_warmup": 0, "adapt_engaged": False, "show_progress": False, "sig_figs": 17}
        return self._run(points, iter_sampling=n_draws, seed=seed, fixed_param=True, **options).outputs or {}

    def log_densities(self, points: Sequence[Point]) -> list[float]:
        with self._files(points) as (_, data, files):
            rows = [self._model.log_prob(file, data, jacobian=False, sig_figs=17).to_numpy()[0] for file in files]
        # The gradient follows the density, which is of no use without it.
        return [float(row[0]) if np.isfinite(row).all() else np.nan for row in rows]


def _cause(report: str) -> str:
    """CmdStan's own words, without the places in generated code."""
    exceptions = re.findall(r"Exception: (?!Exception)(.*?)(?: \(in '.*)?$", report, re.MULTILINE)
    return str(exceptions[-1]) if exceptions else " ".join(report.split())[-300:]
