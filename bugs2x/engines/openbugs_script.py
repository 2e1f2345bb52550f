"""Runs OpenBUGS through its script interface, one process for each chain."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bugs2x.analysis.model import Array
from bugs2x.engines.coda import read_coda
from bugs2x.engines.console import console
from bugs2x.engines.scratch import workspace
from bugs2x.engines.toolchain import WINDOWS
from bugs2x.engines.waiting import awaited
from bugs2x.errors import Unsupported
from bugs2x.targets.bugs.data_files import bugs_list

RANDOM_STREAMS = 14
DIGITS = 10
WRITTEN = "CODA files written"
_ALL_IS_WELL = re.compile(
    r"OpenBUGS version|model is syntactically correct|data loaded|model compiled|model is (already )?initialized"
    rf"|initial values (loaded|generated)|\d+ updates took|monitor set|{WRITTEN}"
)
"""A script carries on after an error, so any other line of the log is taken for one."""


class OpenBugsFailed(Unsupported):
    """OpenBUGS's own complaint. `line` counts in the model that it was given."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def find_openbugs() -> Path:
    homes = [Path(folder)] if (folder := os.environ.get("OPENBUGS_HOME")) else []
    for variable in ("PROGRAMFILES(X86)", "PROGRAMFILES") if WINDOWS else ():
        homes += sorted(Path(os.environ.get(variable, "C:/")).glob("OpenBUGS/OpenBUGS*"), reverse=True)
    search = os.pathsep.join([*(str(place) for home in homes for place in (home, home / "bin")), *os.get_exec_path()])
    if program := shutil.which("OpenBUGS", path=search):
        return Path(program).absolute()
    raise Unsupported(
        "OpenBUGS is not installed",
        advice="put it on PATH or set OPENBUGS_HOME; or run it elsewhere, and give its CODA files to `compare --with`",
    )


def run_openbugs(
    model: str,
    data: Mapping[str, Array],
    inits: Sequence[Mapping[str, Array]],
    monitors: Sequence[str],
    *,
    warmup: int,
    draws: int,
    thin: int,
    seed: int,
) -> dict[str, Array]:
    """Each monitored variable as (chain, draw, ...), without the elements that are constant."""
    program = find_openbugs()
    if len(inits) > RANDOM_STREAMS:
        raise Unsupported(f"OpenBUGS has only {RANDOM_STREAMS} streams of random numbers", advice="run fewer chains")
    with workspace() as scratch:
        folders = [Path(scratch, f"chain{chain}") for chain in range(len(inits))]
        for chain, (folder, values) in enumerate(zip(folders, inits)):
            folder.mkdir()
            for name, text in (("model", model), ("data", bugs_list(data)), ("inits", bugs_list(values))):
                (folder / f"{name}.txt").write_text(text, encoding="ascii", errors="replace")
            here = f"{folder.as_posix()}/" if WINDOWS else "./"
            commands = [
                'modelDisplay("log")' * WINDOWS,
                f'modelCheck("{here}model.txt")',
                f'modelData("{here}data.txt")' * bool(data),
                "modelCompile(1)",
                f"modelSetRN({(seed + chain) % RANDOM_STREAMS + 1})",
                f'modelInits("{here}inits.txt", 1)' * bool(values),
                "modelGenInits()",
                f"modelPrecision({DIGITS})",
                f"modelUpdate({warmup})",
                *(f'samplesSet("{name}")' for name in monitors),
                f"modelUpdate({draws}, {thin})",
                f'samplesCoda("*", "{here}")' * bool(monitors),
                f'modelSaveLog("{here}log.txt")\nmodelQuit("y")' if WINDOWS else "modelQuit()",
            ]
            (folder / "script.txt").write_text("".join(f"{command}\n" for command in commands if command))
        logs = _run_all(program, folders)
        for log in logs:
            check_log(log, expects_coda=bool(monitors))
        chains = [folder / "CODAchain1.txt" for folder in folders]
        return read_coda(folders[0] / "CODAindex.txt", chains) if monitors else {}


def _run_all(program: Path, folders: Sequence[Path]) -> list[str]:
    def log_of(folder: Path) -> str:
        script = folder / "script.txt"
        command = [str(program), "/PAR", str(script), "/HEADLESS"] if WINDOWS else [str(program)]
        with script.open() as commands:
            done = subprocess.run(command, cwd=folder, stdin=commands, capture_output=True)
        saved = folder / "log.txt"
        return (saved.read_bytes() if saved.exists() else done.stdout + done.stderr).decode(errors="replace")

    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        with console.status("Sampling in OpenBUGS"):
            return [awaited(run.result) for run in [pool.submit(log_of, folder) for folder in folders]]
    except OSError as error:
        raise OpenBugsFailed(f"cannot start {program}: {error.strerror}") from None
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # the workspace ends those that run


def check_log(log: str, *, expects_coda: bool = True) -> None:
    lines = [" ".join(line.split()) for line in log.splitlines() if line.strip()]
    if complaint := next((line for line in lines if not _ALL_IS_WELL.match(line)), None):
        line = re.search(r"error pos \d+ \(error on line (\d+)\)", complaint)
        is_in_model = not any(each.startswith("model is syntactically correct") for each in lines)
        text = complaint.replace(line[0], "").strip() if line else complaint
        raise OpenBugsFailed(f"OpenBUGS stopped: {text[:300]}", int(line[1]) if line and is_in_model else None)
    if expects_coda and WRITTEN not in log:
        raise OpenBugsFailed("OpenBUGS stopped, and gave no reason")
