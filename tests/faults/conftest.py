"""Real processes of the installed program, in a folder of their own, which a test can watch, limit and kill."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from bugs2x.engines import cache, stan_build, toolchain

PATIENCE = 300
MODEL = "model {\n for (i in 1:N) { y[i] ~ dt(mu, 1, 4) }\n mu ~ dnorm(0, 0.01)\n}\n"
"""Each draw costs enough for a run to be caught at work. With data that are symmetric about 3, that is mu's mean."""
DATA = {"N": 1000, "y": np.linspace(1, 5, 1000).tolist()}


class Command(subprocess.Popen):
    def __init__(self, words, log, largest_file=None, **options):
        def prepare():
            for number in (signal.SIGINT, signal.SIGHUP):  # which a job in the background ignores
                signal.signal(number, signal.SIG_DFL)
            if largest_file is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

        self._log = log
        with log.open("w") as stream:
            options = {"stdout": subprocess.PIPE, "stderr": stream, "stdin": subprocess.DEVNULL} | options
            super().__init__(words, text=True, start_new_session=True, preexec_fn=prepare, **options)

    @property
    def err(self):
        return self._log.read_text()

    def engines(self):
        """The names of the other processes of its session that are alive."""
        names = []
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                if process.pid != self.pid == os.getsid(process.pid) and process.status() != psutil.STATUS_ZOMBIE:
                    names.append(process.name())
        return names

    def until(self, condition, *, has_ended=False):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert has_ended or self.poll() is None, self.err
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return self

    def ended(self, *statuses):
        self.out = self.communicate(timeout=PATIENCE if min(statuses) >= 0 else PATIENCE / 10)[0]
        assert self.returncode in statuses, self.err
        assert "Traceback" not in self.err
        return self


class Desk:
    """A working folder with `model.bug` and `data.json`, and a temporary folder beside it."""

    def __init__(self, root):
        self.root, self.work, self.temporary = root, root / "work", root / "temporary"
        self.work.mkdir()
        self.temporary.mkdir()
        (self.work / "model.bug").write_text(MODEL)
        (self.work / "data.json").write_text(json.dumps(DATA))
        self.environment = {**os.environ, "TMPDIR": str(self.temporary), "OMP_NUM_THREADS": "1"}
        self.started = []

    def bugs2x(self, line, **options):
        return self._start([Path(sys.executable).with_name("bugs2x"), *line.split()], **options)

    def python(self, code, **options):
        return self._start([sys.executable, "-c", code], **options)

    def _start(self, words, **options):
        log = self.root / f"log{len(self.started)}.txt"
        self.started.append(Command(words, log, cwd=self.work, env=self.environment, **options))
        return self.started[-1]

    def files(self):
        """All that has appeared in the two folders."""
        names = {path.name for folder in (self.work, self.temporary) for path in folder.iterdir()}
        return sorted(names - {"model.bug", "data.json"})

    def own_cache(self):
        """With no programs in it. It borrows the precompiled header, which takes half a minute to make."""
        stan_build.build("generated quantities { int few = binomial_rng(8, 0.5) <= 2; }", gradients=False)
        builds = self.root / "cache" / "builds"
        shutil.copytree(cache.builds() / "clang", builds / "clang")
        self.environment |= {"BUGS2X_CACHE": str(builds.parent), "CMDSTAN": str(toolchain.cmdstan())}
        return builds


@pytest.fixture
def desk(tmp_path):
    yield (desk := Desk(tmp_path))
    for command in desk.started:
        if command.poll() is None or command.engines():
            os.killpg(command.pid, signal.SIGKILL)
            command.communicate()
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
