"""Real schedulers, workers and signals. All listen on loopback."""

import json
import math
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client

import bugs2x

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

STAN = {"engine": "stan", "chains": 2, "draws": 400, "warmup": 300}
ENDLESS = ["--engine", "jags", "--draws", "100", "--warmup", "1000000000"]


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def is_jags(process):
    return "jags-terminal" in process.name()


def running_jags(ancestor):
    assert ancestor.poll() is None
    with suppress(psutil.NoSuchProcess):
        return any(map(is_jags, ancestor.children(recursive=True)))


def flags(options):
    return [word for name, value in options.items() for word in (f"--{name}", str(value))]


@pytest.fixture
def start(tmp_path):
    """Starts a process whose temporary files go to `tmp/`, and ends it after the test."""
    started = []
    (tmp_path / "tmp").mkdir()

    def process(command, env=None, **options):
        environment = os.environ | {"TMPDIR": str(tmp_path / "tmp")} | (env or {})
        started.append(psutil.Popen(command, env=environment, text=True, **options))
        return started[-1]

    yield process
    for each in started:
        with suppress(psutil.NoSuchProcess):
            each.kill()
        each.wait()


class Cluster:
    """Each process has a working folder of its own, in which the client's relative paths lead nowhere."""

    def __init__(self, start, folder):
        self._start, self._folder, self._count = start, folder, 0
        file = folder / "scheduler.json"
        self.scheduler = self._dask("scheduler", "--port", "0", "--scheduler-file", file)
        self.address = json.loads(until(lambda: file.exists() and file.read_text()))["address"]

    def worker(self, threads=1):
        return self._dask("worker", self.address, "--no-nanny", "--nthreads", str(threads))

    def _dask(self, *words):
        self._count += 1
        (own := self._folder / f"node{self._count}").mkdir()
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        impatient = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
        with (own / "log").open("w") as log:
            return self._start([sys.executable, "-m", "dask", *words, *local], impatient, cwd=own, stderr=log)


@pytest.fixture
def cluster(start, tmp_path):
    return Cluster(start, tmp_path)


@pytest.mark.parametrize("count", [12, pytest.param(200, marks=pytest.mark.sweep)])
def test_two_workers_of_which_one_is_killed_give_the_table_of_a_serial_run(study, cluster, start, program, count):
    names, workers = study(count), [cluster.worker(), cluster.worker()]
    command = [program, "batch", "model.bug", *flags(STAN), "--seed", "1"]
    client = start([*command, *names, "-o", "fits", "--scheduler", cluster.address], stdout=subprocess.PIPE)
    until(lambda: client.poll() is not None or len(list(Path("fits/draws").rglob("*.nc"))) >= count // 3, 15 * count)
    assert client.poll() is None
    orphans = workers[0].children(recursive=True)
    workers[0].kill()
    workers[0].wait()
    assert client.communicate()[0].startswith(f"{count} of {count} fits are done")
    assert until(lambda: all(map(has_ended, orphans))) and orphans
    assert not workers[1].children()

    subprocess.run([*command, *reversed(names), "-o", "serial", "--workers", "1"])
    tables = [sorted(Path(folder, "summary.csv").read_text().splitlines()) for folder in ("fits", "serial")]
    assert tables[0] == tables[1] and len(tables[0]) == 1 + 2 * count
    last, table = pd.read_csv("fits/fits.csv").iloc[-1], pd.read_csv("fits/summary.csv")
    alone = bugs2x.run("model.bug", data=last.data, seed=int(last.seed), max_time=math.inf, **STAN)
    assert table["mean"][-2:].tolist() == alone.summary()["mean"].tolist()


@pytest.mark.parametrize(("victim", "words"), [("fitter", "process died"), ("worker", "each worker that took")])
def test_a_fit_that_kills_its_process_or_its_workers_fails_alone(study, cluster, victim, words):
    """The test stands in for the system, which kills a process that takes too much memory."""
    first, second = study(2)
    data_sets = {"large": {"N": 20_000, "y": np.arange(20_000) % 7}, "first": first, "second": second}
    worker, kills = cluster.worker(threads=2), 0
    with Client(cluster.address, set_as_default=False) as client, ThreadPoolExecutor() as pool:
        running = pool.submit(bugs2x.batch, "model.bug", data_sets, output="fits", scheduler=client, engine="jags")
        while not running.done():
            for process in worker.children(recursive=True):
                with suppress(psutil.Error, OSError):
                    if is_jags(process) and Path(process.cwd(), "../data.R").stat().st_size > 20_000:
                        (worker if victim == "worker" else process.parent()).kill()
                        kills += until(partial(has_ended, process))
            worker = worker if worker.poll() is None else cluster.worker(threads=2)
            time.sleep(0.1)
        fits = running.result()
        assert client.status == "running"
    assert (list(fits), fits.exit_status) == (["first", "second"], 3) and words in fits.errors["large"]
    assert kills == 2


def test_a_connection_that_drops_costs_no_fit(study, cluster):
    names = study(2)
    with Client(cluster.address, set_as_default=False) as client, ThreadPoolExecutor() as pool:
        running = pool.submit(bugs2x.batch, "model.bug", names, output="fits", scheduler=client, engine="jags")
        until(lambda: len(client.futures) == 2)
        client.loop.add_callback(client.scheduler_comm.comm.abort)
        cluster.worker()
        assert list(running.result()) == names


@pytest.mark.parametrize("sent", ["SIGINT", "SIGKILL"])
def test_a_signal_leaves_no_process_and_no_scratch_files(study, start, program, tmp_path, sent):
    client = start([program, "batch", "model.bug", *study(2), "-o", "fits", *ENDLESS], stderr=subprocess.PIPE)
    until(lambda: running_jags(client))
    listening = {each.laddr.ip for each in client.net_connections() if each.status == psutil.CONN_LISTEN}
    family = client.children(recursive=True)
    client.send_signal(getattr(signal, sent))
    said = client.communicate()[1]
    until(lambda: all(map(has_ended, family)), 30)
    assert listening == {"127.0.0.1"}
    assert client.returncode != 0 and "Traceback" not in said
    assert not list((tmp_path / "tmp").glob("bugs2x-fitter*")) and not Path("fits/draws").exists()


def test_a_client_that_is_stopped_stops_its_fits_and_one_that_loses_its_scheduler_says_so(
    study, cluster, start, program
):
    worker = cluster.worker()
    command = [program, "batch", "model.bug", *study(2), "-o", "fits", "--scheduler", cluster.address, *ENDLESS]
    client = start(command)
    until(lambda: running_jags(worker))
    client.send_signal(signal.SIGINT)
    client.wait()
    assert not worker.children() and worker.poll() is None

    client = start(command, {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "2s"}, stderr=subprocess.PIPE)
    until(lambda: running_jags(worker))
    cluster.scheduler.kill()
    said = client.communicate()[1]
    assert client.returncode == 3 and "the scheduler has gone" in said and "Traceback" not in said


def test_an_address_that_is_wrong_leaves_no_client_behind(study):
    before = set(threading.enumerate())
    with pytest.raises(bugs2x.BadInput, match="not a scheduler's address"):
        bugs2x.batch("model.bug", study(1), output="fits", scheduler="wrong://")
    assert not [thread for thread in set(threading.enumerate()) - before if thread.name == "IO loop"]
