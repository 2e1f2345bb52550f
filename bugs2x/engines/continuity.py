"""Whether a density really jumps where its text may: `step(x - a) * (x - a)` does not."""

from __future__ import annotations

import numpy as np

from bugs2x.analysis.jumps import Jump, jumps_in
from bugs2x.analysis.model import Array
from bugs2x.analysis.oracle import Oracle
from bugs2x.engines.initial import Point, Starts

LINES, HALVINGS = 8, 40


def first_jump(starts: Starts) -> Jump | None:
    """Finds where a step changes on lines between random points, and compares the two sides."""
    jumps = jumps_in(starts.staged.model)
    if not jumps:
        return None
    origin = starts.point_of(starts.find({}))

    def steps(state: Oracle) -> list[Array]:
        frames = (state.expanded(state.rows(j.statement), j.loops[len(j.statement.loops) :]) for j in jumps)
        return [np.nan_to_num(state.column(jump.call, frame)) for jump, frame in zip(jumps, frames)]

    def changed(a: Oracle, b: Oracle) -> Jump | None:
        return next((jump for jump, x, y in zip(jumps, steps(a), steps(b)) if (x != y).any()), None)

    def halfway(a: Point, b: Point) -> Point:
        return {name: (a[name] + b[name]) / 2 for name in a}

    for line in range(LINES):
        near, far = starts.state(origin), starts.state(origin, 0.5 + line)
        for _ in range(HALVINGS if changed(near, far) else 0):
            middle = starts.state(halfway(starts.point_of(near), starts.point_of(far)))
            near, far = (near, middle) if changed(near, middle) else (middle, far)
        if (jump := changed(near, far)) and not np.isclose(near.log_density(), far.log_density(), 1e-7, 1e-4):
            return jump
    return None
