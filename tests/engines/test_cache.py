import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import bugs2x
from bugs2x.engines import cache

USER = """
import sys
from bugs2x.engines import cache
for name in sys.argv[1:]:
    cache.made_once("kind", name, lambda draft: (draft / "file").write_bytes(bytes(1000)))
print(flush=True)
sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BUGS2X_CACHE", str(tmp_path))


def user_of(*names):
    """A process that has these builds in use until its input is closed."""
    process = subprocess.Popen([sys.executable, "-c", USER, *names], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.readline()
    return process


def kept():
    return sorted(folder.name for folder in cache.builds().glob("kind/*/"))


def write_whole(draft):
    (draft / "file").write_text("whole")


def test_of_many_who_ask_one_fills_the_folder():
    fills = []

    def fill(draft):
        fills.append(kept())
        write_whole(draft)

    with ThreadPoolExecutor(8) as pool:
        texts = set(pool.map(lambda _: (cache.made_once("kind", "a", fill) / "file").read_text(), range(8)))
    assert (texts, fills) == ({"whole"}, [[]])


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "file").write_text("whale"),
        lambda folder: (folder / "file").unlink(),
        lambda folder: (folder / "file").chmod(0o755),
        lambda folder: os.truncate(folder / cache.CHECKSUMS, 5),
        lambda folder: (folder / cache.CHECKSUMS).write_text("[1]"),
    ],
)
def test_a_damaged_build_is_made_again(damage):
    damage(cache.made_once("kind", "a", write_whole))
    assert (
        cache.made_once("kind", "a", lambda draft: (draft / "file").write_text("new")) / "file"
    ).read_text() == "new"


def test_past_the_limit_the_longest_unused_go_but_none_in_use(monkeypatch):
    with user_of("held") as holder:
        user_of("a", "b", "c", "a").communicate()
        monkeypatch.setenv("BUGS2X_CACHE_GB", "3.5e-6")
        user_of("d").communicate()
        assert kept() == ["a", "d", "held"]
        assert bugs2x.setup(clear_cache=True).cache.builds == 1
        holder.kill()
    (cache.root() / "engines").mkdir()
    assert "holds 0 builds in 0.00 GB" in str(bugs2x.setup(clear_cache=True))
    assert [path.name for path in cache.builds().iterdir()] == ["kind"]
    assert (cache.root() / "engines").exists()


def test_a_build_may_need_another_under_a_limit_of_nothing(monkeypatch):
    user_of("a").communicate()
    (cache.builds() / "kind" / "a" / "file").unlink()
    monkeypatch.setenv("BUGS2X_CACHE_GB", "0")
    made = cache.made_once(
        "kind", "a", lambda draft: (draft / "file").symlink_to(cache.made_once("header", "b", write_whole) / "file")
    )
    assert (made / "file").read_text() == "whole"


def test_a_limit_that_is_no_number(monkeypatch):
    monkeypatch.setenv("BUGS2X_CACHE_GB", "4 GB")
    with pytest.raises(bugs2x.BadInput, match="BUGS2X_CACHE_GB must be a number"):
        bugs2x.setup()
