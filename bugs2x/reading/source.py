"""Files to text."""

from __future__ import annotations

from pathlib import Path

from bugs2x.errors import BadInput, Source


def read_source(path: str | Path) -> Source:
    file = Path(path)
    try:
        if file.is_dir():
            raise BadInput(f"{path} is a folder", advice="name a file inside it")
        text = file.read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        raise BadInput(f"there is no file {path}", advice="check the name and the working folder") from None
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
    if "\0" in text:
        raise BadInput(f"{path} is not plain text in UTF-8", advice="save it as plain text, with the encoding UTF-8")
    return Source(str(path), text)
