"""Finds CmdStan and JAGS on this machine, or installs them from conda-forge: into the cache, or for all users."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bugs2x.engines import cache
from bugs2x.engines.scratch import scratch
from bugs2x.engines.waiting import awaited
from bugs2x.errors import Unsupported

WINDOWS = sys.platform == "win32"
EXE = ".exe" if WINDOWS else ""
OLDEST_CMDSTAN = (2, 37)
CLANG = ("clangxx=20", "lld=20") if sys.platform == "linux" else ()
RECEIPT = "installed"
"""A conda prefix cannot be renamed into place, so this file says that it is whole."""


@dataclass(frozen=True)
class Status:
    engine: str
    path: Path | None
    """CmdStan's folder or JAGS's program; None if the engine is missing."""
    origin: str = ""
    """`installed by bugs2x` or `shared`; empty for the user's own."""

    def __str__(self) -> str:
        place = self.path or "not installed yet; it will be on first use"
        return f"{self.engine}: {place}{f' ({self.origin})' if self.origin else ''}"


@dataclass(frozen=True)
class Installation:
    engines: list[Status]
    cache: cache.Usage

    def __repr__(self) -> str:
        return "\n".join([*map(str, self.engines), f"cache: {self.cache}"])


@dataclass(frozen=True)
class Engine:
    title: str
    packages: tuple[str, ...]
    place_in_prefix: str
    find_on_machine: Callable[[], Path | None]
    by_hand: str


def cmdstan() -> Path:
    return _provide("stan")


def stanc() -> Path:
    return cmdstan() / "bin" / f"stanc{EXE}"


def cmdstan_version(folder: Path) -> str:
    found = re.search(r"CMDSTAN_VERSION *:?= *(\S+)", (folder / "makefile").read_text("utf-8", "replace"))
    return found[1] if found else "unknown"


def jags() -> Path:
    return _provide("jags")


def status(home: Path | None = None) -> list[Status]:
    """`home` stands for the value of BUGS2X_HOME."""
    return [_find(engine, home or _shared_home()) for engine in ENGINES]


def install(engine: str, home: Path | None = None) -> None:
    """Puts the engine in the cache, or in a `home` for all users, unless it is there and whole."""
    with _changing(engine, home or cache.root()) as prefix:
        is_damaged = (prefix / RECEIPT).exists()
        if is_damaged and not _damaged_file(engine, prefix):
            return
        _delete(prefix)
        try:
            with scratch(prefix.parent) as packages:
                # Files are linked from rattler's cache, and so share its damage, and its owner's permissions.
                _download(ENGINES[engine], prefix, packages if is_damaged or home else None)
                if _damaged_file(engine, prefix):
                    _delete(prefix)
                    _download(ENGINES[engine], prefix, packages)
            (prefix / RECEIPT).touch()
        except BaseException:
            shutil.rmtree(prefix, ignore_errors=True)
            raise
        if home:
            _let_all_read([home, prefix.parent, prefix, *prefix.rglob("*")])


def remove(engine: str, home: Path | None = None) -> None:
    """One that the user installed is never touched."""
    with _changing(engine, home or cache.root()) as prefix:
        _delete(prefix)


def check_whole(engine: str) -> None:
    """For when an engine has failed: says so if that may be because some of it is missing."""
    found, shared = _find(engine, _shared_home()), _shared_home()
    for home in filter(None, [shared, cache.root()]):
        if found.path == _installed(engine, home) and (file := _damaged_file(engine, _prefix(engine, home))):
            command = f"bugs2x setup {engine}{f' --prefix {home}' * (home == shared)}"
            message = f"{ENGINES[engine].title} is damaged: {file} is missing or cut short"
            raise Unsupported(message, advice=f"`{command}` installs it again")


def _provide(engine: str) -> Path:
    if path := _find(engine, _shared_home()).path:
        return path
    if os.environ.get("BUGS2X_NO_INSTALL", "") not in ("", "0"):
        raise Unsupported(
            f"{ENGINES[engine].title} is not installed, and BUGS2X_NO_INSTALL forbids installing it",
            advice=f"run `bugs2x setup {engine}`, or {ENGINES[engine].by_hand}",
        )
    install(engine)
    return _prefix(engine, cache.root()) / ENGINES[engine].place_in_prefix


def _find(engine: str, shared: Path | None) -> Status:
    if shared and (path := _installed(engine, shared)):
        return Status(engine, path, "shared")
    cached = _installed(engine, cache.root())
    path = ENGINES[engine].find_on_machine() or cached
    return Status(engine, path, "installed by bugs2x" if path and path == cached else "")


def _shared_home() -> Path | None:
    return Path(folder).expanduser().absolute() if (folder := os.environ.get("BUGS2X_HOME")) else None


def _prefix(engine: str, home: Path) -> Path:
    return home / "engines" / engine


