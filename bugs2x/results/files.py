"""Files that appear whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from bugs2x.errors import BadInput


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields the path of a draft, which takes the file's place if all goes well."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # a pipe or a device must stay what it is
            yield target
            return
        with TemporaryDirectory(prefix=".bugs2x-", dir=target.parent) as scratch:
            yield (draft := Path(scratch, target.name))
            draft.replace(target.resolve())
    except OSError as error:
        raise BadInput(f"cannot write {target}: {error.strerror or error}") from error


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with writing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def is_netcdf(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as stream:
        if stream.read(4).startswith((b"\x89HDF", b"CDF")):
            return True
    return file.suffix.lower() == ".nc"


def check_ending(path: str | os.PathLike[str], endings: Sequence[str], what: str) -> None:
    if Path(path).suffix.lower() not in endings:
        raise BadInput(f"cannot write {what} to {path}", advice=f"end its name in {' or '.join(endings)}")
