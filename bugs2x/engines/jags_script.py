"""Runs JAGS's own command-line program, one process for each chain."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bugs2x.engines import toolchain
from bugs2x.engines.coda import read_coda
from bugs2x.engines.console import chain_progress
from bugs2x.errors import Unsupported
from bugs2x.targets.bugs.data_files import r_dump

PROGRESS_STEPS = 50
STAR = b"*"

# A script cannot monitor a variable that has the name of one of its commands, so such names get a suffix.
COMMAND_WORDS = (
    "adapt|autoadapt|by|cd|chain|clear|coda|compile|dir|exit|factories|factory|forceadapt|initialize|inits|list|load|"
    "modules|monitor|monitors|nchains|parameters|pwd|rng|run|sampler|samplers|seed|set|stem|system|thin|to|type|"
    "unload|update"
)
SUFFIX = ".bugs2x"
HARMLESS = re.compile(r"WARNING: Unused .*?\n\n|(WARNING: )?Adaptation [^\n]*|RUNTIME ERROR:|LOGIC ERROR:", re.DOTALL)

NODE = re.compile(
    r"(?:in node|redefine node|Unknown variable|monitor for|value of) ([A-Za-z][\w.]*(?<!\.)(?:\[.*?\])?)"
)


class JagsFailed(Unsupported):
    """JAGS's own complaint. `line` counts in the model that JAGS was given."""

    def __init__(self, message: str, line: int | None = None, node: str | None = None) -> None:
        super().__init__(message)
        self.line, self.node = line, node


def run_jags(
    model: str,
    data: Mapping[str, ArrayLike],
    inits: Sequence[Mapping[str, ArrayLike] | str],
    monitors: Sequence[str],
    *,
    modules: Sequence[str],
    warmup: int,
    draws: int,
    thin: int,
    seed: int,
) -> tuple[dict[str, NDArray[np.float64]], list[str]]:
    """Each monitored variable as (chain, draw, ...), and each chain's end, which can be given as its `inits`.

    JAGS reports an array of one element as a scalar.
    """
    processes = _Processes(toolchain.jags())
    data_text = _dump(data)
    script = _script(modules, monitors, has_data=bool(data_text), warmup=warmup, kept=draws * thin, thin=thin)
    seeds = np.random.default_rng(seed).choice(2**31 - 1, len(inits), replace=False) + 1
    with TemporaryDirectory(prefix="bugs2x-jags-") as scratch:
        Path(scratch, "model.bug").write_text(_escape(model) + "\n", encoding="utf-8")
        Path(scratch, "data.R").write_text(data_text)
        Path(scratch, "script").write_text(script)
        folders = [Path(scratch, f"chain{chain}") for chain in range(len(inits))]
        for folder, values, chain_seed in zip(folders, inits, seeds):
            folder.mkdir()
            generator = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {chain_seed}\n'
            (folder / "inits.R").write_text(values if isinstance(values, str) else generator + _dump(values))
        processes.run_all(folders, total=warmup + draws * thin)
        ends = [(folder / "end.R").read_text() for folder in folders]
        if not monitors:
            return {}, ends
        found = read_coda(folders[0] / "CODAindex.txt", [folder / "CODAchain1.txt" for folder in folders])
    return {name.removesuffix(SUFFIX): values for name, values in found.items()}, ends


def _escape(text: str) -> str:
    return re.sub(rf"(?<![\w.])({COMMAND_WORDS})(?![\w.])", rf"\1{SUFFIX}", text)


def _dump(values: Mapping[str, ArrayLike]) -> str:
    return r_dump({_escape(name): value for name, value in values.items()})


def _script(
    modules: Sequence[str], monitors: Sequence[str], *, has_data: bool, warmup: int, kept: int, thin: int
) -> str:
    step = _iterations_per_star(warmup + kept)
    commands = [
        *(f"load {module}" for module in modules),
        'model in "../model.bug"',
        'data in "../data.R"' if has_data else "",
        "compile, nchains(1)",
        'parameters in "inits.R"',
        "initialize",
        f"update {warmup}, by({step})",  # the first update adapts in its first half
        *(f"monitor {_escape(monitor)}, thin({thin})" for monitor in monitors),
        f"update {kept}, by({step})",
        "coda *" if monitors else "",
        'parameters to "end.R"',
        "exit",
    ]
    return "".join(f"{command}\n" for command in commands if command)


def _iterations_per_star(total: int) -> int:
    return max(1, total // PROGRESS_STEPS)


class _Processes:
    """The chains of one run. When one fails, or the user interrupts, all are ended and no more start."""

    def __init__(self, program: Path) -> None:
        self._program = program
        self._started: list[subprocess.Popen[bytes]] = []
        self._lock = Lock()
        self._stopped = False

    def run_all(self, folders: list[Path], total: int) -> None:
        with chain_progress("JAGS", len(folders), total) as update, ThreadPoolExecutor(os.cpu_count()) as pool:
            try:
                runs = [pool.submit(self._run, folder, total, partial(update, i)) for i, folder in enumerate(folders)]
                for run in as_completed(runs):
                    run.result()
            finally:
                with self._lock:
                    self._stopped = True
                    for process in self._started:
                        process.kill()

    def _run(self, folder: Path, total: int, update: Callable[[int], None]) -> None:
        with self._lock, (folder / "errors").open("wb") as errors:
            if self._stopped:
                return
            process = subprocess.Popen(
                [self._program, "../script"],
                cwd=folder,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
            self._started.append(process)
        printed = b""
        with process:
            assert process.stdout
            while chunk := os.read(process.stdout.fileno(), 4096):
                printed += chunk
                update(min(total, printed.count(STAR) * _iterations_per_star(total)))
        _check(process.returncode, printed.decode(errors="replace"), (folder / "errors").read_text(errors="replace"))

    def _environment(self) -> dict[str, str]:
        if not toolchain.WINDOWS:
            return dict(os.environ)
        # Elsewhere `jags` is a shell script that sets these.
        path = f"{self._program.parent}{os.pathsep}{os.environ['PATH']}"
        return {**os.environ, "PATH": path, "LTDL_LIBRARY_PATH": str(self._program.parents[1] / "modules")}


def _check(status: int, printed: str, errors: str) -> None:
    """JAGS carries on, and exits with 0, after a module or a monitor has failed."""
    lines = re.findall(r"^Loading module: \w+: (?!ok).*", printed, re.MULTILINE) + HARMLESS.sub("", errors).split("\n")
    if status == 0 and not any(line.startswith(("Loading module", "Failed to set")) for line in lines):
        return
    text = ""
    for line in filter(None, (" ".join(line.replace(SUFFIX, "").split()) for line in lines)):
        joint = "" if not text else " " if text[-1] in ".:" or line[0].islower() else ". "
        text += joint + line
    line_number = re.search(r"on line (\d+)", text)
    node = NODE.search(text)
    raise JagsFailed(
        f"JAGS stopped: {text}" if text else f"JAGS stopped with status {status} and gave no reason",
        int(line_number[1]) if line_number else None,
        node[1] if node else None,
    )
