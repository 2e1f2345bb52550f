"""Whole processes on a lab model, as ratios within one run. Exits with 1 if one misses its target."""

import subprocess
import sys
import time
from pathlib import Path

PROGRAM, LAB = Path(sys.executable).with_name("bugs2x"), Path(__file__).parents[1] / "examples" / "normal"
INPUTS = [LAB / "normal.bug", "--data", LAB / "normal.data.R"]
COMMANDS = {
    "imports": [sys.executable, "-c", "import numpy, lark, jinja2"],
    "translate": [PROGRAM, "translate", *INPUTS, "--to", "stan"],
    "run": [PROGRAM, "run", *INPUTS, "--engine", "stan", "--seed", "1"],
}
MOST_RATIO, REPEATS = 4, 7


def seconds(command):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


rounds = [[seconds(command) for command in COMMANDS.values()] for _ in range(REPEATS)]
imports, translate, run = map(min, zip(*rounds))
print(f"translate: {translate:.2f} s, {translate / imports:.1f} times the imports of numpy, lark and jinja2")
print(f"a warm run on Stan: {run:.2f} s, {run / translate:.1f} times translate")
sys.exit(int(max(translate / imports, run / translate) > MOST_RATIO))
