"""Gives damaged models and data to the commands, which must end with status 0, 2 or 3.

cd tests && python -m hostile.fuzz --count 100000 [FOLDER ...]
"""

import argparse
import gc
import io
import random
import resource
import signal
import sys
import traceback
import warnings
from collections import Counter
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from hostile.mutations import mutated
from hostile.seeds import own_seeds, seeds_in

from bugs2x import cli
from bugs2x.ending import reporting

PATIENCE = 30
"""Seconds of CPU for one input. A plan near its limit takes 5 s, and `explain` makes three."""
MEMORY = 2 * 2**30


class Hang(BaseException):
    """Not an Exception, which a reader might take for a fault of the file."""


@dataclass
class Findings:
    statuses: Counter = field(default_factory=Counter)
    faults: dict[str, dict[int, str]] = field(default_factory=dict)
    """For each place that has failed, the inputs that get there, with their tracebacks."""


def fuzz(seeds, numbers, folder):
    """An input depends only on its number and the seeds. The files of the last one are left in the folder."""
    findings = Findings()
    for number in numbers:
        command, options = _input(seeds, random.Random(number), folder)
        try:
            status = status_of(command, options)
        except (Exception, Hang) as error:
            place = [frame for frame in traceback.extract_tb(error.__traceback__) if "bugs2x" in frame.filename][-1]
            report = f"{command.__name__} {options}\n{traceback.format_exc(-6)}"
            findings.faults.setdefault(f"{type(error).__name__} at {place.filename}:{place.lineno}", {})[number] = (
                report
            )
            status = "fault"
        findings.statuses[status] += 1
    return findings


def _input(seeds, rng, folder):
    files, other = rng.choice(seeds).files, rng.choice(list(rng.choice(seeds).files.values()))[1]
    damaged = rng.choice([*files, list(files)[-1]])
    options = {}
    for role, (name, content) in files.items():
        path = folder / f"{role}{Path(name).suffix}"
        path.write_bytes(mutated(content, other, rng) if role == damaged else content)
        options[role] = path if role == "model" else [path]
    if damaged == "model" and rng.random() < 0.2:
        options = {"model": options["model"]}
    options["dialect"] = rng.choice((None, None, None, "jags", "openbugs"))
    command = rng.choices((cli.translate, cli.check, cli.explain), (16, 3, 1))[0]
    if command is not cli.translate:
        options.pop("inits", None)
    if command is not cli.check:
        options["to"] = rng.choice(("stan", "pymc", "jags", "openbugs"))
        options["style"] = rng.choice(("literal", "idiomatic", "fast"))
    return command, options


def status_of(command, options):
    """As `cli.main` finds it. A warning of Python's would reach the user with a line of source, so it is a fault."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()), _alarm(), warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        try:
            with reporting():
                command(**options)
        except SystemExit as ending:
            # No small input is an excuse for running out of memory.
            if ending.code == 3 and isinstance(cause := ending.__context__.__context__, MemoryError | OSError):
                raise cause from None
            return ending.code
    return 0


@contextmanager
def _alarm():
    def ring(*_):
        raise Hang

    earlier = signal.signal(signal.SIGPROF, ring)
    signal.setitimer(signal.ITIMER_PROF, PATIENCE)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, earlier)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="more models to start from")
    parser.add_argument("--first", type=int, default=0, help="the number of the first input")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the last input")
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    own, more = own_seeds(), [seed for folder in arguments.folders for seed in seeds_in(folder)]
    # The own seeds have all the formats, and so make up at least three inputs in four.
    seeds = own * (1 + 3 * len(more) // len(own)) + more
    gc.freeze()
    with TemporaryDirectory() as scratch:
        numbers = range(arguments.first, arguments.first + arguments.count)
        findings = fuzz(seeds, numbers, arguments.keep or Path(scratch))
    for place, reports in findings.faults.items():
        print(f"Inputs {list(reports)}: {place}\n{reports[min(reports)]}")
    print(", ".join(f"{count} x {status}" for status, count in findings.statuses.most_common()))
    sys.exit(bool(findings.statuses.keys() - {0, 2, 3}))


if __name__ == "__main__":
    main()
