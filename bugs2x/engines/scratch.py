"""Temporary folders that leave nothing behind: no file, and no process that works in them."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import psutil
from filelock import FileLock

from bugs2x.errors import Unsupported

PREFIX = ".bugs2x-scratch-"
SECONDS_TO_END = 3


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """A new, private folder in `parent`. If this process is killed, the next one to ask there removes it."""
    parent.stat()  # or the lock would make a folder that is missing
    sweep(parent)
    folder = parent / f"{PREFIX}{uuid4().hex[:12]}"
    try:
        with _lock(folder):
            folder.mkdir(mode=0o700)
            yield folder
    finally:
        _remove(folder)


def sweep(parent: Path) -> None:
    """A folder is made only under its lock, so the owner of one whose lock is free has ended."""
    for folder in parent.glob(f"{PREFIX}*/"):
        with suppress(OSError):  # it is in use, or is another user's
            with _lock(folder).acquire(blocking=False):
                pass
            _remove(folder)


@contextmanager
def workspace() -> Iterator[Path]:
    """A folder for an engine's files. Whatever was started on them is ended when the block is left early."""
    with scratch(Path(tempfile.gettempdir())) as folder:
        try:
            yield folder
        except Exception:
            check_room(folder)
            raise
        else:
            check_room(folder)
        finally:
            # The folder goes first, so that a chain which still waits for its turn finds nothing to start from.
            shutil.rmtree(folder, ignore_errors=True)
            end([child for child in psutil.Process().children() if _names(child, folder)])


def end(processes: list[psutil.Process]) -> None:
    """Ends them and all that they have started. They are asked first, so that make deletes what is half made."""
    family = list(processes)
    for process in processes:
        with suppress(psutil.Error):
            family += process.children(recursive=True)
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        for process in family:
            with suppress(psutil.Error):
                stop(process)
        _, family = psutil.wait_procs(family, SECONDS_TO_END)


def _names(process: psutil.Process, folder: Path) -> bool:
    try:
        return any(folder.name in word for word in (*process.cmdline(), process.cwd()))
    except psutil.Error:
        return False


def check_room(folder: Path) -> None:
    """On a full disk engines stop without a reason, or cut their files short without a word."""
    largest = max((file.stat().st_size for file in folder.rglob("*") if file.name != "room"), default=0)
    try:
        with (folder / "room").open("wb") as probe:
            probe.seek(largest)
            probe.write(os.urandom(1 << 16))
    except OSError as error:
        advice = "make room there, or set TMPDIR to a folder that has more"
        raise Unsupported(
            f"cannot write the engine's files in {folder.parent}: {error.strerror}", None, advice
        ) from None


def _lock(folder: Path) -> FileLock:
    return FileLock(f"{folder}.lock")


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        Path(_lock(folder).lock_file).unlink()
