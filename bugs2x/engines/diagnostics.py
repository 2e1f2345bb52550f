"""Whether a run can be trusted."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bugs2x.engines.draws import Draws, Floats
from bugs2x.engines.mixing import blocks, bulk_ess_and_rhat, made_finite

MOST_RHAT = 1.05
LEAST_ESS = 100
MOST_DIVERGENT = 0.01
ROUNDING = 1e-12
RARE = 0.05
MOST_ERROR_OF_RARE = 0.02  # about what LEAST_ESS allows at a probability of RARE
NODES_NAMED = 5


@dataclass(frozen=True)
class Diagnostics:
    """The arrays run parallel to `nodes`. ESS and R-hat are NaN for a constant."""

    nodes: list[str]
    ess: Floats
    rhat: Floats
    counts: NDArray[np.bool_]
    """False for constants, and for rare indicators whose probability is known well enough."""
    has_nan: NDArray[np.bool_]
    divergent_share: float
    known_doubts: Sequence[str] = ()
    are_apart: bool = False
    """Whether each chain has mixed far better by itself than they have together."""

    @property
    def min_ess(self) -> float:
        """Infinite if no element counts."""
        return float(self.ess[self.counts].min(initial=np.inf))

    @property
    def max_rhat(self) -> float:
        return float(np.nanmax(self.rhat[self.counts], initial=1))

    @property
    def doubts(self) -> list[str]:
        doubts = list(self.known_doubts)
        if unmixed := self._worst_first(self.counts & (self.rhat > MOST_RHAT), -self.rhat, self.rhat, ".3g"):
            cause = "settled in different modes" if self.are_apart else "not converged"
            advice = (
                "Order or bound the nodes that can swap, or start them in one mode with --inits"
                if self.are_apart
                else "Try a longer --max-time, or priors that say more"
            )
            doubts.append(f"The chains have {cause}: R-hat is above {MOST_RHAT} for {unmixed}. {advice}.")
        if scarce := self._worst_first(self.counts & (self.ess < LEAST_ESS), self.ess, np.floor(self.ess), ".0f"):
            doubts.append(f"There are too few effective draws: ESS is below {LEAST_ESS} for {scarce}.")
        if self.has_nan.any():
            doubts.append(
                f"Some draws are not numbers for {listed([self.nodes[i] for i in self.has_nan.nonzero()[0]])}."
            )
        if self.divergent_share > MOST_DIVERGENT:
            doubts.append(f"{self.divergent_share:.1%} of the transitions diverged, so the draws may be biased.")
        return doubts

    def _worst_first(self, failed: NDArray[np.bool_], merit: Floats, shown: Floats, style: str) -> str:
        return listed([f"{self.nodes[i]} ({shown[i]:{style}})" for i in merit.argsort() if failed[i]])


def diagnose(draws: Draws) -> Diagnostics:
    nodes, values = draws.elements()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        ess, rhat, counts = map(np.concatenate, zip(*pool.map(_judge, blocks(values))))
    divergent_share = 0.0 if draws.divergent is None else float(draws.divergent.mean())
    worst = made_finite(values[np.argsort(np.nan_to_num(rhat))[-1:]])
    is_split = (
        bool((rhat > MOST_RHAT).any())
        and np.nanmax(np.nan_to_num(bulk_ess_and_rhat(worst.swapaxes(0, 1))[1])) - 1 <= (np.nanmax(rhat) - 1) / 5
    )
    has_nan = np.isnan(values).any(axis=(1, 2))
    return Diagnostics(nodes, ess, rhat, counts, has_nan, divergent_share, draws.doubts, bool(is_split))


def listed(items: Sequence[str]) -> str:
    others = len(items) - NODES_NAMED
    return ", ".join(items[:NODES_NAMED]) + (f" and {others} more" if others > 0 else "")


def _judge(block: Floats) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    values = made_finite(block)
    low, high = values.min(axis=(1, 2)), values.max(axis=(1, 2))
    varies = high - low > ROUNDING * np.maximum(1, np.abs(high))
    ess, rhat = np.full((2, len(values)), np.nan)
    if varies.any():
        ess[varies], rhat[varies] = bulk_ess_and_rhat(values[varies])
    usual = np.round(np.median(values[..., :: values.shape[2] // 50 + 1], axis=(1, 2), keepdims=True))
    unusual = (values != usual).mean(axis=(1, 2))
    rare_and_known = (unusual <= RARE) & (np.sqrt(unusual * (1 - unusual) / ess) <= MOST_ERROR_OF_RARE)
    return ess, rhat, varies & ~rare_and_known
