"""Draws the results of speed.py: python benchmarks/chart.py speed.json docs/images/speed.png"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure
from speed import ratios

results = json.loads(Path(sys.argv[1]).read_text())
names = sorted(results, key=lambda name: (not results[name]["discrete"], ratios([results[name]], "auto", "jags")))
figure = Figure(figsize=(7.5, 1.2 + 0.25 * len(names)), layout="constrained")
axes = figure.subplots()
for runner, label, marker in (("literal", "literal Stan", "x"), ("pymc", "PyMC", "^"), ("auto", "auto", "o")):
    points = [(ratio, n) for n, name in enumerate(names) for ratio in ratios([results[name]], runner, "jags")]
    if points:
        axes.scatter(*zip(*points), marker=marker, label=label)
axes.axvline(1, color="grey")
axes.axhline(sum(row["discrete"] for row in results.values()) - 0.5, color="grey", linestyle=":")
axes.set(xscale="log", yticks=range(len(names)), yticklabels=[name.partition("/")[2] for name in names])
axes.set(xlabel="ESS per CPU second, as a multiple of JAGS's (below the dots: discrete latent nodes)")
axes.legend()
figure.savefig(sys.argv[2], dpi=110)
