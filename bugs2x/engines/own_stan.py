"""Runs the user's own Stan program on the data of a BUGS model, and reads its variables as that model's nodes."""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Array, Model
from bugs2x.engines import stan_build, toolchain
from bugs2x.engines.draws import Draws
from bugs2x.engines.job import Job, Stopwatch
from bugs2x.engines.scratch import workspace
from bugs2x.engines.waiting import awaited, in_thread
from bugs2x.errors import BadInput, Source, did_you_mean
from bugs2x.targets.program import json_text

DRAWS, INDEPENDENT_DRAWS = 1000, 2500


def data_beside(program: Path) -> Path:
    return program.with_suffix(".data.json")


class OwnProgram:
    """A node `b.seed` is the program's `b_seed`. What is wrong with the text or its data is found on reading it."""

    def __init__(self, source: Source, model: Model, monitors: Iterable[str]) -> None:
        self.source, self._model = source, model
        self._declared = _declarations(source)
        blocks = ("parameters", "transformed parameters", "generated quantities")
        reported = {name for block in blocks for name in self._declared[block]}
        self._outputs = {node: own for node in monitors for own in _spellings(node) if own in reported}
        if not self._outputs:
            advice = "give its parameters and generated quantities the names of the nodes, with _ for a dot"
            raise BadInput(f"{source.name} has none of the monitored nodes", advice=advice)
        beside = data_beside(Path(source.name))
        self._data = beside.read_text("utf-8", "replace") if beside.is_file() else json_text(self._inputs(beside))

    def _inputs(self, beside: Path) -> dict[str, Array]:
        facts, inputs = facts_of(self._model), {}
        nodes = {own: name for name in reversed(self._model.variables) for own in _spellings(name)}
        for own, declared in self._declared["inputs"].items():
            values = facts.values(nodes[own]) if own in nodes else None
            if values is None or (values.size and np.isnan(values).all()):
                advice = did_you_mean(own, self._model.data or {}, f"use the model's names, or write {beside.name}")
                raise BadInput(f"{self.source.name} reads {own}, which the model's data do not give", advice=advice)
            is_whole = declared["type"] == "int" and (np.nan_to_num(values) % 1 == 0).all()
            inputs[own] = np.nan_to_num(values).astype(int) if is_whole else values
        return inputs

    def run(self, job: Job) -> Draws:
        building, samples = Stopwatch(), bool(self._declared["parameters"])
        model = stan_build.loaded(self.source.text, gradients=samples)
        build_seconds, watch = building.seconds, Stopwatch()
        n_draws, warmup = job.draws or (DRAWS if samples else INDEPENDENT_DRAWS), job.warmup if samples else 0
        with workspace() as folder:
            (data := Path(folder, "data.json")).write_text(self._data, "utf-8")
            run = in_thread(
                model.sample,
                str(data),
                chains=job.chains,
                parallel_chains=job.cores,
                seed=job.seed,
                iter_warmup=warmup,
                iter_sampling=n_draws * job.thin,
                thin=job.thin,
                adapt_engaged=warmup > 0,
                fixed_param=not samples,
                show_progress=False,
                sig_figs=12,
                output_dir=folder,
            )
            try:
                fit = awaited(run.result)
            except RuntimeError as error:
                raise BadInput(f"{self.source.name} stopped: {_cause(str(error), folder)}") from None
            values = {node: _by_chain(fit.stan_variable(own), job.chains) for node, own in self._outputs.items()}
            divergent = fit.method_variables()["divergent__"].T > 0 if samples else None
        return Draws(
            "stan", values, warmup, job.thin, job.seed, watch.seconds, watch.cpu_seconds, build_seconds, divergent
        )


def _by_chain(drawn: Any, chains: int) -> Array:
    return np.asarray(drawn, float).reshape(chains, len(drawn) // chains, *drawn.shape[1:])


def _spellings(node: str) -> tuple[str, ...]:
    """With a last underscore where the name is one of Stan's own words."""
    return f"{node.replace('.', '_')}_", node.replace(".", "_")


def _declarations(source: Source) -> Mapping[str, Mapping[str, Any]]:
    with workspace() as folder:
        Path(folder, "model.stan").write_text(source.text, "utf-8")
        command = [str(toolchain.stanc()), "--info", "model.stan"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise BadInput(f"stanc rejects {source.name}:\n{done.stderr.strip().replace('model.stan', source.name)}")
    declared: Mapping[str, Mapping[str, Any]] = json.loads(done.stdout)
    return declared


def _cause(report: str, folder: Path) -> str:
    printed = "\n".join([report, *(log.read_text(errors="replace") for log in sorted(folder.glob("*stdout.txt"))[:1])])
    found = re.findall(r"^\s*(?:Exception: |Error reading|Initialization between).*", printed, re.MULTILINE)
    return re.sub(r"in '[^']*', ", "", " ".join(found[0].split() if found else report.split())[:400])
