"""What a batch returns: its fits, and the two tables of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from bugs2x.batching.fit import Fit
from bugs2x.batching.folder import Folder
from bugs2x.errors import BadInput, did_you_mean, in_words, printable
from bugs2x.results import exports

if TYPE_CHECKING:
    from bugs2x.results.result import Result

MOST_PROBLEMS, NAMES_SHOWN = 5, 4


class Fits(Mapping[str, "Result"]):
    """The results of a batch, by the names of their data sets. Each is read from its file when it is asked for."""

    def __init__(self, folder: Folder, fits: Sequence[Fit], skipped: int) -> None:
        self._folder, self._fits, self._skipped = folder, fits, skipped
        self._done = {fit.name: fit for fit in fits if not fit.error}

    def __getitem__(self, name: str) -> Result:
        from bugs2x.results.result import Result

        if (name := str(name)) not in self._done:
            raise KeyError(f"{name} failed" if name in self.errors else f"{name}; {did_you_mean(name, self._done)}")
        return Result.load(self._folder.current.draws(name))

    def __contains__(self, name: object) -> bool:
        return str(name) in self._done

    def __iter__(self) -> Iterator[str]:
        return iter(self._done)

    def __len__(self) -> int:
        return len(self._done)

    def __repr__(self) -> str:
        counts = {"from an earlier run": self._skipped, "in doubt": len(self.doubts)}
        remarks = ", ".join(f"{count} {remark}" for remark, count in counts.items() if count)
        done = f"{len(self)} of {len(self._fits)} fits are done" + f" ({remarks})" * bool(remarks)
        return f"{done}. The tables are {' and '.join(map(str, self._folder.tables))}."

    @property
    def errors(self) -> dict[str, str]:
        """Why each fit that failed did."""
        return {fit.name: fit.error for fit in self._fits if fit.error}

    @property
    def doubts(self) -> dict[str, list[str]]:
        """For each fit that has any, the reasons not to trust its draws."""
        return {fit.name: fit.doubts for fit in self._fits if fit.doubts}

    @property
    def exit_status(self) -> int:
        """That of the command: a failure counts before a doubt."""
        return min((fit.exit_status for fit in self._fits if fit.exit_status), default=0)

    @property
    def problems(self) -> list[str]:
        """The first few errors, with equal ones together, and the fits that have doubts or warnings."""
        names = defaultdict(list)
        for name, error in self.errors.items():
            names[error].append(name)
        lines = [f"{_some(group)} failed:\n{error}" for error, group in list(names.items())[:MOST_PROBLEMS]]
        others = {
            "failed too": [name for group in list(names.values())[MOST_PROBLEMS:] for name in group],
            "may not be trusted": list(self.doubts),
            "gave warnings": [fit.name for fit in self._fits if any("warning:" in line for line in fit.notes)],
        }
        table = self._folder.tables[1]
        return lines + [f"warning: {_some(group)} {what}; see {table}" for what, group in others.items() if group]

    def summary(self) -> pd.DataFrame:
        """A row for each node of each fit, as in `summary.csv`."""
        shelf = self._folder.current
        if not all(fit.is_same_as(shelf.fit(name)) for name, fit in self._done.items()):
            raise BadInput(f"a later batch has changed {self._folder.path}")
        frames = [pd.DataFrame({"data": name, **shelf.table(name)}) for name in self]
        frame = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=["data", "node"])
        if "label" in frame:
            frame.insert(2, "label", frame.pop("label").fillna(""))
        return frame

    def status(self) -> pd.DataFrame:
        """A row for each fit, as in `fits.csv`."""
        frame = pd.DataFrame([self._row(fit) for fit in self._fits], columns=None if self._fits else ["data"])
        words = [title for title in ("draws", "message", "notes") if title in frame]
        return frame[[*frame.columns.drop(words), *words]]

    def _row(self, fit: Fit) -> dict[str, object]:
        draws = self._folder.current.draws(fit.name).relative_to(self._folder.path).as_posix()
        return {
            "data": fit.name,
            "status": "failed" if fit.error else "in doubt" if fit.doubts else "done",
            "engine": fit.engine,
            "seed": fit.seed,
            **fit.figures,
            "draws": "" if fit.error else draws,
            "message": fit.error or " ".join(fit.doubts),
            "notes": "\n".join(fit.notes),
        }

    def write_tables(self) -> None:
        for frame, path in zip((self.summary(), self.status()), self._folder.tables):
            _write(frame, path)


def _some(names: Sequence[str]) -> str:
    return in_words(map(printable, names), NAMES_SHOWN)


def _write(frame: pd.DataFrame, path: Path) -> None:
    def cell(value: str | float | None) -> str:
        return (
            exports.inert(value)
            if isinstance(value, str)
            else exports.number_text(float("nan" if value is None else value))
        )

    rows = (map(cell, row) for row in frame.itertuples(index=False, name=None))
    exports.write_rows(path, chain([frame.columns], rows))
