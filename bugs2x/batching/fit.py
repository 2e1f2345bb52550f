"""One fit: what is sent to a worker, how it is run there, and what comes back."""

from __future__ import annotations

import pickle
import traceback
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bugs2x import api
from bugs2x.errors import UNTRUSTWORTHY, Bugs2xError, Unsupported

type Columns = dict[str, list[Any]]


@dataclass(frozen=True)
class Fit:
    name: str
    settings: str = ""
    """A digest of the model, the shared data and the options."""
    key: str = ""
    """A digest of its own data and seed."""
    seed: int | None = None
    engine: str = ""
    figures: dict[str, float] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str = ""
    exit_status: int = 0
    """As `bugs2x run` would end."""

    def is_same_as(self, other: Fit | None) -> bool:
        """Whether the same model, data, options and seed make both."""
        return other is not None and (self.settings, self.key) == (other.settings, other.key)

    def failed(self, error: Bugs2xError) -> Fit:
        return replace(self, error=str(error), exit_status=error.exit_status)


@dataclass(frozen=True)
class Task:
    fit: Fit
    arguments: bytes = field(repr=False)
    """Those of `run`, pickled, so that only the process that fits has to open them."""
    version: str = field(default_factory=lambda: version("bugs2x"))


@dataclass(frozen=True)
class Outcome:
    fit: Fit
    table: Columns = field(default_factory=dict, repr=False)
    draws: bytes = field(default=b"", repr=False)
    """A netCDF file."""
    has_died: bool = False
    """Its process was killed, or crashed."""


def perform(task: Task, scratch: Path) -> Outcome:
    try:
        return _fitted(task, scratch / "draws.nc")
    except Bugs2xError as error:
        return Outcome(task.fit.failed(error))
    except Exception:  # a fault of bugs2x, or a lack of memory, which other data sets may not meet
        return Outcome(task.fit.failed(Bugs2xError(traceback.format_exc().strip())))


def _fitted(task: Task, file: Path) -> Outcome:
    if (own := version("bugs2x")) != task.version:
        raise Unsupported(f"a worker has bugs2x {own}, and not {task.version}", advice="install the same everywhere")
    arguments = pickle.loads(task.arguments)
    result = api.run(**arguments, save_every=0)
    result.save(file)
    diagnostics = result.diagnostics
    figures = {"smallest ESS": diagnostics.min_ess, "largest R-hat": diagnostics.max_rhat}
    figures |= {"divergent": diagnostics.divergent_share, "seconds": result.draws.seconds}
    if arguments.get("criteria"):
        criteria = result.criteria()
        figures |= {"DIC": criteria.total.dic, "pD": criteria.total.pd}
        figures |= {"WAIC": criteria.waic.value, "LOO": criteria.loo.value}
    status = UNTRUSTWORTHY if result.doubts else 0
    fit = replace(task.fit, engine=result.draws.engine, figures=figures, doubts=result.doubts, exit_status=status)
    return Outcome(fit, result.summary().reset_index().to_dict("list"), file.read_bytes())