def _installed(engine: str, home: Path) -> Path | None:
    path = _prefix(engine, home) / ENGINES[engine].place_in_prefix
    return path if os.path.exists(_prefix(engine, home) / RECEIPT) and os.path.exists(path) else None


@contextmanager
def _changing(engine: str, home: Path) -> Iterator[Path]:
    prefix = _prefix(engine, home)
    with cache.writing_in(prefix.parent), cache.lock(prefix):
        yield prefix


def _delete(prefix: Path) -> None:
    (prefix / RECEIPT).unlink(missing_ok=True)
    if prefix.exists():
        shutil.rmtree(prefix)


def _damaged_file(engine: str, prefix: Path) -> Path | None:
    """By conda's own list of each package's files and their sizes."""
    records = list(prefix.glob("conda-meta/*.json"))
    for record in records:
        try:
            listed = json.loads(record.read_bytes())["paths_data"]["paths"]
        except ValueError:
            return record
        for entry in listed:
            file, size = (
                Path(prefix, entry["_path"]),
                entry.get("size_in_bytes", 0) * (entry["path_type"] == "hardlink"),
            )
            if not os.path.lexists(file) or file.lstat().st_size < size:
                return file
    return None if records else prefix / ENGINES[engine].place_in_prefix


def _let_all_read(paths: Iterable[Path]) -> None:
    """As `chmod a+rX` does."""
    for path in paths:
        if not path.is_symlink():
            mode = path.stat().st_mode
            if (wider := mode | (0o555 if mode & 0o100 else 0o444)) != mode:
                path.chmod(wider)


def _download(engine: Engine, prefix: Path, packages: Path | None) -> None:
    """The `packages` are unpacked in rattler's cache, unless a folder is given for them."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    import rattler

    from bugs2x.engines.console import console, note

    channel = os.environ.get("BUGS2X_CHANNEL") or "conda-forge"

    async def solve_and_install() -> None:
        records = await rattler.solve([channel], engine.packages, virtual_packages=rattler.VirtualPackage.detect())
        megabytes = sum(record.size or 0 for record in records) / 1e6
        note(f"Installing {engine.title} from {channel} into {prefix} ({megabytes:.0f} MB to download, once)")
        await rattler.install(records, prefix, cache_dir=packages, show_progress=console.is_terminal)

    # In a thread of its own, since a notebook's thread is already running an event loop.
    with closing(asyncio.new_event_loop()) as loop, ThreadPoolExecutor(1) as pool:
        task = loop.create_task(solve_and_install())
        try:
            awaited(pool.submit(loop.run_until_complete, task).result)
        except Exception as error:  # rattler's errors have no base class of their own
            raise Unsupported(
                f"cannot install {engine.title} from {channel}: {' '.join(str(error).split())}",
                advice=f"check the network and the room on the disk, and try again; or {engine.by_hand}",
            ) from error
        finally:
            loop.call_soon_threadsafe(task.cancel)


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", text))


def _newest_first(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: _numbers(path.name), reverse=True)


def _is_usable_cmdstan(folder: Path) -> bool:
    is_built = all(os.path.isfile(folder / name) for name in (f"bin/stanc{EXE}", "makefile"))
    return is_built and _numbers(cmdstan_version(folder)) >= OLDEST_CMDSTAN


def _find_cmdstan() -> Path | None:
    named = [Path(folder).absolute()] if (folder := os.environ.get("CMDSTAN")) else []
    return next(filter(_is_usable_cmdstan, [*named, *_newest_first(Path.home().glob(".cmdstan/cmdstan-*"))]), None)


def _find_jags() -> Path | None:
    homes = [Path(folder)] if (folder := os.environ.get("JAGS_HOME")) else []
    for folder in (r"%PROGRAMFILES%", r"%LOCALAPPDATA%\Programs", r"%LOCALAPPDATA%") if WINDOWS else ():
        homes += _newest_first(Path(os.path.expandvars(folder)).glob("JAGS/JAGS-4*"))
    places = [str(home / folder) for home in homes for folder in ("x64/bin", "bin")]
    search = os.pathsep.join([*places, *os.get_exec_path(), "/usr/local/bin", "/opt/R/arm64/bin"])
    program = shutil.which("jags-terminal" if WINDOWS else "jags", path=search)
    return Path(program).absolute() if program else None


ENGINES = {
    "stan": Engine(
        "CmdStan",
        ("cmdstan>={}.{}".format(*OLDEST_CMDSTAN), *CLANG),
        "Library/bin/cmdstan" if WINDOWS else "bin/cmdstan",
        _find_cmdstan,
        "install CmdStan {}.{} or later and set CMDSTAN to its folder".format(*OLDEST_CMDSTAN),
    ),
    "jags": Engine("JAGS", ("jags=4",), "bin/jags", _find_jags, "install JAGS and put it on PATH or set JAGS_HOME"),
}
