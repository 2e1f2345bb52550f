"""Waits for other threads in such a way that Ctrl-C is always heard."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

NAP_SECONDS = 0.25


def awaited[T](wait: Callable[..., T], look: Callable[[], None] = lambda: None, every: float = math.inf) -> T:
    """The result of `wait`, which takes a timeout and raises TimeoutError. Meanwhile it looks every so many seconds.

    Python acts on a signal only when its main thread wakes, and one that the system gives to another does not wake it.
    """
    due = time.monotonic() + every
    while True:
        try:
            return wait(timeout=min(every, NAP_SECONDS))
        except TimeoutError:
            if time.monotonic() >= due:
                look()
                due = time.monotonic() + every
