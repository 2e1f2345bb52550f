"""How gradients and translation grow with the data, as ratios within one run. Exits with 1 if one misses its target."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import bugs2x
from bugs2x.engines import stan_build, toolchain
from bugs2x.engines.diagnostics import diagnose
from bugs2x.targets.bugs.data_files import r_dump

MOST_GROWTH = 12
HIDDEN_CHAIN = """model {
  for (k in 1:2) { stay[k] ~ dbeta(5, 2) }
  gap ~ dnorm(2, 4)
  for (i in 1:N) {
    z[i, 1] ~ dbern(0.5)
    for (t in 2:T) { z[i, t] ~ dbern(ifelse(z[i, t - 1] == 1, stay[2], 1 - stay[1])) }
    for (t in 1:T) { y[i, t] ~ dnorm(gap * z[i, t], 1) }
  }
}"""
MIXED = """model {
  for (k in 1:2) { b[k] ~ dnorm(0, 0.01) }
  tau ~ dgamma(1, 1)
  for (j in 1:J) { u[j] ~ dnorm(0, tau) }
  for (i in 1:N) { logit(p[i]) <- b[1] + b[2] * x[i] + u[g[i]]
                   y[i] ~ dbern(p[i]) }
}"""
OCCUPANCY = """model {
  psi ~ dunif(0, 1)
  for (k in 1:2) { b[k] ~ dnorm(0, 0.01) }
  for (j in 1:J) { z[j] ~ dbern(psi) }
  for (i in 1:N) { logit(p[i]) <- b[1] + b[2] * x[i]
                   y[i] ~ dbern(z[g[i]] * p[i]) }
}"""
RNG = np.random.default_rng(1)


def gradient_seconds(style, n, t):
    """CPU time of one Stan gradient, from two runs of static HMC that differ in their number of steps."""
    data = {"N": n, "T": t, "y": RNG.normal(2 * RNG.integers(0, 2, (n, t)))}
    program = bugs2x.translate(HIDDEN_CHAIN, to="stan", data=data, style=style, monitor="gap")
    executable, steps, spent = stan_build.build(program.code, gradients=True), 2_000_000 // (n * t), []
    with TemporaryDirectory() as folder:
        program.write(Path(folder, "m.stan"))
        for count in (1, steps + 1):
            sampler = f"num_warmup=0 num_samples=1 adapt engaged=0 algorithm=hmc engine=static int_time={count}e-6"
            words = f"sample {sampler} stepsize=1e-6 init=0 data file=m.data.json".split()
            spent.append(usage([executable, *words], folder)[0])
    return (spent[1] - spent[0]) / steps, program.code


def usage(command, folder):
    """CPU seconds and peak megabytes of one process."""
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0, command
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def translation(text, rows, *, with_jags):
    data = {"N": rows, "J": rows // 10, "g": np.arange(rows) // 10 + 1, "x": RNG.normal(size=rows).round(3)}
    data["y"] = RNG.integers(0, 2, rows)
    with TemporaryDirectory() as folder:
        Path(folder, "m.bug").write_text(text)
        Path(folder, "d.json").write_text(json.dumps(data, default=np.ndarray.tolist))
        program = Path(sys.executable).with_name("bugs2x")
        ours = usage([program, "translate", "m.bug", "--data", "d.json", "--to", "stan", "-o", "m.stan"], folder)
        if not with_jags:
            return *ours, None
        Path(folder, "d.R").write_text(r_dump(data))
        Path(folder, "i.R").write_text(r_dump({"z": np.ones(rows // 10)} if text is OCCUPANCY else {"tau": 1}))
        Path(folder, "script").write_text("model in m.bug\ndata in d.R\ncompile\nparameters in i.R\ninitialize\nexit\n")
        return *ours, usage([toolchain.jags(), "script"], folder)[0]


def monitoring(effects):
    """CPU seconds of sampling a model's effects, and of all that is then done with them."""
    data = {"N": 10 * effects, "J": effects, "g": np.arange(10 * effects) // 10 + 1, "x": RNG.normal(size=10 * effects)}
    data["y"] = RNG.binomial(1, 1 / (1 + np.exp(-RNG.normal(size=effects).repeat(10))))
    with TemporaryDirectory() as folder:
        Path(folder, "m.bug").write_text(MIXED)
        Path(folder, "d.json").write_text(json.dumps(data, default=np.ndarray.tolist))
        result = bugs2x.run(
            Path(folder, "m.bug"), data=Path(folder, "d.json"), monitor="u", chains=2, draws=500, seed=1
        )
        start = time.process_time()
        diagnose(result.draws), str(result), result.save(Path(folder, "draws.nc"))
        return result.draws.cpu_seconds, time.process_time() - start


def main():
    missed = False
    for style in ("idiomatic", "fast"):
        base, code = gradient_seconds(style, 100, 50)
        for what, shape in (("individuals", (1000, 50)), ("length", (100, 500))):
            seconds, other = gradient_seconds(style, *shape)
            missed |= seconds / base > MOST_GROWTH or other != code
            print(f"{style}: 10 times the {what} costs {seconds / base:.1f} times; same text: {other == code}")
    for name, text in (("mixed model", MIXED), ("occupancy", OCCUPANCY)):
        small, _, jags = translation(text, 100_000, with_jags=True)
        large, megabytes, _ = translation(text, 1_000_000, with_jags=False)
        missed |= jags / small < 10 or large / small > MOST_GROWTH or megabytes > 2000
        print(f"{name}: 100,000 rows {small:.1f} s, {jags / small:.1f} times as fast as JAGS compiles them; ", end="")
        print(f"1,000,000 rows {large / small:.1f} times as long, in {megabytes:.0f} MB")
    sampling, reporting = monitoring(10_000)
    print(
        f"diagnosing, printing and saving 10,000 nodes takes {reporting / sampling:.2g} times as long as sampling them"
    )
    return int(missed or reporting > sampling)


if __name__ == "__main__":
    sys.exit(main())
