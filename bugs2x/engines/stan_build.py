"""Stan text to an executable, built once: by clang with a precompiled header if it can, else by CmdStan's make."""

from __future__ import annotations

import json
import logging
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from bugs2x.engines import cache, toolchain
from bugs2x.engines.console import console, note
from bugs2x.engines.scratch import end, scratch
from bugs2x.errors import Unsupported

if TYPE_CHECKING:
    from cmdstanpy import CmdStanModel

PROGRAM = "model.stan"
EXECUTABLE = f"model{toolchain.EXE}"
SOURCES = ("prelude.hpp", "common.hpp", "common.stan", "support.cpp")
LINKED_BY_CMDSTAN = ("LDLIBS", "SUNDIALS_TARGETS", "MPI_TARGETS", "TBB_TARGETS")
# At clang's usual threshold the making of each autodiff node stays a call, and gradients take a fifth longer.
OPTIMISED = ("-O2", "-mllvm", "-inline-threshold=500")
UNOPTIMISED = ("-O0",)
FAILURE = "failure.txt"
LINES_OF_COMPLAINT = 25
SYNTAX_OF_MAKE = re.compile(r"""["'`$%#&;|<>()\[\]{}*?=,]""" + ("" if toolchain.WINDOWS else r"|[\s:~\\]"))
"""What make or its shell would not take for part of a path. On Windows cmdstanpy uses short names to avoid spaces."""
NO_ROOM = re.compile(r"No space left on device|Disk quota exceeded|File too large|File size limit exceeded")


def loaded(code: str, *, gradients: bool) -> CmdStanModel:
    """The program, built and ready to sample."""
    import cmdstanpy

    logging.getLogger("cmdstanpy").disabled = True
    executable = build(code, gradients=gradients)
    cmdstanpy.set_cmdstan_path(str(toolchain.cmdstan()))
    if toolchain.WINDOWS and (prefix := _conda_prefix()):
        os.environ.setdefault("STAN_TBB", str(prefix / "Library" / "bin"))  # where conda keeps its DLLs
    try:
        model = cmdstanpy.CmdStanModel(exe_file=executable)
        model.exe_info()
    except RuntimeError as error:
        toolchain.check_whole("stan")
        advice = "its folder may forbid programs; BUGS2X_CACHE names another. Or try `bugs2x setup --clear-cache`"
        raise Unsupported(f"the Stan program {executable} does not start", advice=advice) from error
    return model


def build(code: str, *, gradients: bool) -> Path:
    """The executable, with its `model.stan` beside it. Without `gradients` it is not optimised."""
    toolchain_key = _toolchain_key()
    level = OPTIMISED if gradients else UNOPTIMISED

    def fill(folder: Path) -> None:
        (folder / PROGRAM).write_text(code, encoding="utf-8")
        _stanc(folder, PROGRAM, "model")
        prepared = cache.made_once("clang", toolchain_key, _try_to_prepare_clang)
        with console.status("Building the Stan program"):
            if not (prepared / FAILURE).exists():
                with suppress(subprocess.CalledProcessError):
                    _build_with_clang(folder, prepared, level)
            if not (folder / EXECUTABLE).exists():
                build_with_make(folder / PROGRAM)
        (folder / "model.hpp").unlink(missing_ok=True)

    return cache.made_once("stan", cache.key(code, level, toolchain_key), fill) / EXECUTABLE


def build_with_make(program: Path) -> None:
    """Build as CmdStan comes, leaving the executable beside the program."""
    places = (program.parent, Path(tempfile.gettempdir()))
    place = next((place for place in places if not SYNTAX_OF_MAKE.search(str(place))), None)
    if place is None:
        advice = "set TMPDIR to a folder whose path has no spaces or signs, or use --engine pymc"
        raise Unsupported(f"CmdStan's make cannot build in {cache.root()} or in {places[1]}", advice=advice)
    with scratch(place) as folder:
        _make(Path(shutil.copy(program, folder)))
        shutil.move(folder / (program.stem + toolchain.EXE), program.parent)


