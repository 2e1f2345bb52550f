"""A pass states its own Jacobian, which `verify` takes on trust. Here it comes from finite differences."""

import numpy as np
import pytest
from generated.comparisons import rewritten, subject_of

from bugs2x.engines.initial import Starts

EFFECTS = "s ~ dgamma(3, 2)\n for (j in 1:2) { x[j] ~ PRIOR\n y[j] ~ dt(x[j], 1, 4) }"
STEP = 1e-6


@pytest.mark.parametrize(
    ("style", "prior"),
    [
        *((style, law) for style in ("idiomatic", "fast") for law in ("dnorm(s, s)", "dt(1, s, 3)", "ddexp(0, s)")),
        *(("literal", f"dnorm(0, 1) T({ends})") for ends in ("s, ", ", s", "-s, 2 * s")),
    ],
)
def test_a_change_of_variables(style, prior):
    subject = subject_of(EFFECTS.replace("PRIOR", prior), {"y": [0.5, 2]}, {})
    starts = Starts(rewritten(subject, "pymc", style), np.random.default_rng(1))
    (raw,) = set(starts.staged.parameters) - {"s"}
    assert raw != "x"
    errors = []
    for s, values in ((0.7, np.array([0.3, -1])), (1.9, np.array([-0.8, 0.4]))):
        state, moved = (starts.state({"s": np.array(s), raw: values + step}) for step in (0, STEP))
        jacobian = np.log(abs(moved.values("x") - state.values("x")) / STEP).sum()
        expected = subject.reference.at({"s": np.array(s), "x": state.values("x")}).log_density() + jacobian
        errors.append(state.log_density() - expected)
    assert np.ptp(errors) < 1e-4
