"""How a command ends: with a message and a status, never a traceback, and with no process left behind."""

from __future__ import annotations

import atexit
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from bugs2x.errors import Bugs2xError, Unsupported

SIGNALS = [signal.Signals[name] for name in ("SIGINT", "SIGTERM", "SIGHUP") if name in signal.Signals.__members__]
SECONDS_TO_TIDY = 20


class Stopped(BaseException):
    """Not a KeyboardInterrupt, which samplers take as the wish for a shorter run."""


@contextmanager
def reporting() -> Iterator[None]:
    """Turns what the user can act on into its message and SystemExit."""
    try:
        try:
            yield
        except MemoryError:
            raise Unsupported("there is not enough memory for this model and its data") from None
        except BrokenPipeError:  # a reader such as `head` has had enough
            sys.exit(1)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise Unsupported(f"{place}{error.strerror or error}") from error
    except Bugs2xError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """An exception lets the block tidy up. Then the process dies of the signal, as shells expect."""
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        # The exception is lost if it is raised in a callback from compiled code.
        timer = threading.Timer(SECONDS_TO_TIDY, die)
        timer.daemon = True
        timer.start()
        raise Stopped

    def die() -> None:
        import psutil

        from bugs2x.engines.scratch import end

        end(psutil.Process().children())
        if os.name == "posix" and threading.current_thread() is threading.main_thread():
            signal.signal(received[0], signal.SIG_DFL)
            signal.raise_signal(received[0])
        os._exit(128 + received[0])

    atexit.register(die)  # now, so that it runs after those of the libraries that are still to be imported
    heeded = [number for number in SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]  # as under nohup
    earlier = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield
    except BaseException:
        if not received:  # else it is `Stopped`, or what a library has made of it
            raise
    finally:
        if not received:
            atexit.unregister(die)
            for number, handler in earlier.items():
                signal.signal(number, handler)
    if received:
        sys.exit(f"Stopped by {signal.Signals(received[0]).name}.")
