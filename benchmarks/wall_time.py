"""Wall time from the command to ESS 400, on the cases where JAGS needs over 30 s: wall_time.py CORPUS speed.json

JAGS's time follows from its measurements in speed.json, with every core in use and nothing lost between the chains.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from speed import read_case

GOAL_ESS, WARMUP, CHAINS, LONG_SECONDS = 400, 1000, 4, 30
PROGRAM = Path(sys.executable).with_name("bugs2x")


def jags_seconds(found):
    iterations = WARMUP + found["draws"] * GOAL_ESS / found["ess"]
    return found["cpu"] * iterations / (WARMUP + found["draws"]) / min(CHAINS, os.cpu_count())


def cold_and_warm(folder):
    case = read_case(folder)
    options = ["--dialect", case["dialect"], "--monitor", ",".join(case["monitor"]), "--seed", "1"]
    options += [word for kind in ("data", "inits") for name in case[kind] for word in (f"--{kind}", folder / name)]
    with TemporaryDirectory() as scratch:
        # The program names its source, so under a new name it is built anew.
        model = shutil.copy(folder / case["model"], Path(scratch, f"{uuid4().hex}.bug"))
        for _ in range(2):
            start = time.perf_counter()
            subprocess.run([PROGRAM, "run", model, *options], check=True, capture_output=True)
            yield time.perf_counter() - start


corpus, results, missed = Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text()), False
print("| case | JAGS | bugs2x, cold | warm |\n| --- | ---: | ---: | ---: |")
for name, row in results.items():
    theirs = min((jags_seconds(row[key]) for key in ("jags", "jags+glm") if "ess" in row[key]), default=0)
    if theirs > LONG_SECONDS:
        cold, warm = cold_and_warm(corpus / name)
        missed |= cold > theirs
        print(f"| {name} | {theirs:.0f} | {cold:.0f} | {warm:.0f} |", flush=True)
sys.exit(int(missed))