def _make(program: Path) -> None:
    command = [sys.executable, "-c", "import sys, cmdstanpy; cmdstanpy.compile_stan_file(sys.argv[1])", str(program)]
    if prefix := _conda_prefix():
        command = _activated(prefix, command, program.parent)
    try:
        _call(command, program.parent)
    except subprocess.CalledProcessError as error:
        complaint = "\n".join(error.output.strip().splitlines()[-LINES_OF_COMPLAINT:])
        raise Unsupported(
            f"CmdStan cannot build the program:\n{complaint}",
            advice="CmdStan needs make and a C++ compiler (on macOS: xcode-select --install). Or use --engine pymc",
        ) from error


def _build_with_clang(folder: Path, prepared: Path, level: Sequence[str]) -> None:
    compiler, linker, libraries = json.loads((prepared / "commands.json").read_text())
    # One header serves both levels, which clang's own check would refuse. The cache's key does that check's job.
    header: list[str | Path] = ["-include-pch", prepared / "common.pch", "-Xclang", "-fno-validate-pch"]
    _call([*compiler, *level, *header, "-x", "c++", folder / "model.hpp", "-o", folder / "model.o"])
    _call([*linker, folder / "model.o", prepared / "support.o", *libraries, "-o", folder / EXECUTABLE])
    (folder / "model.o").unlink()


def _try_to_prepare_clang(folder: Path) -> None:
    """A failure is recorded, so that it is tried only once. One for want of room or memory is not."""
    if not _which("clang++"):
        (folder / FAILURE).write_text("there is no clang++\n")
        return
    note("Preparing the C++ compiler for Stan (about half a minute, once)")
    try:
        _prepare_clang(folder)
    except subprocess.CalledProcessError as error:
        (folder / FAILURE).write_text(f"{error}\n{error.output}", encoding="utf-8")
        (folder / "common.pch").unlink(missing_ok=True)
        note("The fast build does not work with this toolchain, so CmdStan's own, slower build is used")


def _prepare_clang(folder: Path) -> None:
    compiler, linker, libraries = _clang_commands()
    (folder / "commands.json").write_text(json.dumps([compiler, linker, libraries]))
    for name in SOURCES:
        (folder / name).write_bytes(_source(name))
    _stanc(folder, "common.stan", "common_model")
    _call([*compiler, "-O2", folder / "support.cpp", "-o", folder / "support.o"])
    # The sources go inside the header, because this folder is about to be renamed.
    options = ["-O2", "-fpch-instantiate-templates", "-Xclang", "-fmodules-embed-all-files", "-x", "c++-header"]
    _call([*compiler, *options, folder / "common.hpp", "-o", folder / "common.pch"])
    (folder / PROGRAM).write_text("generated quantities { real x = normal_rng(0, 1); }")
    _stanc(folder, PROGRAM, "model")
    _build_with_clang(folder, folder, UNOPTIMISED)
    _call([folder / EXECUTABLE, "sample", "algorithm=fixed_param", "num_samples=1"], folder)


def _clang_commands() -> tuple[list[str], list[str], list[str]]:
    """How CmdStan itself would compile and link with clang, so that its settings in make/local hold."""
    names = ("COMPILE.cpp", "LINK.cpp", "CMDSTAN_MAIN_O", *LINKED_BY_CMDSTAN)
    printed = _call([_which("make") or "make", "CXX=clang++", *(f"print-{name}" for name in names)])
    words = {name: shlex.split(text) for name, text in re.findall(r"^(\S+) =(.*)", printed, re.MULTILINE)}
    clang = str(_which("clang++"))
    # lld takes a % in the path of its output for the place of a random digit.
    lld = ["-fuse-ld=lld"] if sys.platform == "linux" and _which("ld.lld") and "%" not in str(cache.root()) else []
    # main.o precedes the program, so that its optimised copies of shared functions are the ones linked.
    linker = [clang, *words["LINK.cpp"][1:], *lld, *words["CMDSTAN_MAIN_O"]]
    libraries = [word for name in LINKED_BY_CMDSTAN for word in words.get(name, [])]
    return [clang, *words["COMPILE.cpp"][1:], "-w"], linker, libraries


