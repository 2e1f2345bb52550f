"""The throughput of `batch` on two workers against one. Exits with 1 if the ratio misses its target."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

PROGRAM, MODEL = Path(sys.executable).with_name("bugs2x"), Path(__file__).parents[1] / "examples/seeds/seeds.bug"
LEAST_RATIO, PLATES = 1.7, 40


def simulated(folder: Path, count: int) -> list[Path]:
    rng, files = np.random.default_rng(1), [folder / f"{n}.json" for n in range(count)]
    for file in files:
        seed, root = rng.integers(2, size=(2, PLATES))
        sown = rng.integers(20, 80, PLATES)
        odds = np.exp(-0.5 + 0.1 * seed + 1.3 * root - 0.8 * seed * root + rng.normal(0, 0.5, PLATES))
        data = {"seed": seed, "root": root, "sown": sown, "germinated": rng.binomial(sown, odds / (1 + odds))}
        file.write_text(json.dumps({"N": PLATES} | {name: values.tolist() for name, values in data.items()}))
    return files


def seconds(files: list[Path], workers: int) -> float:
    """Of the whole command, into an empty folder."""
    with TemporaryDirectory() as output:
        command = [PROGRAM, "batch", MODEL, *files, "-o", output, "--workers", str(workers), "--seed", "1"]
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True)
        if not done.stdout.startswith(f"{len(files)} of {len(files)} fits are done"):
            sys.exit(done.stderr)
        return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=48)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        files = simulated(Path(folder), options.fits)
        seconds(files[:1], 1)  # builds the program
        rounds = [[seconds(files, workers) for workers in (1, 2)] for _ in range(options.rounds)]
    one, two = map(median, zip(*rounds))
    for title, taken in (("one worker", one), ("two workers", two)):
        print(f"{title}: {len(files)} fits in {taken:.1f} s, {60 * len(files) / taken:.0f} a minute")
    print(f"two workers have {one / two:.2f} times the throughput of one; the target is {LEAST_RATIO}")
    return int(one / two < LEAST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
