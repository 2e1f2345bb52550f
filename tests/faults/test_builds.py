"""Stan builds that are killed, damaged, short of room, or wanted by many at once."""

import os
import signal

import pytest

from bugs2x.engines import toolchain

RUN = "run model.bug --engine stan --seed 1 --chains 1 --draws 4000"


@pytest.fixture
def builds(desk):
    (desk.work / "model.bug").write_text("model { Y ~ dbin(0.5, 8) }")
    return desk.own_cache()


def is_right(command):
    (row,) = (line.split() for line in command.ended(0).out.splitlines() if line.startswith("Y"))
    return float(row[1]) == pytest.approx(4, abs=0.1)


def is_compiling(command):
    return any(name.startswith(("clang", "cc1")) for name in command.engines())


def leftovers(builds):
    return [path.name for path in builds.glob(".*")]


def test_a_build_that_is_stopped_then_killed_then_wanted_by_eight_then_damaged(desk, builds):
    """One story, since each build takes seconds."""
    command = desk.bugs2x(RUN)
    command.until(lambda: is_compiling(command)).terminate()
    command.ended(-signal.SIGTERM)
    assert (command.engines(), desk.files(), leftovers(builds), list(builds.glob("stan/*/"))) == ([], [], [], [])

    command = desk.bugs2x(RUN)
    os.killpg(command.until(lambda: is_compiling(command)).pid, signal.SIGKILL)
    command.ended(-signal.SIGKILL)
    assert leftovers(builds)

    eight, compiling = [desk.bugs2x(RUN) for _ in range(8)], set()
    eight[0].until(
        lambda: compiling.update(filter(is_compiling, eight)) or all(each.poll() is not None for each in eight),
        has_ended=True,
    )
    assert all(map(is_right, eight))
    assert (len(compiling), leftovers(builds)) == (1, [])

    (executable,) = builds.glob("stan/*/model")
    os.truncate(executable, 100_000)
    assert is_right(desk.bugs2x(RUN))


def test_a_damaged_header_is_made_again_and_a_full_disk_is_not_held_against_the_compiler(desk, builds):
    assert f"cannot write in {builds}" in desk.bugs2x(RUN, largest_file=20_000).ended(3).err
    (header,) = builds.glob("clang/*/common.pch")
    os.truncate(header, 1_000_000)
    command = desk.bugs2x(RUN, largest_file=20_000).ended(3)
    assert "Preparing the C++ compiler" in command.err
    assert "BUGS2X_CACHE" in command.err
    assert (list(builds.glob("*/*/")), leftovers(builds)) == ([], [])


@pytest.mark.sweep
def test_sigterm_ends_cmdstans_own_build_with_all_its_processes(desk, builds):
    desk.environment["CCC_OVERRIDE_OPTIONS"] = "+--an-option-that-breaks-clang"
    command = desk.bugs2x(RUN)
    command.until(lambda: "cc1plus" in command.engines()).terminate()
    command.ended(-signal.SIGTERM)
    assert (command.engines(), desk.files(), leftovers(builds)) == ([], [], [])


@pytest.mark.parametrize(
    ("engine", "status", "words"), [("stan", 3, "set BUGS2X_CACHE"), ("jags", 0, "mu"), ("pymc", 3, "/home/.pytensor")]
)
def test_a_home_that_cannot_be_written(desk, engine, status, words):
    desk.environment |= {"CMDSTAN": str(toolchain.cmdstan()), "JAGS_HOME": str(toolchain.jags().parents[1])}
    desk.environment["HOME"] = str(desk.work / "data.json" / "home")
    for name in ("BUGS2X_CACHE", "XDG_CACHE_HOME"):
        desk.environment.pop(name, None)
    command = desk.bugs2x(
        f"run model.bug --data data.json --engine {engine} --seed 1 --chains 1 --warmup 100 --draws 500"
    )
    assert words in command.ended(status).err + command.out
