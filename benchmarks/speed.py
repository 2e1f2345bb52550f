"""Smallest bulk ESS of the monitored nodes for each CPU second: bugs2x, JAGS and a literal Stan port, in one run.

    python benchmarks/speed.py CORPUS [CASE...] [--runners jags,auto] [--out speed.json]

CORPUS is a folder of cases, each with a case.json. Without CASE it runs those in speed_cases.txt.
"""

import argparse
import json
import os
import random
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from bugs2x import Bugs2xError
from bugs2x.analysis.monitors import chosen_monitors
from bugs2x.engines.choice import run_on
from bugs2x.engines.jags import run_jags_job
from bugs2x.engines.job import Job
from bugs2x.inputs import load

CLOCK_TICK = 0.01
RUNNERS = ("jags", "jags+glm", "literal", "auto", "stan", "pymc")
FIRST_DRAWS, MOST_DRAWS, CPU_SECONDS = 1000, 25_000, 10


def children_cpu():
    return os.times().children_user + os.times().children_system


def once(runner, job, source):
    """JAGS is charged for its own processes only, and bugs2x for all but its builds."""
    before = children_cpu()
    if runner.startswith("jags"):
        attempt = run_jags_job(job, source, modules=runner.split("+")[1:])
        cpu = max(children_cpu() - before, CLOCK_TICK)
    else:
        engine, style = ("stan", "literal") if runner == "literal" else (runner, "fast")
        attempt = run_on(engine, replace(job, style=style, max_time=job.max_time if style == "fast" else 1e-9), source)
        cpu = attempt.draws.cpu_seconds
    ess = min(attempt.diagnostics.min_ess, 10.0 * job.chains * job.draws)  # infinite where no node varies
    return {"ess": ess, "cpu": cpu, "rate": ess / cpu, "draws": job.draws, "engine": attempt.draws.engine}


def measure(runner, job, source):
    """Every runner gets enough draws that its start does not count for much."""
    try:
        found = once(runner, replace(job, draws=FIRST_DRAWS), source)
        draws = min(MOST_DRAWS, int(CPU_SECONDS / found["cpu"]) * FIRST_DRAWS)
        if draws >= 3 * FIRST_DRAWS:
            found = once(runner, replace(job, draws=draws), source)
    except Bugs2xError as error:
        return {"error": error.message}
    return found


def read_case(folder):
    case = json.loads((folder / "case.json").read_text())
    return case | {"inits": case.get("run", {}).get("inits", case.get("inits", []))}


def case_row(folder, runners):
    case = read_case(folder)
    inputs = {"data": [folder / name for name in case["data"]], "inits": [folder / name for name in case["inits"]]}
    loaded = load(folder / case["model"], inputs | {"dialect": case["dialect"]}, may_lack_data=False)
    job = Job(loaded.model, chosen_monitors(loaded.model, case["monitor"]), loaded.hints, seed=1)
    row = {"discrete": any(tag.startswith("discrete") for tag in case["tags"])}
    for runner in runners:
        is_auto = runner in ("stan", "pymc") and row.get("auto", {}).get("engine") == runner
        row[runner] = row["auto"] if is_auto else measure(runner, job, loaded.source)
    return row


def rate(row, runner):
    """For "jags", the better of its two."""
    return max(row.get(name, {}).get("rate", 0) for name in ([runner, "jags+glm"] if runner == "jags" else [runner]))


def ratios(rows, runner, against):
    return [rate(row, runner) / rate(row, against) for row in rows if rate(row, runner) and rate(row, against)]


def rounded(value):
    """To two digits, which is more than one run can vouch for."""
    return f"{float(f'{value:.2g}'):,.10g}" if value else ""


def report(results):
    columns = ("jags", "literal", "stan", "pymc", "auto")
    yield "| case | JAGS | literal Stan | Stan | PyMC | auto | auto / JAGS |\n| --- |" + " ---: |" * 6
    for name, row in results.items():
        cells = [rounded(rate(row, runner)) for runner in columns]
        yield f"| {name} | {' | '.join(cells)} | {''.join(map(rounded, ratios([row], 'auto', 'jags')))} |"
    for title, is_discrete in (("Without", False), ("With", True)):
        rows = [row for row in results.values() if row["discrete"] == is_discrete]
        pairs = [("auto", "jags"), ("stan", "jags"), ("pymc", "jags"), ("auto", "literal")]
        means = [f"{a} / {b} {geometric_mean(found):.2f}" for a, b in pairs if (found := ratios(rows, a, b))]
        yield f"\n{title} discrete latent nodes, geometric means: {'; '.join(means)}."


def drawn(corpus, listed, seed):
    """From the real models that have a reference, and so can be run."""
    names = sorted(file.parent.relative_to(corpus).as_posix() for file in corpus.glob("*/*/reference.json"))
    return random.Random(seed).sample([n for n in names if n not in listed and not n.startswith("semantics/")], 10)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--runners", default=",".join(RUNNERS))
    parser.add_argument("--out", type=Path, help="the measurements as JSON, for chart.py")
    parser.add_argument("--draw", type=int, metavar="SEED", help="ten other cases, drawn at random")
    options, results = parser.parse_args(), {}
    listed = [line for line in Path(__file__).with_name("speed_cases.txt").read_text().splitlines() if line[0] != "#"]
    chosen = options.cases or (listed if options.draw is None else drawn(options.corpus, listed, options.draw))
    for name in chosen:
        results[name] = case_row(options.corpus / name, options.runners.split(","))
        if options.out:
            options.out.write_text(json.dumps(results, indent=1))
    print("\n".join(report(results)))


if __name__ == "__main__":
    main()
