"""Installs that are killed, damaged, offline or shared. JAGS stands for both engines, as it takes seconds."""

import os
import signal
import socket
from pathlib import Path

import pytest

RUN = "run model.bug --data data.json --engine jags --warmup 100 --draws 100 --seed 1"


@pytest.fixture
def prefix(desk):
    desk.environment |= {"BUGS2X_CACHE": str(desk.root / "cache")}
    return desk.root / "cache" / "engines" / "jags"


@pytest.fixture
def channel(desk):
    """A port of this test's own, which refuses connections until it is made to listen, and then never answers."""
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(300)
        yield server


def use(desk, channel):
    desk.environment["BUGS2X_CHANNEL"] = "http://{}:{}/channel".format(*channel.getsockname())


def stamps(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


def test_with_no_network(desk, prefix, channel):
    use(desk, channel)
    assert "check the network" in desk.bugs2x("setup jags").ended(3).err
    assert not prefix.exists()


def test_a_download_that_hangs_can_be_stopped(desk, prefix, channel):
    use(desk, channel)
    channel.listen()
    command = desk.bugs2x("setup jags")
    with channel.accept()[0]:
        command.terminate()
        command.ended(-signal.SIGTERM)
    assert [path.name for path in prefix.parent.iterdir()] == ["jags.lock"]


def test_an_install_that_is_killed_then_finished_then_damaged_then_removed(desk, prefix):
    command = desk.bugs2x("setup jags")
    command.until(lambda: "Installing JAGS" in command.err and prefix.exists()).kill()
    command.ended(-signal.SIGKILL)
    assert "jags.lock" in os.listdir(prefix.parent)
    desk.bugs2x("setup jags").ended(0)
    assert sorted(os.listdir(prefix.parent)) == ["jags", "jags.lock"]

    desk.environment["JAGS_HOME"] = str(prefix)
    desk.bugs2x(RUN).ended(0, 4)
    (module,) = prefix.glob("lib/JAGS/*/bugs.so")
    module.unlink()
    message = desk.bugs2x(RUN).ended(3).err
    assert f"JAGS is damaged: {module} is missing" in message
    desk.bugs2x(message.split("`")[1].removeprefix("bugs2x")).ended(0)
    desk.bugs2x(RUN).ended(0, 4)

    desk.bugs2x("setup jags --remove").ended(0)
    assert not prefix.exists()


@pytest.mark.parametrize("engine", ["jags", pytest.param("stan", marks=pytest.mark.sweep)])
def test_shared_engines_serve_offline_and_are_only_read(desk, prefix, channel, engine):
    home = desk.root / "class"
    desk.bugs2x(f"setup {engine} --prefix {home}", umask=0o077).ended(0)
    before = stamps(home)
    assert all(path.stat().st_mode & 0o004 for path in [home, *before] if path.exists() and path.suffix != ".lock")

    use(desk, channel)
    desk.environment |= {"BUGS2X_HOME": str(home), "BUGS2X_NO_INSTALL": "1"}
    (line,) = (line for line in desk.bugs2x("setup").ended(0).out.splitlines() if line.endswith("(shared)"))
    assert Path(line.split()[1]).is_relative_to(home)
    desk.bugs2x(RUN.replace("jags", engine)).ended(0, 4)
    assert stamps(home) == before
    assert any((desk.root / "cache").glob("builds/stan/*/model")) == (engine == "stan")

    if engine == "stan":
        (home / "engines/stan/bin/cmdstan/stan/lib/stan_math/stan/math/rev.hpp").unlink()
        desk.environment["BUGS2X_CACHE"] = str(desk.root / "cache" / "empty")
        assert f"bugs2x setup stan --prefix {home}" in desk.bugs2x(RUN.replace("jags", engine)).ended(3).err
