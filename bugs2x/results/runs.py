"""From a job, or from an earlier run, to the result and its files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bugs2x.analysis.monitors import with_unshown
from bugs2x.engines.choice import run_on
from bugs2x.engines.console import note
from bugs2x.engines.job import Job
from bugs2x.inputs import Names, PathLike
from bugs2x.results.origin import Origin
from bugs2x.results.questions import Questions
from bugs2x.results.requests import Request
from bugs2x.results.result import Result
from bugs2x.results.unfinished import ENDING, Plan, Saver, partial_file


def load_earlier(named: Path) -> tuple[Path, Result]:
    """An unfinished run that was to be written to the file goes before the run that is in it."""
    file = partial_file(named) if os.path.isfile(partial_file(named)) else named
    return file, Result.load(file)


@dataclass(frozen=True)
class Runner:
    request: Request
    save_every: float
    most_draws: int

    def start(self, engine: str, job: Job, origin: Origin) -> Result:
        questions = self.request.questions
        job = replace(job, monitors=with_unshown(job.model, job.monitors, questions.needs(origin.model)))
        return self._run(engine, job, origin, Plan(job.draws, job.draws, job.max_time, questions))

    def go_on(
        self,
        earlier: Result,
        file: Path,
        read: Sequence[PathLike],
        monitor: Names,
        draws: int | None,
        max_time: float | None,
    ) -> Result:
        """An unfinished run is completed as it was planned, unless another number of `draws` is asked for."""
        request, plan, (chains, done) = self.request, earlier.plan, earlier.shape
        if plan and not request.output and file.suffix == ENDING:
            request.output = file.with_suffix("")
        request.check_files(chains, read, draws_file=file)
        request.questions = _together(plan.questions if plan else earlier.questions, request.questions)
        earlier = earlier.select(monitor) if monitor else earlier
        earlier.ask(request.questions)  # so that one without an answer costs no run
        if plan:
            note(f"Going on with the unfinished run in {file}, which has {done} draws in each chain.")
        elif not request.output:
            note(f"{file} stays as it is; -o {file} keeps the longer run.")
        if not plan or draws not in (None, plan.draws):
            plan = Plan(draws, None if draws is None else done + draws)
        plan = replace(plan, seconds_left=plan.seconds_left if max_time is None else max_time)
        job, origin = earlier.continuation(None if plan.total is None else plan.total - done, plan.seconds_left)
        return self._run(earlier.draws.engine, job, origin, replace(plan, questions=request.questions), file)

    def _run(self, engine: str, job: Job, origin: Origin, plan: Plan, continued: Path | None = None) -> Result:
        with Saver(job, origin, plan, self.request.output, continued) as saver:
            job = saver.watching(replace(job, most_draws=self.most_draws), self.save_every)
            attempt = run_on(engine, job, origin.source)
            return self.request.fulfil(Result(attempt.draws, attempt.diagnostics, origin), when_saved=saver.discard)


def _together(one: Questions, other: Questions) -> Questions:
    return Questions(
        list(dict.fromkeys([*one.queries, *other.queries])),
        list(dict.fromkeys([*one.predictions, *other.predictions])),
        one.criteria or other.criteria,
    )
