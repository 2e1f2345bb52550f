"""A process that does one fit after another for a worker's thread.

So a crash takes no other fit with it, a running fit can be stopped, and the engines need not be safe in threads.
"""

from __future__ import annotations

import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from threading import Lock, Thread

import psutil

from bugs2x.batching.fit import Outcome, Task, perform
from bugs2x.batching.hiding import dask_hidden
from bugs2x.errors import Unsupported

FINISHED = b"\0"
"""The line that follows the notes of a fit."""
OUTCOME = "outcome.pickle"
SECONDS_BETWEEN_LOOKS = 0.5
MOST_GROWTH = 2**29
"""Bytes. Numba keeps all that it has compiled, so a process that has grown by this since its first fit is replaced."""
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


class Fitter:
    def __init__(self, cores: int) -> None:
        self._scratch = Path(mkdtemp(prefix="bugs2x-fitter-"))
        self._ending, self._first_size = Lock(), 0
        settings = {"BUGS2X_CORES": str(cores), "TMPDIR": str(self._scratch), "PYTHONIOENCODING": "utf-8"}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as fitter; fitter.serve({os.getpid()})"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | dict.fromkeys(THREAD_LIMITS, "1") | settings,
            start_new_session=True,
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def perform(self, task: Task, tell: Callable[[str], None]) -> Outcome:
        """`tell` is given each note as it is made."""
        assert self._process.stdin and self._process.stdout
        with suppress(OSError):  # the process has died, which the end of its output will show
            pickle.dump(task, self._process.stdin)
            self._process.stdin.flush()
        notes: list[str] = []
        for line in map(bytes.rstrip, self._process.stdout):
            if line == FINISHED:
                outcome: Outcome = pickle.loads((self._scratch / OUTCOME).read_bytes())
                self._end_if_bloated()
                break
            if line:
                notes.append(line.decode(errors="replace"))
                tell(notes[-1])
        else:
            self.end()
            died = Unsupported(
                f"the fit's process died, with the status {self._process.returncode}",
                advice="if it ran out of memory, monitor fewer nodes, or run fewer fits at once",
            )
            outcome = Outcome(task.fit.failed(died), has_died=True)
        return replace(outcome, fit=replace(outcome.fit, notes=notes))

    def end(self) -> None:
        with self._ending:
            if self._scratch.exists():
                _kill_with_children(self._process.pid)
                self._process.wait()
                shutil.rmtree(self._scratch, ignore_errors=True)

    def _end_if_bloated(self) -> None:
        with suppress(psutil.NoSuchProcess):
            size = psutil.Process(self._process.pid).memory_info().rss
            self._first_size = self._first_size or size
            if size > self._first_size + MOST_GROWTH:
                self.end()


@dask_hidden()
def serve(worker: int) -> None:
    """The life of the process. It does not outlast its worker, however that ends."""
    scratch, parent = Path(os.environ["TMPDIR"]), psutil.Process(worker)

    def leave() -> None:
        shutil.rmtree(scratch, ignore_errors=True)
        _kill_with_children(os.getpid())

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(SECONDS_BETWEEN_LOOKS)
        leave()

    Thread(target=watch, daemon=True).start()
    try:
        while True:
            (scratch / OUTCOME).write_bytes(pickle.dumps(perform(pickle.load(sys.stdin.buffer), scratch)))
            print(f"\n{FINISHED.decode()}", flush=True)
    except (EOFError, BrokenPipeError):
        leave()


def _kill_with_children(pid: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group in which all have died
            os.killpg(pid, signal.SIGKILL)
