"""Notes and progress bars, on stderr."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

console = Console(stderr=True)


def note(text: str) -> None:
    console.out(text, highlight=False)


@contextmanager
def chain_progress(label: str, chains: int, total: int) -> Iterator[Callable[[int, int], None]]:
    """Yield `update(chain, completed)`, with chains counted from 0. Any thread may call it."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        tasks = [progress.add_task(f"{label}, chain {chain + 1}", total=total) for chain in range(chains)]
        yield lambda chain, completed: progress.update(tasks[chain], completed=completed)
