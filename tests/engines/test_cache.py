from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bugs2x.engines import cache


def test_of_many_who_ask_one_fills_the_folder(tmp_path: Path) -> None:
    fills = []

    def fill(draft: Path) -> None:
        fills.append((tmp_path / "made").exists())
        (draft / "file").write_text("whole")

    with ThreadPoolExecutor(8) as pool:
        texts = set(pool.map(lambda _: (cache.made_once(tmp_path / "made", fill) / "file").read_text(), range(8)))
    assert (texts, fills) == ({"whole"}, [False])


def test_an_interrupted_fill_leaves_nothing(tmp_path: Path) -> None:
    def fill(draft: Path) -> None:
        (draft / "file").write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.made_once(tmp_path / "made", fill)
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == []


def test_clear_removes_builds_and_keeps_engines(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("BUGS2X_CACHE", str(tmp_path))
    (tmp_path / "engines").mkdir()
    (cache.builds() / "stan").mkdir(parents=True)
    cache.clear()
    cache.clear()
    assert [path.name for path in tmp_path.iterdir()] == ["engines"]
