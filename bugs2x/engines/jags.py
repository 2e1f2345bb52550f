"""Runs a job in JAGS."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bugs2x.analysis.calls import distribution_named
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Array, Draw, Model, Relation, Role
from bugs2x.engines import toolchain
from bugs2x.engines.console import note
from bugs2x.engines.diagnostics import listed
from bugs2x.engines.draws import Draws
from bugs2x.engines.initial import Starts
from bugs2x.engines.jags_script import DIGITS, JagsFailed, Output, run_jags
from bugs2x.engines.job import Job, Stopwatch, collect
from bugs2x.engines.running import Attempt, Deadline, joined, lengthened
from bugs2x.errors import Bugs2xError, Source, Unsupported
from bugs2x.passes import prepare
from bugs2x.passes.staging import Stage
from bugs2x.targets.bugs.translation import Translation, translation

FIRST_DRAWS = 2500
"""More than for NUTS, as each is cheap and says less."""
RETUNING = 400
LARGE = 1000
FUNCTION_MODULES = {"mexp": "msm"}
ADVICE = {
    "inconsistent with parents|Invalid parent values": "use --inits for values at which the data are possible",
    "Slicer stuck": "the density is infinite at an end of this node's range; bound it away from there with T(,)",
    "Unable to find appropriate sampler": "JAGS has no way to update this node; try --engine stan",
}


def run_jags_job(job: Job, source: Source, *, modules: Sequence[str] = (), most_seconds: float = math.inf) -> Attempt:
    """`modules` are loaded beside those that the model's names call for. After `most_seconds` JAGS is given up."""
    building, deadline = Stopwatch(), Deadline(job)
    translated = translation(job.model, "jags", source)
    loaded = list(dict.fromkeys([*_modules_for(translated.code), *modules]))
    unknown, names = unknown_monitors(job), {"deviance": "deviance"} | translated.names
    loaded += ["dic"] * ("deviance" in set(unknown) - translated.names.keys())
    starts = [] if job.earlier else starts_for(job)
    build_seconds = building.seconds

    def run_from(inits: Sequence[Mapping[str, Array] | str], warmup: int, earlier: Draws | None, n_draws: int) -> Draws:
        watch = Stopwatch()

        def draws_in(output: Output) -> Draws:
            values = {name: completed(output.values[names[name]], facts_of(job.model).values(name)) for name in unknown}
            draws = collect(job, "jags", values, output.length, watch, warmup=job.warmup, build_seconds=build_seconds)
            return replace(draws, state=json.dumps(output.ends), doubts=_rounding_doubts(job.model, values))

        save = job.save
        return draws_in(
            run_jags(
                translated.code,
                translated.data or {},
                inits,
                [names[name] for name in unknown],
                modules=loaded,
                warmup=warmup,
                draws=n_draws,
                thin=job.thin,
                seed=job.seed + (earlier.shape[1] if earlier else 0),
                cores=job.cores,
                report=(lambda output: save(joined(earlier, draws_in(output)))) if save else None,
                report_every=job.save_every,
                most_seconds=most_seconds,
            )
        )

    def run(earlier: Draws | None, n_draws: int) -> Draws:
        """Chains go on from where they ended, after the few iterations in which JAGS tunes its samplers again."""
        if earlier and earlier.state:
            with suppress(JagsFailed):  # the ends are rounded, which can put them on a bound or past it
                return run_from(json.loads(earlier.state), min(job.warmup, RETUNING), earlier, n_draws)
            note("JAGS cannot go on from the chains' ends, so they warm up afresh.")
        inits = [translated.initial_values(start, "jags") for start in starts or starts_for(job)]
        try:
            return run_from(inits, job.warmup, earlier, n_draws)
        except JagsFailed as failure:
            toolchain.check_whole("jags")
            raise _in_users_terms(failure, translated) from None

    draws = run(job.earlier, job.draws or FIRST_DRAWS)
    deadline.after_first_draws()
    first = Attempt.of(joined(job.earlier, draws))
    return first if job.draws else lengthened(first, run, deadline, draws.seconds / FIRST_DRAWS)


def unknown_monitors(job: Job) -> list[str]:
    """Those that the data do not fix."""
    facts = facts_of(job.model)
    return [name for name in job.monitors if np.isnan(facts.values(name))[facts.defined(name)].any()]


def _rounding_doubts(model: Model, values: Mapping[str, Array]) -> list[str]:
    """About large numbers that vary only past the digits that JAGS writes, like a year to within a day."""
    rounded = []
    for name, drawn in values.items():
        with np.errstate(all="ignore"):
            size, spread = np.abs(drawn.mean(axis=(0, 1))), drawn.std(axis=(0, 1))
            last_digit = 10 ** (np.floor(np.log10(size)) + 1 - DIGITS)
        least = 10**DIGITS if model.variables[name].integer else LARGE
        if ((size >= least) & (spread < last_digit) & np.isnan(facts_of(model).values(name))).any():
            rounded.append(name)
    doubt = (
        f"JAGS writes {DIGITS} digits, too few for the spread of {listed(rounded)}; subtract a constant, or use Stan."
    )
    return [doubt] if rounded else []


def starts_for(job: Job) -> list[Mapping[str, Array]]:
    """For each chain a state of positive density, with the nodes that a sampler sums out drawn back."""
    nodes = list(dict.fromkeys(draw.name for draw in job.model.of_kind(Draw) if draw.role is not Role.OBSERVED))
    try:
        staged = prepare(job.model, "pymc", "literal", nodes, tuning={})
        starts = Starts(staged, np.random.default_rng(job.seed))
        states = [starts.find(job.hints_for(chain)) for chain in range(job.chains)]
    except Bugs2xError:  # JAGS takes more models than a density for Stan can be made of
        return [job.hints_for(chain) for chain in range(job.chains)]
    for state in states:
        state.run(staged.steps[Stage.GENERATED])
        while staged.model.accepted and not state.values(staged.model.accepted):
            state.run(staged.steps[Stage.GENERATED])
    return [{node: state.values(name) for node, name in staged.model.outputs.items()} for state in states]


def _modules_for(code: str) -> Iterator[str]:
    for name in re.findall(r"([\w.]+)\s*\(", re.sub(r"#.*|(?s:/\*.*?\*/)", "", code)):
        entry = distribution_named(name) or distribution_named("d" + re.sub(r"^(logdensity\.|p|q)", "", name))
        if module := (entry.module if entry else FUNCTION_MODULES.get(name)):
            yield module


def completed(drawn: Array, fixed: Array) -> Array:
    """In the variable's own shape: JAGS leaves out the last elements if nothing defines them."""
    full = np.full((*drawn.shape[:2], *fixed.shape), np.nan)
    drawn = drawn.reshape(*drawn.shape, *[1] * (full.ndim - drawn.ndim))
    full[tuple(map(slice, drawn.shape))] = drawn
    return np.where(np.isnan(fixed), full, fixed)


def _in_users_terms(failure: JagsFailed, translated: Translation) -> Unsupported:
    span = translated.places.get(failure.line or 0)
    if failure.node and not span:
        name = failure.node.partition("[")[0]
        about = [r for r in translated.rewritten.of_kind(Relation) if translated.names.get(r.name) == name]
        span = next((r.span for r in sorted(about, key=lambda relation: not isinstance(relation, Draw))), None)
    # The line is that of the text which JAGS read.
    message = re.sub(r" on line \d+", "", failure.message) if span else failure.message
    advice = next((advice for words, advice in ADVICE.items() if re.search(words, message)), "")
    return Unsupported(message, span, advice)
