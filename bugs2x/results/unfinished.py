"""The file in which a long run is saved as it goes, and from which it is completed after a kill."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from types import TracebackType
from typing import Any

from bugs2x.engines import cache
from bugs2x.engines.console import note
from bugs2x.engines.draws import Draws
from bugs2x.engines.job import Job, Stopwatch
from bugs2x.errors import BadInput
from bugs2x.results.files import is_stream
from bugs2x.results.origin import Origin
from bugs2x.results.questions import Questions
from bugs2x.results.versions import versions_for

ENDING = ".partial"


@dataclass(frozen=True)
class Plan:
    """What a run was asked for."""

    draws: int | None = None
    """As it was given."""
    total: int | None = None
    """In each chain, with those of the run that it continued."""
    seconds_left: float | None = None
    questions: Questions = field(default_factory=Questions)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Plan:
        asked = record["questions"]
        questions = Questions(asked["queries"], list(map(tuple, asked["predictions"])), asked["criteria"])
        return cls(record["draws"], record["total"], record["seconds_left"], questions)


def partial_file(output: Path) -> Path:
    return Path(f"{output}{ENDING}")


class Saver:
    """A context for a run, and for the writing of its results. The file stays if anything goes wrong."""

    def __init__(self, job: Job, origin: Origin, plan: Plan, output: Path | None, continued: Path | None) -> None:
        """`continued` is the file of the run that this one goes on with."""
        if output is None or is_stream(output):
            name = cache.key(origin.source.text, origin.digest, job.seed)[:6]
            output = Path(f"bugs2x-{name}.nc")
        self._output, self._file = output, partial_file(output)
        self._origin, self._plan, self._watch = origin, plan, Stopwatch()
        self._is_own = continued is not None and os.path.isfile(self._file) and self._file.samefile(continued)
        self._has_complained = False

    def watching(self, job: Job, seconds: float) -> Job:
        if not seconds:
            return job
        if os.path.exists(self._file) and not self._is_own:
            advice = f"`{self._command}` completes it; or delete that file to start afresh"
            raise BadInput(f"{self._file} holds a run that has not finished", advice=advice)
        return replace(job, save=self._save, save_every=seconds)

    def discard(self) -> None:
        if self._is_own and os.path.exists(self._file):
            self._file.unlink()

    def __enter__(self) -> Saver:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is None:
            self.discard()
        elif self._is_own and os.path.exists(self._file):
            note(f"The draws up to the last save are in {self._file}. `{self._command}` completes the run.")

    @property
    def _command(self) -> str:
        return shlex.join(["bugs2x", "run", "--continue", str(self._output)])

    def _save(self, draws: Draws) -> None:
        from bugs2x.results import netcdf

        if not draws.values or draws.shape[1] == self._plan.total:  # nothing to keep, or to add
            return
        left = self._plan.seconds_left
        plan = replace(self._plan, seconds_left=left and max(left - self._watch.seconds, 1))
        contents = netcdf.Contents(draws, self._origin, versions_for(draws.engine), plan=asdict(plan))
        was_own, self._is_own = self._is_own, True
        try:
            netcdf.save(netcdf.to_tree(contents), self._file)
        except BadInput as error:
            if not self._has_complained:
                note(f"warning: {error.message}; the run goes on, and tries again later.")
            self._has_complained = True
        else:
            if not was_own:
                note(f"Saving to {self._file} as the run goes on. If it is killed, `{self._command}` completes it.")