def _stanc(folder: Path, program: str, name: str) -> None:
    try:
        _call([toolchain.stanc(), f"--name={name}", f"--o={name}.hpp", program], folder)
    except subprocess.CalledProcessError as error:
        raise Unsupported(f"stanc rejects the program:\n{error.output.strip()}") from error


def _toolchain_key() -> str:
    parts = [toolchain.stanc(), toolchain.cmdstan() / "make" / "local", _which("clang++")]
    stamps = [(part, os.path.getmtime(part)) for part in parts if part and os.path.exists(part)]
    return cache.key(*stamps, *map(_source, SOURCES))


def _source(name: str) -> bytes:
    return files("bugs2x.templates").joinpath("cpp", name).read_bytes()


def _conda_prefix() -> Path | None:
    return next((folder for folder in toolchain.cmdstan().parents[:3] if (folder / "conda-meta").is_dir()), None)


def _search_path() -> str:
    prefix = _conda_prefix()
    return os.pathsep.join([*([str(prefix / "bin")] if prefix else []), *os.get_exec_path()])


def _which(program: str) -> str | None:
    return shutil.which(program, path=_search_path())


def _activated(prefix: Path, command: list[str], folder: Path) -> list[str]:
    """A command that runs `command` in the conda environment, whose scripts name its compiler."""
    from rattler.shell import ActivationVariables, Shell, activate

    shell = Shell.cmd_exe if toolchain.WINDOWS else Shell.bash
    activation = activate(prefix, ActivationVariables(current_path=os.get_exec_path()), shell).script
    script = folder / ("build.bat" if toolchain.WINDOWS else "build.sh")
    quote = subprocess.list2cmdline if toolchain.WINDOWS else shlex.join
    script.write_text(f"{activation}\n{quote(command)}\n")
    return ["cmd", "/c", str(script)] if toolchain.WINDOWS else ["bash", str(script)]


def _call(command: Sequence[str | Path], folder: Path | None = None) -> str:
    """What it prints. It runs in CmdStan's folder unless given another.

    It raises CalledProcessError only if the fault may lie in the command, and not in the machine's state.
    """
    cmdstan = toolchain.cmdstan()
    with scratch(Path(tempfile.gettempdir())) as temporary:
        environment = {**os.environ, "PATH": _search_path(), "CMDSTAN": str(cmdstan), "TMPDIR": str(temporary)}
        try:
            status, printed = _outcome(command, folder or cmdstan, environment)
        except OSError as error:
            status, printed = 1, f"cannot start {command[0]}: {error.strerror}"
    if status == 0:
        return printed
    if lack := NO_ROOM.search(f"{printed} {signal.strsignal(-status) if status < 0 else ''}"):
        raise cache.cannot_write(cache.builds(), lack[0])
    toolchain.check_whole("stan")
    if status < 0 and signal.Signals(-status).name in ("SIGKILL", "SIGTERM"):
        raise Unsupported(f"{Path(command[0]).name} was killed", advice="a build takes up to 2 GB of memory; try again")
    raise subprocess.CalledProcessError(status, command, printed)


def _outcome(command: Sequence[str | Path], folder: Path, environment: Mapping[str, str]) -> tuple[int, str]:
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with psutil.Popen(command, cwd=folder, env=environment, **streams) as process:
        try:
            printed = process.stdout.read()
        except BaseException:
            end([process])
            raise
    return process.returncode, printed.decode(errors="replace")
