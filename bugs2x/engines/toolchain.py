"""Finds CmdStan and JAGS on this machine, or installs them from conda-forge into the cache."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from bugs2x.engines import cache
from bugs2x.errors import BadInput, Unsupported, did_you_mean

WINDOWS = sys.platform == "win32"
EXE = ".exe" if WINDOWS else ""
OLDEST_CMDSTAN = (2, 37)
CLANG = ("clangxx=20", "lld=20") if sys.platform == "linux" else ()


@dataclass(frozen=True)
class Status:
    engine: str
    path: Path | None
    """CmdStan's folder or JAGS's program; None if the engine is missing."""
    in_cache: bool
    """Whether bugs2x installed it, and so can remove it."""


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


def jags() -> Path:
    return _provide("jags")


def status() -> list[Status]:
    paths = {engine: _find(engine) for engine in ENGINES}
    return [Status(engine, path, path is not None and path == _in_cache(engine)) for engine, path in paths.items()]


def install(engine: str) -> None:
    """Put the engine in the cache, unless it is there already."""
    with cache.lock(_prefix(engine)):
        if not _in_cache(engine):
            shutil.rmtree(_prefix(engine), ignore_errors=True)
            _download(ENGINES[engine], _prefix(engine))
            _receipt(engine).touch()


def remove(engine: str) -> None:
    """Take the engine out of the cache. One that the user installed is never touched."""
    with cache.lock(_prefix(engine)):
        _receipt(engine).unlink(missing_ok=True)
        if _prefix(engine).exists():
            shutil.rmtree(_prefix(engine))


def _provide(engine: str) -> Path:
    if path := _find(engine):
        return path
    if os.environ.get("BUGS2X_NO_INSTALL", "") not in ("", "0"):
        raise Unsupported(
            f"{ENGINES[engine].title} is not installed, and BUGS2X_NO_INSTALL forbids installing it",
            advice=f"run `bugs2x setup {engine}`, or {ENGINES[engine].by_hand}",
        )
    install(engine)
    return _prefix(engine) / ENGINES[engine].place_in_prefix


def _find(engine: str) -> Path | None:
    return ENGINES[engine].find_on_machine() or _in_cache(engine)


def _in_cache(engine: str) -> Path | None:
    return _prefix(engine) / ENGINES[engine].place_in_prefix if _receipt(engine).exists() else None


def _prefix(engine: str) -> Path:
    if engine not in ENGINES:
        advice = did_you_mean(engine, ENGINES, f"the engines to install are {' and '.join(ENGINES)}")
        raise BadInput(f"bugs2x does not install {engine}", advice=advice)
    return cache.root() / "engines" / engine


def _receipt(engine: str) -> Path:
    # A conda prefix cannot be renamed into place, so this file says that it is whole.
    return _prefix(engine) / "installed"


def _download(engine: Engine, prefix: Path) -> None:
    import asyncio
    from multiprocessing.pool import ThreadPool

    import rattler

    from bugs2x.engines.console import console, note

    async def solve_and_install() -> None:
        records = await rattler.solve(
            ["conda-forge"], engine.packages, virtual_packages=rattler.VirtualPackage.detect()
        )
        megabytes = sum(record.size or 0 for record in records) / 1e6
        note(f"Installing {engine.title} from conda-forge into {prefix} ({megabytes:.0f} MB to download, once)")
        await rattler.install(records, prefix, show_progress=console.is_terminal)

    try:
        # In a thread of its own, since a notebook's thread is already running an event loop.
        with ThreadPool(1) as pool:
            pool.apply(asyncio.run, [solve_and_install()])
    except Exception as error:  # rattler's errors have no base class of their own
        raise Unsupported(
            f"cannot install {engine.title} from conda-forge: {error}",
            advice=f"check the network and try again, or {engine.by_hand}",
        ) from error


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", text))


def _newest_first(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: _numbers(path.name), reverse=True)


def _is_usable_cmdstan(folder: Path) -> bool:
    if not ((folder / "bin" / f"stanc{EXE}").is_file() and (folder / "makefile").is_file()):
        return False
    version = re.search(r"CMDSTAN_VERSION *:?= *(\S+)", (folder / "makefile").read_text(encoding="utf-8"))
    return version is not None and _numbers(version[1]) >= OLDEST_CMDSTAN


def _find_cmdstan() -> Path | None:
    named = [Path(folder).absolute()] if (folder := os.environ.get("CMDSTAN")) else []
    return next(filter(_is_usable_cmdstan, [*named, *_newest_first(Path.home().glob(".cmdstan/cmdstan-*"))]), None)


def _find_jags() -> Path | None:
    homes = [Path(folder)] if (folder := os.environ.get("JAGS_HOME")) else []
    if WINDOWS:
        homes += _newest_first(Path(os.environ["PROGRAMFILES"]).glob("JAGS/JAGS-*"))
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
    "jags": Engine("JAGS", ("jags",), "bin/jags", _find_jags, "install JAGS and put it on PATH or set JAGS_HOME"),
}
