import subprocess
from pathlib import Path

import pytest

import bugs2x
from bugs2x.engines import toolchain
from bugs2x.errors import BadInput, Unsupported


def make_bare(monkeypatch: pytest.MonkeyPatch, home: Path) -> None:
    for name, value in {"HOME": home, "BUGS2X_CACHE": home / "cache", "BUGS2X_NO_INSTALL": 1}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("CMDSTAN", raising=False)


def test_stanc_runs() -> None:
    assert subprocess.check_output([toolchain.stanc(), "--version"], text=True).startswith("stanc3 v2.")


def test_installing_can_be_forbidden(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    make_bare(monkeypatch, tmp_path)
    assert toolchain.status()[0] == toolchain.Status("stan", None)
    with pytest.raises(Unsupported, match="bugs2x setup stan"):
        toolchain.cmdstan()


def test_engines_on_the_machine_are_used_and_never_removed(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    cmdstan, jags = toolchain.cmdstan(), toolchain.jags()
    make_bare(monkeypatch, tmp_path)
    monkeypatch.setenv("CMDSTAN", str(cmdstan))
    monkeypatch.setenv("JAGS_HOME", str(jags.parents[1]))
    toolchain.remove("stan")
    assert toolchain.status() == [toolchain.Status("stan", cmdstan), toolchain.Status("jags", jags)]


def test_the_newest_usable_cmdstan_in_the_home_folder_wins(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    cmdstan = toolchain.cmdstan()
    make_bare(monkeypatch, tmp_path)
    (tmp_path / ".cmdstan/cmdstan-2.101.0").mkdir(parents=True)
    for version in ("2.39.0", "2.100.0"):
        (tmp_path / f".cmdstan/cmdstan-{version}").symlink_to(cmdstan)
    assert toolchain.cmdstan().name == "cmdstan-2.100.0"


def test_an_unknown_engine_is_bad_input() -> None:
    with pytest.raises(BadInput, match="did you mean jags"):
        bugs2x.setup("jag", remove=True)
