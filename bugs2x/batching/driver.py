"""A batch from start to end: skip what is done, run the rest, write the tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from bugs2x.batching.data_sets import DataSet
from bugs2x.batching.fit import Fit, Outcome, Task
from bugs2x.batching.fits import Fits
from bugs2x.batching.folder import Folder
from bugs2x.batching.plan import Plan
from bugs2x.engines.console import console, note
from bugs2x.errors import BadInput

LINES_OF_PROGRESS = 10
"""Where there is no terminal for a bar."""


def run_batch(
    plan: Plan, data_sets: Sequence[DataSet], folder: Folder, seed: int, scheduler: Any, workers: int | None
) -> Fits:
    ended: dict[str, Fit] = {}

    def tasks(chosen: Sequence[DataSet]) -> Iterator[Task]:
        """Those that are not done. Each is read only when it is wanted."""
        for data_set in chosen:
            try:
                task = plan.task(data_set, seed)
            except BadInput as error:
                folder.set_aside(data_set.name)
                ended[data_set.name] = Fit(data_set.name).failed(error)
                continue
            if fit := folder.done(task.fit):
                ended[fit.name] = fit
            else:
                yield task

    def keep(outcome: Outcome) -> None:
        if not outcome.fit.error:
            folder.keep(outcome)
        ended[outcome.fit.name] = outcome.fit
        failed = sum(bool(fit.error) for fit in ended.values())
        progress.update(bar, completed=len(ended), description=f"Fits, {failed} failed" if failed else "Fits")
        if not console.is_terminal and len(ended) % -(-len(data_sets) // LINES_OF_PROGRESS) == 0:
            note(f"{len(ended)} of {len(data_sets)} fits have ended" + f", {failed} in failure" * bool(failed))

    folder.start(plan.settings(seed))
    wanted = {task.fit.name for task in tasks(data_sets)}
    skipped = sum(not fit.error for fit in ended.values())
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    bar = progress.add_task("Fits", total=len(data_sets), completed=len(ended))
    try:
        if wanted:
            from bugs2x.batching.cluster import run_tasks

            with progress:
                left = [data_set for data_set in data_sets if data_set.name in wanted]
                run_tasks(tasks(left), len(left), keep, scheduler, workers)
    finally:  # an interrupted batch has tables too, of the fits that have ended
        fits = Fits(folder, [ended[each.name] for each in data_sets if each.name in ended], skipped)
        fits.write_tables()
    return fits
