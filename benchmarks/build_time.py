"""Times bugs2x's Stan builds against CmdStan's own, in one run. Exits with 1 if a ratio misses its target."""

import shutil
import sys
import time
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory

import bugs2x
from bugs2x.engines.stan_build import build, build_with_make
from bugs2x.results.text import table

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
CASES = (("coins", None, False, 1 / 6), ("seeds", EXAMPLES / "seeds/seeds.data.txt", True, 0.4))


def seconds_to_build(code: str, *, gradients: bool) -> tuple[float, float, float]:
    """By CmdStan's make, by bugs2x, and by bugs2x again."""
    unseen = f"{code}\n// {uuid.uuid4()}\n"
    with TemporaryDirectory() as scratch:
        program = Path(scratch, "model.stan")
        program.write_text(unseen, encoding="utf-8")
        start = time.perf_counter()
        build_with_make(program)
        made = time.perf_counter()
    build(unseen, gradients=gradients)
    built = time.perf_counter()
    executable = build(unseen, gradients=gradients)
    found = time.perf_counter()
    shutil.rmtree(executable.parent)
    return made - start, built - made, found - built


def main() -> int:
    build("// Readies the toolchain.\ngenerated quantities { int x = 1; }", gradients=False)
    rows = [["model", "CmdStan (s)", "bugs2x (s)", "again (s)", "ratio", "target"]]
    missed = False
    for name, data, gradients, target in CASES:
        code = bugs2x.translate(EXAMPLES / name / f"{name}.bug", to="stan", data=data).code
        theirs, ours, again = seconds_to_build(code, gradients=gradients)
        rows.append([name, f"{theirs:.1f}", f"{ours:.1f}", f"{again:.3f}", f"{ours / theirs:.1%}", f"{target:.1%}"])
        missed |= ours / theirs > target
    print(table(rows))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
