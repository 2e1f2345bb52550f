"""Waits for other threads in such a way that Ctrl-C is always heard."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from bugs2x.errors import Unsupported

NAP_SECONDS = 0.25


def in_thread[T](work: Callable[..., T], *args: object, **options: object) -> Future[T]:
    """For cmdstanpy, which answers an interrupt in its own thread by waiting for every chain."""
    pool = ThreadPoolExecutor(1)
    running = pool.submit(work, *args, **options)
    pool.shutdown(wait=False)
    return running


def awaited[T](
    wait: Callable[..., T], look: Callable[[], None] = lambda: None, every: float = math.inf, most: float = math.inf
) -> T:
    """The result of `wait`, which takes a timeout and raises TimeoutError. Meanwhile it looks every so many seconds,
    and it gives up after `most`.

    Python acts on a signal only when its main thread wakes, and one that the system gives to another does not wake it.
    """
    due, end = time.monotonic() + every, time.monotonic() + most
    while True:
        try:
            return wait(timeout=min(every, NAP_SECONDS))
        except TimeoutError:
            if time.monotonic() >= end:
                raise Unsupported(f"the engine had not finished after {most:g} s") from None
            if time.monotonic() >= due:
                look()
                due = time.monotonic() + every
