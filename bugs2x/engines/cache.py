"""The user's cache: installed engines under `engines/`, and all that is built under `builds/KIND/KEY/`."""

from __future__ import annotations

import atexit
import hashlib
import json
import math
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from bugs2x.engines.scratch import scratch, sweep
from bugs2x.errors import BadInput, Unsupported

GIGABYTES = 4
CHECKSUMS = "checksums.json"


@dataclass(frozen=True)
class Usage:
    folder: Path
    builds: int
    size: int
    limit: int
    """In bytes, like the size."""

    def __str__(self) -> str:
        return f"{self.folder} holds {self.builds} builds in {self.size / 1e9:.2f} GB, of {self.limit / 1e9:g} at most"


def root() -> Path:
    return Path(os.environ.get("BUGS2X_CACHE") or user_cache_path("bugs2x", appauthor=False)).expanduser().absolute()


def builds() -> Path:
    return root() / "builds"


def limit() -> int:
    text = os.environ.get("BUGS2X_CACHE_GB") or str(GIGABYTES)
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return round(float(text) * 1e9)
    raise BadInput(f"BUGS2X_CACHE_GB must be a number of gigabytes, and not {text}")


def usage() -> Usage:
    sizes = list(map(_size, _oldest_first()))
    return Usage(root(), len(sizes), sum(sizes), limit())


def key(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:20]


def lock(folder: Path) -> FileLock:
    return FileLock(f"{folder}.lock")


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise cannot_write(folder, error.strerror or str(error)) from error


def cannot_write(folder: Path, reason: str) -> Unsupported:
    advice = (
        "set BUGS2X_CACHE to a folder that you may write in and that has room; `bugs2x setup --clear-cache` frees some"
    )
    return Unsupported(f"cannot write in {folder}: {reason}", advice=advice if folder.is_relative_to(root()) else "")


def made_once(kind: str, name: str, fill: Callable[[Path], None]) -> Path:
    """A whole build, which stays for as long as this process lives.

    If it is missing or damaged, one of all who ask for it runs `fill` on an empty draft.
    """
    folder, most = builds() / kind / name, limit()
    with writing_in(folder.parent), _lock_of(folder):
        _claim(folder)
        if _is_whole(folder):
            folder.touch()
            return folder
        _discard(folder)
        with scratch(builds()) as private:
            (draft := private / name).mkdir()
            fill(draft)
            (draft / CHECKSUMS).write_text(json.dumps(_checksums(draft)))
            draft.rename(folder)
    trim(most)
    return folder


def trim(most: int) -> None:
    """Removes the builds that have been unused for longest, and none that is in use, down to `most` bytes."""
    sweep(builds())
    sizes = {folder: _size(folder) for folder in _oldest_first()}
    excess = sum(sizes.values()) - most
    for folder, size in sizes.items():
        if excess <= 0:
            break
        with writing_in(builds()), suppress(TimeoutError), _lock_of(folder).acquire(blocking=False):
            if not any(builds().glob(f"*/{_claim_name(folder)}")):
                _discard(folder)
                excess -= size


def _lock_of(folder: Path) -> FileLock:
    """A lock's file can never be deleted safely, so builds share a few hundred."""
    return lock(folder.with_name(key(folder.name)[:2]))


def _claim(folder: Path) -> None:
    claims = _own_folder(builds())
    claims.mkdir(exist_ok=True)  # the user may have deleted the cache since
    (claims / _claim_name(folder)).touch()


def _claim_name(folder: Path) -> str:
    return f"uses-{folder.parent.name}-{folder.name}"


@cache
def _own_folder(parent: Path) -> Path:
    until_exit = ExitStack()
    atexit.register(until_exit.close)
    return until_exit.enter_context(scratch(parent))


def _is_whole(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / CHECKSUMS).read_bytes()) == _checksums(folder))
    except (OSError, ValueError):
        return False


def _checksums(folder: Path) -> dict[str, int]:
    return {file.name: _checksum(file) for file in folder.iterdir() if file.name != CHECKSUMS}


def _checksum(file: Path) -> int:
    """Of the contents, and of whether it may be run."""
    value = int(os.access(file, os.X_OK))
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            value = zlib.crc32(block, value)
    return value


def _discard(folder: Path) -> None:
    if folder.exists():
        with scratch(builds()) as private:
            folder.rename(private / folder.name)


def _oldest_first() -> list[Path]:
    last_used = {}
    for folder in builds().glob("[!.]*/*/"):
        with suppress(FileNotFoundError):  # another process has just removed it
            last_used[folder] = folder.stat().st_mtime
    return sorted(last_used, key=last_used.__getitem__)


def _size(folder: Path) -> int:
    try:
        return sum(file.stat().st_size for file in folder.iterdir())
    except FileNotFoundError:
        return 0
