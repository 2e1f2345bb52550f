"""Ctrl-C, SIGTERM and SIGKILL. A signal goes to the first process alone, unless it is a terminal's."""

import os
import signal

import pytest

RUN = "run model.bug --data data.json -o draws.nc --seed 1"
ENDLESS = f"{RUN} --warmup 100 --draws 300000 --style idiomatic --save-every 0"
PROGRAMS = {"stan": "model", "jags": "jags-terminal"}


def is_sampling(desk, command, engine):
    return PROGRAMS[engine] in command.engines() and any(desk.temporary.glob("*/*.csv" if engine == "stan" else "*/*"))


@pytest.mark.parametrize(
    ("engine", "number", "send"),
    [
        ("stan", signal.SIGINT, os.killpg),
        ("stan", signal.SIGTERM, os.kill),
        ("jags", signal.SIGTERM, os.killpg),
        ("jags", signal.SIGHUP, os.kill),
    ],
)
def test_a_signal_while_sampling_leaves_nothing_and_keeps_the_earlier_result(desk, engine, number, send):
    (desk.work / "draws.nc").write_text("earlier")
    desk.environment["BUGS2X_CORES"] = "2"  # so that two of the chains are still waiting
    command = desk.bugs2x(f"{ENDLESS} --engine {engine}")
    send(command.until(lambda: is_sampling(desk, command, engine)).pid, number)
    assert command.ended(-number).err.endswith(f"Stopped by {number.name}.\n")
    assert (command.engines(), desk.files()) == ([], ["draws.nc"])
    assert (desk.work / "draws.nc").read_text() == "earlier"


@pytest.mark.parametrize("engine", ["stan", "jags"])
def test_python_lives_on_after_an_interrupt_and_its_engines_do_not(desk, engine):
    command = desk.python(f"""
import bugs2x, psutil, threading
try:
    bugs2x.run("model.bug", data="data.json", engine={engine!r}, style="idiomatic", warmup=100, draws=300_000)
except KeyboardInterrupt:
    for thread in threading.enumerate()[1:]:
        thread.daemon or thread.join()
    print(psutil.Process().children())
""")
    command.until(lambda: is_sampling(desk, command, engine)).send_signal(signal.SIGINT)
    assert (command.ended(0).out, desk.files()) == ("[]\n", [])


@pytest.mark.sweep
@pytest.mark.parametrize("likelihood", ["dnorm(mu, 1)", "dnorm(step(mu - 3), 1)"], ids=["NUTS", "slices"])
def test_pymc_does_not_take_an_interrupt_for_the_end_of_the_run(desk, likelihood):
    (desk.work / "model.bug").write_text(f"model {{ for (i in 1:N) {{ y[i] ~ {likelihood} }}\n mu ~ dt(0, 1, 4) }}")
    command = desk.python("""
import bugs2x, os, signal, threading, time
from bugs2x.engines.pymc import PyMC

def sample(*arguments, sample=PyMC.sample):
    threading.Timer(8, os.kill, [os.getpid(), signal.SIGINT]).start()
    return sample(*arguments)

PyMC.sample = sample
try:
    bugs2x.run("model.bug", data="data.json", engine="pymc", style="literal", chains=2, draws=2_000_000)
except KeyboardInterrupt:
    time.sleep(1)
    before = time.process_time()
    time.sleep(2)
    print("idle" if time.process_time() - before < 0.1 else "still sampling")
""")
    assert command.ended(0).out == "idle\n"


@pytest.mark.parametrize("engine", ["stan", "jags"])
def test_after_sigkill_the_engines_stop_and_the_next_run_tidies_up(desk, engine):
    command = desk.bugs2x(f"{RUN} --warmup 100 --draws 30000 --style idiomatic --chains 1 --engine {engine}")
    command.until(lambda: is_sampling(desk, command, engine)).kill()
    command.ended(-signal.SIGKILL).until(lambda: not command.engines(), has_ended=True)
    assert any(desk.temporary.glob(".bugs2x-*/*"))
    desk.bugs2x("run model.bug --data data.json --engine jags --warmup 10 --draws 10").ended(0, 4)
    assert not any(desk.temporary.glob(".bugs2x-*"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_while_writing_leaves_no_half_file(desk, number):
    (desk.work / "model.bug").write_text("model { for (i in 1:50) { x[i] ~ dnorm(0, 1) } }")
    (desk.work / "draws.csv").write_text("earlier")
    command = desk.bugs2x("run model.bug --draws 20000 --draws-csv draws.csv")
    command.until(lambda: any(draft.stat().st_size > 1 for draft in drafts(desk))).send_signal(number)
    command.ended(-number)
    assert (desk.work / "draws.csv").read_text() == "earlier"
    if number == signal.SIGKILL:
        desk.bugs2x("translate model.bug --to stan -o draws.csv").ended(0)
    assert desk.files() == ["draws.csv"]


def drafts(desk):
    """Not those with which a command tries whether it can write, which are gone in a moment."""
    return desk.work.glob(".bugs2x-*/draws.csv") if "Running on" in desk.started[-1].err else []
