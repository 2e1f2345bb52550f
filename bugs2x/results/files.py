"""Files that appear whole or not at all, and never in the place of an input."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bugs2x.errors import BadInput


@contextmanager
def writing_all(paths: Sequence[str | os.PathLike[str]]) -> Iterator[list[Path]]:
    """Yields the paths of drafts, which take the files' places once all of them are on the disk."""
    with _reporting(*paths), ExitStack() as folders:
        drafts = [folders.enter_context(_draft_for(Path(path))) for path in paths]
        yield drafts
        moves = {draft: os.path.realpath(path) for draft, path in zip(drafts, paths) if draft != Path(path)}
        for draft, target in moves.items():
            with draft.open("ab") as stream:
                os.fsync(stream)
            with suppress(OSError):  # there is no earlier file, or its file system has no permissions
                shutil.copymode(target, draft)
        for draft, target in moves.items():
            draft.replace(target)


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[Path]:
    with writing_all([path]) as (draft,):
        yield draft


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with writing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def check_outputs(outputs: Sequence[Path], read: Iterable[str | os.PathLike[str]]) -> None:
    """Refuses, before any work, an output that cannot be written or that would replace a file that is `read`."""
    inputs = [0 if os.fspath(file) == "-" else file for file in read]  # standard input may come from a file
    places = [os.path.normcase(os.path.realpath(output)) for output in outputs]
    for output, place in zip(outputs, places):
        if places.count(place) > 1:
            raise BadInput(f"two of the outputs would be written to {output}")
        if os.path.isdir(output):
            raise BadInput(f"cannot write {output}: it is a folder")
        if not os.path.isdir(os.path.dirname(place)) and not is_stream(output):
            raise BadInput(f"cannot write {output}: its folder does not exist")
        if os.path.isfile(output) and any(_is_same(output, file) for file in inputs):
            raise BadInput(f"writing {output} would replace an input", advice="choose another name")
        with _reporting(output), _draft_for(output) as draft:
            if os.path.exists(output) and not os.access(output, os.W_OK):
                raise PermissionError(errno.EACCES, "it is read-only")
            if draft != output:
                draft.write_bytes(b"\n")


def is_stream(path: Path) -> bool:
    """A pipe or a device, which is written to and never replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


def is_netcdf(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as stream:
        if stream.read(4).startswith((b"\x89HDF", b"CDF")):
            return True
    return ".nc" in map(str.lower, file.suffixes[-2:])


def check_ending(path: str | os.PathLike[str], endings: Sequence[str], what: str) -> None:
    if Path(path).suffix.lower() not in endings:
        raise BadInput(f"cannot write {what} to {path}", advice=f"end its name in {' or '.join(endings)}")


@contextmanager
def _draft_for(target: Path) -> Iterator[Path]:
    from bugs2x.engines.scratch import scratch  # which a translation that is only printed need not wait for

    if is_stream(target):
        yield target
    else:
        with scratch(Path(os.path.realpath(target)).parent) as folder:
            yield folder / target.name


@contextmanager
def _reporting(*paths: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"cannot write {', '.join(map(str, paths))}: {error.strerror or error}") from error


def _is_same(output: Path, file: int | str | os.PathLike[str]) -> bool:
    try:
        return os.path.samestat(output.stat(), os.stat(file))
    except (OSError, ValueError):  # what stands for a model may be its text
        return False
