"""Puts many generated models through the comparisons, and counts. See docs/testing.md."""

import os
import subprocess
import traceback
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from itertools import batched
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import get_args

import typer
from generated import comparisons
from generated.cases import joined
from generated.comparisons import Subject
from generated.writing import written

from bugs2x.engines import toolchain
from bugs2x.engines.verification import unknown_nodes
from bugs2x.errors import Bugs2xError, Unsupported
from bugs2x.passes import Style, passes_for
from bugs2x.targets.stan import to_stan

STYLES, TARGETS = get_args(Style), ("stan", "pymc")
REFUSALS = ("cannot be summed out", "OpenBUGS cannot express", "no values were found at which")
"""What bugs2x may say of a valid model."""


def cpu_seconds():
    return sum(os.times()[:4])


class Tally:
    def __init__(self):
        self.outcomes, self.seconds, self.changes = Counter(), Counter(), Counter()

    @contextmanager
    def of(self, comparison, numbers, case):
        outcome, start = "agree", cpu_seconds()
        try:
            yield
        except Exception as error:
            is_refusal = isinstance(error, Bugs2xError) and any(words in str(error) for words in REFUSALS)
            is_refusal |= isinstance(error, comparisons.Incomparable)
            outcome = "refused" if is_refusal else "FAIL"
            if not is_refusal:
                print(f"FAIL {numbers} {comparison}\n{case}\n{traceback.format_exc(limit=-3)}", flush=True)
        self.outcomes[comparison, outcome] += len(numbers)
        self.seconds[comparison] += cpu_seconds() - start

    def __str__(self):
        lines = [f"{'':32}{'agree':>8}{'refused':>8}{'FAIL':>8}{'CPU s':>8}"]
        for name, seconds in sorted(self.seconds.items()):
            counts = "".join(f"{self.outcomes[name, outcome]:8}" for outcome in ("agree", "refused", "FAIL"))
            lines.append(f"{name:32}{counts}{seconds:8.0f}")
        changes = ", ".join(f"{name} {n}" for name, n in self.changes.items())
        return "\n".join([*lines, f"Models that each pass changed in the fast style: {changes}"])


def passes_that_change(model, outputs):
    model, names = replace(model, outputs={name: name for name in outputs}, tuning={}), set()
    for rewrite in passes_for("stan", "fast", tuned=True, verifiable=False):
        before, model = [vars(s) for s in model.statements], rewrite(model)
        if before != [vars(s) for s in model.statements]:
            names.add(getattr(rewrite, "func", rewrite).__name__)
    return names


def stanc_accepts(staged):
    with TemporaryDirectory() as folder:
        Path(folder, "model.stan").write_text(to_stan(staged).code)
        run = subprocess.run([toolchain.stanc(), "model.stan"], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def without_builds(case, number, tally):
    """The number chooses a style and a target, which are tried on the model's shuffled and renamed twin."""
    random = Random(number)
    twin = case.shuffled(random).renamed(random)
    with tally.of("in all", [number], twin):
        subject, variant = Subject(case), Subject(twin)
        with tally.of("oracle and JAGS", [number], case):
            comparisons.the_oracle_has_the_density_of_jags(subject)
        with tally.of("shuffled and renamed", [number], twin):
            comparisons.a_variant_is_the_same_model(subject, variant)
        with tally.of("round trip", [number], case):
            comparisons.a_round_trip_keeps_the_density(subject)
        style, target = ("fast", "literal", "fast", "idiomatic")[number % 4], TARGETS[number % 3 == 0]
        with tally.of(f"{style} in NumPy", [number], twin):
            staged = comparisons.rewritten(variant, target, style)
            comparisons.a_program_has_the_density(variant, staged, "numpy")
            comparisons.the_truth_is_in_the_support(variant, staged)
            if target == "stan":
                with tally.of("stanc", [number], twin):
                    stanc_accepts(staged)
            if style == "fast":
                tally.changes.update(passes_that_change(variant.model, unknown_nodes(variant.model)))


def fits_stan(case):
    """One model that Stan refuses would spoil the build of the others."""
    try:
        comparisons.rewritten(Subject(case), "stan", "literal")
    except Unsupported:
        return False
    return True


def on_engine(engine, numbers, tally):
    random, style = Random(numbers[0]), STYLES[numbers[0] // len(numbers) % len(STYLES)]
    if len(numbers) == 1:
        case = written(random)
    else:
        cases = {
            number: written(Random(number), ("jags", "jags", "openbugs")[numbers[0] % 7 % 3]) for number in numbers
        }
        numbers = [number for number, case in cases.items() if fits_stan(case)]
        case = joined([cases[number] for number in numbers])
    case = case.renamed(random)
    with tally.of(f"{style} in {engine}", numbers, case):
        subject = Subject(case)
        comparisons.a_program_has_the_density(subject, comparisons.rewritten(subject, engine, style), engine)


def main(ranges: list[str], engine: str = "", together: int = 1):
    """RANGES are the numbers of the models, like 7 or 0-99. With an engine, some may be built together."""
    tally, ends = Tally(), ([int(end) for end in text.split("-")] for text in ranges)
    for numbers in batched((number for pair in ends for number in range(pair[0], pair[-1] + 1)), together):
        if engine:
            on_engine(engine, list(numbers), tally)
        else:
            without_builds(written(Random(numbers[0])), numbers[0], tally)
    print(tally)
    raise typer.Exit(any(outcome == "FAIL" for _, outcome in tally.outcomes))


if __name__ == "__main__":
    typer.run(main)
