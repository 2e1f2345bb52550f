"""From draws of the parameters to the other nodes, in NumPy and for all the draws at once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Array
from bugs2x.passes.staging import Stage, Staged
from bugs2x.targets.program import Program
from bugs2x.targets.pymc import to_numpy

MOST_CELLS_AT_ONCE = 3_000_000
"""The draws go in batches, so that the arrays stay small."""


def module_of(program: Program) -> dict[str, Any]:
    module: dict[str, Any] = {"__name__": "model"}
    exec(compile(program.code, "<generated module>", "exec"), module)
    return module


class Generator:
    def __init__(self, staged: Staged, program: Program, module: Mapping[str, Any]) -> None:
        self.program, self._generate, facts = program, module["generate"], facts_of(staged.model)
        sizes = [prod(facts.shape(name)) for name in staged.stage_of]
        drawn = sum(size for size, stage in zip(sizes, staged.stage_of.values()) if stage > Stage.FIXED)
        self._batch = max(1, MOST_CELLS_AT_ONCE // max(drawn, *sizes, 1))

    @classmethod
    def of(cls, staged: Staged, outputs: Mapping[str, str]) -> Generator:
        program = to_numpy(replace(staged, model=replace(staged.model, outputs=dict(outputs))))
        return cls(staged, program, module_of(program))

    def __call__(self, parameters: Mapping[str, Array], n_chains: int, n_draws: int, seed: int) -> dict[str, Array]:
        """Arrays are (chain, draw, ...)."""
        rng, total, batches = np.random.default_rng(seed), n_chains * n_draws, []
        flat = {self.program.names[name]: v.reshape(total, *v.shape[2:]) for name, v in parameters.items()}
        for start in range(0, total, self._batch):
            batch = {name: values[start : start + self._batch] for name, values in flat.items()}
            count = {} if parameters else {"n_draws": min(self._batch, total - start)}
            batches.append(self._generate(batch, self.program.data, rng, **count))
        joined = {node: np.concatenate([batch[node] for batch in batches]) for node in batches[0]}
        return {node: values.reshape(n_chains, n_draws, *values.shape[1:]) for node, values in joined.items()}
