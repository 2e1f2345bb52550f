"""Notes, progress bars and the state of a long run, on stderr."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from rich.console import Console

from bugs2x.engines.diagnostics import Diagnostics
from bugs2x.engines.draws import Draws
from bugs2x.engines.sparklines import can_show, trace_lines

SLOWEST_SHOWN = 3
TRACE_WIDTH = 44

# A notebook's kernel asks for colour, from which rich would conclude that it can move the cursor there.
console = Console(stderr=True, force_jupyter=False, force_terminal=False if "ipykernel" in sys.modules else None)


def note(text: str) -> None:
    console.out(text, highlight=False)


@contextmanager
def chain_progress(label: str, chains: int, total: int) -> Iterator[Callable[[int, int], None]]:
    """Yield `update(chain, completed)`, with chains counted from 0. Any thread may call it."""
    if not console.is_terminal:
        yield lambda chain, completed: None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True) as progress:
        tasks = [progress.add_task(f"{label}, chain {chain + 1}", total=total) for chain in range(chains)]
        yield lambda chain, completed: progress.update(tasks[chain], completed=completed)


def interim(draws: Draws, diagnostics: Diagnostics, seconds_left: float | None) -> None:
    """On a terminal: how far a long run is, and the trace, chain after chain, of the nodes that mix worst."""
    if not console.is_terminal:
        return
    nodes, values = draws.elements()
    left = "" if seconds_left is None else f"; about {_duration(seconds_left)} left"
    note(f"{values.shape[2]} draws in each chain so far{left}")
    slowest = [row for row in np.argsort(diagnostics.ess) if diagnostics.counts[row]][:SLOWEST_SHOWN]
    width = max((len(nodes[row]) for row in slowest), default=0)
    for row in slowest:
        trace = trace_lines(values[row], TRACE_WIDTH) if can_show(console.encoding) else ""
        note(f"  {nodes[row]:{width}}  ESS {diagnostics.ess[row]:5.0f}  R-hat {diagnostics.rhat[row]:.3f}  {trace}")


def _duration(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
