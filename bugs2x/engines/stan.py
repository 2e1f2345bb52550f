"""Runs a Stan program in CmdStan."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cmdstanpy
import numpy as np

from bugs2x.analysis.model import Array
from bugs2x.engines import stan_build, toolchain
from bugs2x.engines.console import console
from bugs2x.engines.initial import Point
from bugs2x.engines.sampler import Effort, Sampled, Sampler
from bugs2x.errors import Unsupported
from bugs2x.passes.staging import Staged
from bugs2x.targets.program import json_text
from bugs2x.targets.stan import to_stan

logging.getLogger("cmdstanpy").disabled = True


class Stan(Sampler):
    def __init__(self, staged: Staged) -> None:
        super().__init__(staged, to_stan(staged))
        executable = stan_build.build(self.program.code, gradients=bool(self.parameters))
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
                raise Unsupported(f"Stan stopped: {_cause(str(error))}", advice="try --engine pymc") from None

    def _run(self, points: Sequence[Point], **options: Any) -> Sampled:
        with self._files(points) as (folder, data, inits):
            fit = self._model.sample(
                data, chains=len(points), inits=inits if self.parameters else None, output_dir=folder, **options
            )
            values = {
                node: np.reshape(
                    drawn := fit.stan_variable(self.program.names[name]), (len(points), -1, *np.shape(drawn)[1:])
                )
                for node, name in self.outputs.items()
            }
            diverged = None if options["fixed_param"] else fit.method_variables()["divergent__"].T > 0
        return Sampled(values, diverged)

    def sample(self, starts: Sequence[Point], effort: Effort) -> Sampled:
        adaptation = (
            {"adapt_delta": effort.acceptance} if self.parameters and effort.warmup else {"adapt_engaged": False}
        )
        return self._run(
            starts,
            parallel_chains=effort.cores,
            seed=effort.seed,
            iter_warmup=effort.warmup if self.parameters else 0,
            iter_sampling=effort.draws * effort.thin,
            thin=effort.thin,
            fixed_param=not self.parameters,
            show_progress=console.is_terminal and bool(self.parameters),
            sig_figs=12,
            **adaptation,
        )

    def generate(self, points: Sequence[Point], n_draws: int, seed: int) -> dict[str, Array]:
        options = {"iter_warmup": 0, "adapt_engaged": False, "show_progress": False, "sig_figs": 17}
        return self._run(points, iter_sampling=n_draws, seed=seed, fixed_param=True, **options).values

    def log_densities(self, points: Sequence[Point]) -> list[float]:
        with self._files(points) as (_, data, files):
            return [
                float(self._model.log_prob(file, data, jacobian=False, sig_figs=17)["lp__"].iloc[0]) for file in files
            ]


def _cause(report: str) -> str:
    """CmdStan's own words, without the places in generated code."""
    exceptions = re.findall(r"Exception: (?!Exception)(.*?)(?: \(in '.*)?$", report, re.MULTILINE)
    return str(exceptions[-1]) if exceptions else " ".join(report.split())[:300]
