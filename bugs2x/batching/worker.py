"""What runs in a Dask worker: it hands each task to an idle fitter of its batch."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from threading import Lock

from distributed import get_worker

from bugs2x.batching.fit import Outcome, Task
from bugs2x.batching.fitter import Fitter
from bugs2x.errors import Unsupported


@dataclass
class _Pool:
    started: list[Fitter] = field(default_factory=list)
    idle: list[Fitter] = field(default_factory=list)
    is_stopped: bool = False


_pools = defaultdict[str, _Pool](_Pool)
_lock = Lock()


def fit(task: Task, batch: str, cores: int, is_heard: bool) -> Outcome:
    """With `is_heard`, its notes go to the client while it runs."""
    worker = get_worker()

    def tell(line: str) -> None:
        if is_heard:
            worker.log_event(batch, line)

    with _lock:
        pool = _pools[batch]
        if pool.is_stopped:
            return Outcome(task.fit.failed(Unsupported("the batch was stopped")))
        pool.idle = [fitter for fitter in pool.idle if fitter.is_alive]
        if pool.idle:
            fitter = pool.idle.pop()
        else:
            pool.started.append(fitter := Fitter(cores))
    outcome = fitter.perform(task, tell)
    with _lock:
        pool.idle.append(fitter)
    return outcome


def stop(batch: str) -> None:
    """Dask itself cannot stop a task that has started."""
    with _lock:
        started = _pools[batch].started
        _pools[batch] = _Pool(is_stopped=True)
    for fitter in started:
        fitter.end()
