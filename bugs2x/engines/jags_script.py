"""Runs JAGS's own command-line program, one process for each chain."""

from __future__ import annotations

import math
import os
import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from itertools import pairwise
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bugs2x.engines import toolchain
from bugs2x.engines.coda import read_coda
from bugs2x.engines.console import chain_progress
from bugs2x.engines.draws import Floats
from bugs2x.engines.scratch import check_room, workspace
from bugs2x.engines.waiting import awaited
from bugs2x.errors import Unsupported
from bugs2x.targets.bugs.data_files import r_dump

PROGRESS_STEPS = 50
STAR, UPDATING = b"*", b"Updating "
MOST_PIECES, ITERATIONS_IN_A_PIECE = 200, 25
DIGITS = 6
"""Of the numbers that JAGS writes."""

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


class Output(NamedTuple):
    values: dict[str, Floats]
    """Each monitored variable as (chain, draw, ...). JAGS reports an array of one element as a scalar."""
    ends: list[str]
    """Of each chain. They can be given as `inits`."""
    length: int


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
    cores: int | None = None,
    report: Callable[[Output], None] | None = None,
    report_every: float = math.inf,
    most_seconds: float = math.inf,
) -> Output:
    """`report` is given the output so far, every so many seconds. The draws are the same with it and without."""
    n_pieces = min(max(draws * thin // ITERATIONS_IN_A_PIECE, 1), draws, MOST_PIECES) if report else 1
    lengths = [last - first for first, last in pairwise(draws * n // n_pieces for n in range(n_pieces + 1))]
    data_text, total = _dump(data), warmup + draws * thin
    stars = sum(-(-n // _iterations_per_star(total)) for n in [warmup, *(length * thin for length in lengths)])
    script = _script(modules, monitors, has_data=bool(data_text), warmup=warmup, lengths=lengths, thin=thin)
    seeds = np.random.default_rng(seed).choice(2**31 - 1, len(inits), replace=False) + 1
    program = toolchain.jags()
    with workspace() as scratch:
        (scratch / "model.bug").write_text(_escape(model) + "\n", encoding="utf-8")
        (scratch / "data.R").write_text(data_text)
        (scratch / "script").write_text(script)
        folders = [scratch / f"chain{chain}" for chain in range(len(inits))]
        for folder, values, chain_seed in zip(folders, inits, seeds):
            folder.mkdir()
            generator = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {chain_seed}\n'
            (folder / "inits.R").write_text(values if isinstance(values, str) else generator + _dump(values))
        pieces = _Pieces(folders, lengths, has_coda=bool(monitors))

        def look(finished: int) -> None:
            if report and finished > pieces.count:
                check_room(scratch)
                report(pieces.up_to(finished))

        # Chains that waited for a core would have nothing to report.
        at_once = len(folders) if report else cores or os.cpu_count()
        _Processes(program, folders, total, stars).run_all(at_once, look, report_every, most_seconds)
        return pieces.up_to(n_pieces)


class _Pieces:
    """The files that the chains write after each `update`. Those that have been read are deleted."""

    def __init__(self, folders: Sequence[Path], lengths: Sequence[int], *, has_coda: bool) -> None:
        self._folders, self._lengths, self._has_coda = folders, lengths, has_coda
        self._values: list[dict[str, Floats]] = []
        self.count = 0

    def up_to(self, count: int) -> Output:
        ends = [(folder / f"end{count - 1}.R").read_text() for folder in self._folders]
        for n in range(self.count, count):
            chains = [folder / f"piece{n}.chain1.txt" for folder in self._folders]
            self._values.append(read_coda(self._folders[0] / f"piece{n}.index.txt", chains) if self._has_coda else {})
            for folder in self._folders:
                for name in (f"piece{n}.chain1.txt", f"piece{n}.index.txt", f"end{n}.R"):
                    (folder / name).unlink(missing_ok=True)
        self.count = count
        values = {
            name.removesuffix(SUFFIX): np.concatenate([piece[name] for piece in self._values], axis=1)
            for name in self._values[0]
        }
        return Output(values, ends, sum(self._lengths[:count]))


def _escape(text: str) -> str:
    return re.sub(rf"(?<![\w.])({COMMAND_WORDS})(?![\w.])", rf"\1{SUFFIX}", text)


def _dump(values: Mapping[str, ArrayLike]) -> str:
    return r_dump({_escape(name): value for name, value in values.items()})


def _script(
    modules: Sequence[str], monitors: Sequence[str], *, has_data: bool, warmup: int, lengths: Sequence[int], thin: int
) -> str:
    step = _iterations_per_star(warmup + sum(lengths) * thin)
    commands = [
        *(f"load {module}" for module in modules),
        'model in "../model.bug"',
        'data in "../data.R"' if has_data else "",
        "compile, nchains(1)",
        'parameters in "inits.R"',
        "initialize",
        f"update {warmup}, by({step})",  # the first update adapts in its first half
    ]
    for n, length in enumerate(lengths):
        commands += [
            *(f"monitor {_escape(monitor)}, thin({thin})" for monitor in monitors),
            f"update {length * thin}, by({step})",
            f'coda *, stem("piece{n}.")' if monitors else "",
            f'parameters to "end{n}.R"',
            *(f"monitor clear {_escape(monitor)}" for monitor in monitors),
        ]
    return "".join(f"{command}\n" for command in [*commands, "exit"] if command)


def _iterations_per_star(total: int) -> int:
    return max(1, total // PROGRESS_STEPS)


class _Processes:
    """The chains of one run. When one fails, or the user interrupts, all are ended and no more start."""

    def __init__(self, program: Path, folders: Sequence[Path], iterations: int, stars: int) -> None:
        """Each chain prints so many `stars` in the course of its `iterations`."""
        self._program, self._folders, self._iterations, self._stars = program, folders, iterations, stars
        self._printed = dict.fromkeys(folders, b"")
        self._started: list[subprocess.Popen[bytes]] = []
        self._lock = Lock()
        self._stopped = False

    def run_all(self, at_once: int | None, look: Callable[[int], None], every: float, most: float) -> None:
        """`look` is told how many pieces all the chains have written."""

        def look_in() -> None:
            # A piece is written once the next has begun, and the warm-up is none.
            look(min(printed.count(UPDATING) for printed in self._printed.values()) - 2)

        with (
            chain_progress("JAGS", len(self._folders), self._iterations) as update,
            ThreadPoolExecutor(at_once) as pool,
        ):
            try:
                runs = [pool.submit(self._run, folder, partial(update, n)) for n, folder in enumerate(self._folders)]
                awaited(lambda timeout: [run.result() for run in as_completed(runs, timeout)], look_in, every, most)
            finally:
                with self._lock:
                    self._stopped = True
                    for process in self._started:
                        process.kill()

    def _run(self, folder: Path, update: Callable[[int], None]) -> None:
        with self._lock, (folder / "errors").open("wb") as errors:
            if self._stopped:
                return
            try:
                process = subprocess.Popen(
                    [self._program, "../script"],
                    cwd=folder,
                    env=self._environment(),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                )
            except OSError as error:
                raise JagsFailed(f"cannot start {self._program}: {error.strerror}") from None
            self._started.append(process)
        with process:
            assert process.stdout
            while chunk := os.read(process.stdout.fileno(), 4096):
                self._printed[folder] += chunk
                update(self._printed[folder].count(STAR) * self._iterations // self._stars)
        printed = self._printed[folder].decode(errors="replace")
        _check(process.returncode, printed, (folder / "errors").read_text(errors="replace"))

    def _environment(self) -> dict[str, str]:
        if not toolchain.WINDOWS:
            return dict(os.environ)
        # Elsewhere `jags` is a shell script that sets these.
        path = f"{self._program.parent}{os.pathsep}{os.environ['PATH']}"
        return {**os.environ, "PATH": path, "LTDL_LIBRARY_PATH": str(self._program.parents[1] / "modules")}


def _check(status: int, printed: str, errors: str) -> None:
    """JAGS carries on, and exits with 0, after a module, a monitor or the reading of values has failed."""
    lines = re.findall(r"^Loading module: \w+: (?!ok).*", printed, re.MULTILINE) + HARMLESS.sub("", errors).split("\n")
    if status == 0 and not any(line.startswith(("Loading module", "Failed to", "syntax error")) for line in lines):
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
