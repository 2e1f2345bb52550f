"""The folder of a batch: a draws file and a record for each fit that is done."""

from __future__ import annotations

import json
import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from bugs2x.batching.data_sets import relative_file
from bugs2x.batching.fit import Columns, Fit, Outcome
from bugs2x.errors import BadInput
from bugs2x.results.files import write_text, writing

SUMMARY, FITS, MARK = "summary.csv", "fits.csv", "batch.json"
DRAWS, RECORDS, OUTDATED = "draws", "records", "outdated"


@dataclass(frozen=True)
class Shelf:
    """A fit is on it once its record is, which is written last and removed first."""

    root: Path

    def draws(self, name: str) -> Path:
        return self.root / DRAWS / relative_file(name, ".nc")

    def record(self, name: str) -> Path:
        return self.root / RECORDS / relative_file(name, ".json")

    def fit(self, name: str) -> Fit | None:
        return self._fit_in(self.record(name))

    def fits(self) -> list[Fit]:
        return list(filter(None, map(self._fit_in, (self.root / RECORDS).rglob("*.json"))))

    def table(self, name: str) -> Columns:
        table: Columns = json.loads(self.record(name).read_bytes())["table"]
        return table

    def put(self, outcome: Outcome) -> None:
        draws, record = self._vacated(outcome.fit.name)
        with writing(draws) as draft:
            draft.write_bytes(outcome.draws)
        write_text(record, json.dumps({"fit": asdict(outcome.fit), "size": len(outcome.draws), "table": outcome.table}))

    def move(self, name: str, other: Shelf) -> None:
        draws, record = other._vacated(name)
        self.draws(name).replace(draws)
        self.record(name).replace(record)

    def remove(self, name: str) -> None:
        for file in (self.record(name), self.draws(name)):
            file.unlink(missing_ok=True)
            with suppress(OSError):  # it stops at the first folder that is not empty
                for folder in file.parents:
                    folder.rmdir()

    def _vacated(self, name: str) -> tuple[Path, Path]:
        self.record(name).unlink(missing_ok=True)
        for file in (files := (self.draws(name), self.record(name))):
            file.parent.mkdir(parents=True, exist_ok=True)
        return files

    def _fit_in(self, file: Path) -> Fit | None:
        """None if it is damaged. The draws may have grown, by `run --continue`."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads(file.read_bytes())
            fit = Fit(**record["fit"])
            if file == self.record(fit.name) and self.draws(fit.name).stat().st_size >= record["size"]:
                return fit
        return None


class Folder:
    """A fit that no longer holds is set aside until a new one replaces it, so a slip in a command loses nothing."""

    def __init__(self, path: Path) -> None:
        self.path, self.current, self._outdated = path, Shelf(path), Shelf(path / OUTDATED)
        self.tables = [path / SUMMARY, path / FITS]

    @contextmanager
    def opened(self) -> Iterator[None]:
        own = (SUMMARY, FITS, DRAWS, RECORDS, OUTDATED)
        taken = [name for name in own if (self.path / name).exists()]
        if (taken or (self.path / MARK).exists()) and self._earlier_seed() is None:
            message = f"{self.path} has {(taken or [MARK])[0]}, but is not the folder of a batch"
            raise BadInput(message, advice="choose another with -o")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path / ".lock", timeout=0):
                yield
        except Timeout:
            raise BadInput(f"another batch is writing to {self.path}", advice="wait for it to end") from None
        except OSError as error:
            raise BadInput(f"cannot write to {self.path}: {error.strerror or error}") from error

    def settle_seed(self, given: int | None) -> int:
        """Without one, that of the last run, whose fits then still hold."""
        seed = next(each for each in (given, self._earlier_seed(), _new_seed()) if each is not None)
        write_text(self.path / MARK, json.dumps({"bugs2x batch": {"seed": int(seed)}}))
        return int(seed)

    def start(self, settings: str) -> None:
        for table in self.tables:
            table.unlink(missing_ok=True)
        for fit in self.current.fits():
            if fit.settings != settings:
                self.set_aside(fit.name)

    def done(self, wanted: Fit) -> Fit | None:
        for shelf in (self.current, self._outdated):
            fit = shelf.fit(wanted.name)
            if fit and wanted.is_same_as(fit):
                if shelf is self._outdated:
                    shelf.move(fit.name, self.current)
                    shelf.remove(fit.name)
                return fit
        self.set_aside(wanted.name)
        return None

    def set_aside(self, name: str) -> None:
        if self.current.fit(name):
            self.current.move(name, self._outdated)
        self.current.remove(name)

    def keep(self, outcome: Outcome) -> None:
        self.current.put(outcome)
        self._outdated.remove(outcome.fit.name)

    def _earlier_seed(self) -> int | None:
        with suppress(OSError, ValueError, KeyError, TypeError):
            return int(json.loads((self.path / MARK).read_bytes())["bugs2x batch"]["seed"])
        return None


def _new_seed() -> int:
    return random.SystemRandom().randrange(2**31)
