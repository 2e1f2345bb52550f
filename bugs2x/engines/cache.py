"""The user's cache: installed engines under `engines/`, and all that is built under `builds/`."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from platformdirs import user_cache_path


def root() -> Path:
    return Path(os.environ.get("BUGS2X_CACHE") or user_cache_path("bugs2x", appauthor=False)).expanduser().absolute()


def builds() -> Path:
    return root() / "builds"


def key(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:20]


def lock(folder: Path) -> FileLock:
    folder.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(folder.with_name(f"{folder.name}.lock"))


def made_once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """`folder`, which appears whole or not at all. Of all who ask for it, one runs `fill` on an empty draft."""
    if not folder.exists():
        with lock(folder), TemporaryDirectory(prefix="draft-", dir=folder.parent) as scratch:
            if not folder.exists():
                draft = Path(scratch, folder.name)
                draft.mkdir()
                fill(draft)
                draft.rename(folder)
    return folder


def clear() -> None:
    """Remove all builds. The engines stay."""
    if builds().exists():
        shutil.rmtree(builds())
