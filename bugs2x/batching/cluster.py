"""Runs tasks on Dask, a few ahead of the workers, so that the client never holds more than a few."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any
from uuid import uuid4
from warnings import catch_warnings, filterwarnings

import dask
from dask.system import CPU_COUNT
from distributed import Client, Future, KilledWorker, Scheduler, SpecCluster, Worker, wait
from distributed.comm.inproc import global_manager
from distributed.utils import silence_logging_cmgr

from bugs2x.batching import worker
from bugs2x.batching.fit import Outcome, Task
from bugs2x.engines.console import note
from bugs2x.errors import BadInput, Unsupported, printable

TASKS_FOR_EACH_THREAD, SPARE_TASKS = 2, 4
"""The spare ones show an adaptive cluster that there is work."""
SECONDS_BETWEEN_COUNTS, SECONDS_TO_RECONNECT = 2, 1
MOST_LOSSES = 10
"""Of the connection, with no fit ending in between."""
LOOPBACK = "127.0.0.1"
LOST = (OSError, CancelledError)


def run_tasks(
    tasks: Iterable[Task], count: int, keep: Callable[[Outcome], None], scheduler: Any, workers: int | None
) -> None:
    """`keep` is given each outcome as it arrives."""
    threads = min(workers or CPU_COUNT, count)
    cores = CPU_COUNT // threads if scheduler is None and workers is None else 1
    with _client(scheduler, threads) as client, _Queue(client, cores, keep) as queue:
        suspects = queue.run(iter(tasks))
        # Dask blames all the tasks that a dying worker had, so each gets a turn alone.
        for suspect in suspects:
            for task in queue.run(iter([suspect])):
                keep(Outcome(task.fit.failed(Unsupported("each worker that took this fit died"))))


class _TidyClient(Client):  # type: ignore[misc]
    def start(self, **options: Any) -> None:
        """One that is left half started can hang the process when it is collected."""
        try:
            super().start(**options)
        except Exception:
            self.close()
            raise


@contextmanager
def _client(scheduler: Any, threads: int) -> Iterator[Client]:
    with ExitStack() as stack:
        if not isinstance(scheduler, Client):
            stack.enter_context(silence_logging_cmgr(logging.CRITICAL))  # what matters is raised as well
        if scheduler is None:
            scheduler = stack.enter_context(_local_cluster(threads))
        if not isinstance(scheduler, Client):
            try:
                scheduler = stack.enter_context(_TidyClient(scheduler, set_as_default=False))
            except (ValueError, TypeError) as error:
                advice = "write it as the scheduler prints it, such as tcp://head-node:8786"
                raise BadInput(f"{scheduler} is not a scheduler's address: {error}", advice=advice) from None
            except OSError as error:
                raise Unsupported(f"cannot reach the scheduler: {error}", advice="check that it is running") from None
        yield scheduler


def _local_cluster(threads: int) -> SpecCluster:
    """Whoever reaches a scheduler can run code on it, so this one talks only within the process.

    The fitters are its processes. Unlike Dask's own, they do not run the user's script again.
    """
    global_manager._ip = global_manager._ip or LOOPBACK  # or Dask looks for the route to an outside host
    shared = {"protocol": "inproc", "dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    with dask.config.set({f"distributed.{node}.http.routes": [] for node in ("scheduler", "worker")}):
        return SpecCluster(
            scheduler={"cls": Scheduler, "options": shared},
            workers={0: {"cls": Worker, "options": shared | {"nthreads": threads, "memory_limit": 0}}},
        )


class _Disconnected(Exception):
    pass


class _Queue:
    def __init__(self, client: Client, cores: int, keep: Callable[[Outcome], None]) -> None:
        self._client, self._cores, self._keep = client, cores, keep
        self._batch = f"bugs2x-{uuid4().hex}"
        self._running: dict[Future, Task] = {}
        self._unsent, self._suspects, self._losses = deque[Task](), list[Task](), 0
        self._heard, self._retried = set[str](), set[str]()
        self._is_starting = self._has_workers = True

    def __enter__(self) -> _Queue:
        self._client.subscribe_topic(self._batch, self._hear)
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(*LOST):
            if self._client.status == "running":
                self._client.unsubscribe_topic(self._batch)
                self._client.cancel(list(self._running))
                self._client.run(worker.stop, self._batch, on_error="ignore")

    def run(self, tasks: Iterator[Task]) -> list[Task]:
        """Returns those that Dask has given up because their workers died."""
        self._suspects = []
        while True:
            try:
                self._unsent.extend(islice(tasks, max(self._room(), 0)))
                while self._unsent:
                    self._submit(self._unsent[0])
                    self._unsent.popleft()
                if not self._running:
                    return self._suspects
                for future in self._finished():
                    self._collect(future)
            except _Disconnected:
                self._reconnect()

    def _collect(self, future: Future) -> None:
        task = self._running[future]
        outcome = self._outcome(future, task)
        del self._running[future]
        future.release()
        self._losses = 0
        if outcome is None:
            self._suspects.append(task)
        elif outcome.has_died and task.fit.name not in self._retried:
            self._retried.add(task.fit.name)  # a queueing system kills all the processes of a job that ends
            self._unsent.append(task)
        else:
            self._is_starting &= bool(outcome.fit.error)
            self._keep(outcome)

    def _reconnect(self) -> None:
        """The client does that by itself, but cancels all its tasks."""
        self._losses += 1
        time.sleep(SECONDS_TO_RECONNECT)
        while self._client.status == "connecting":
            time.sleep(SECONDS_TO_RECONNECT)
        if self._client.status != "running" or self._losses > MOST_LOSSES:
            raise Unsupported("the scheduler has gone", advice="the same command goes on from here")
        self._unsent.extend(self._running.pop(future) for future in list(self._running) if future.cancelled())

    def _room(self) -> int:
        with self._connected():
            threads: int = sum(self._client.nthreads().values())
        if self._has_workers and not threads:
            note("Waiting for workers.")
        self._has_workers = bool(threads)
        return TASKS_FOR_EACH_THREAD * threads + SPARE_TASKS - len(self._running) - len(self._unsent)

    def _submit(self, task: Task) -> None:
        with self._connected(), catch_warnings():
            filterwarnings("ignore", "Sending large graph")  # scattered data would be lost with their worker
            future = self._client.submit(worker.fit, task, self._batch, self._cores, self._is_starting, pure=False)
        self._running[future] = task

    def _finished(self) -> set[Future]:
        with self._connected(), self._client.as_current(), suppress(TimeoutError):
            return set(wait(list(self._running), SECONDS_BETWEEN_COUNTS, "FIRST_COMPLETED").done)
        return set()

    def _outcome(self, future: Future, task: Task) -> Outcome | None:
        with self._connected():
            if (error := future.exception()) is None:
                outcome: Outcome = future.result()
                return outcome
        if isinstance(error, KilledWorker):
            return None
        advice = (
            "the scheduler and the workers need the same bugs2x as this machine, and room in their temporary folder"
        )
        return Outcome(task.fit.failed(Unsupported(f"the cluster could not run the fit: {error}", advice=advice)))

    def _hear(self, event: tuple[float, str]) -> None:
        """The notes of the first fits say what is being installed or built. Those of the rest would be a flood."""
        if self._is_starting and event[1] not in self._heard:
            self._heard.add(event[1])
            note(printable(event[1]))

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, LOST):
                raise
            raise _Disconnected from error
