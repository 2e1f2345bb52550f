"""Short runs within the warm-up: first to tune the model, and then to learn the sampler's metric."""

from __future__ import annotations

from bugs2x.engines import tuning
from bugs2x.engines.chains import Chains
from bugs2x.engines.exactness import finer_rule
from bugs2x.engines.sampler import Sampled

SHARES = (0.03, 0.06, 0.14)
"""Of the warm-up. Each pilot has the metric that the one before has learnt, and so costs less for each draw."""
SHORTEST_WARMUP, MOST_TUNINGS = 500, 7


def warmed(chains: Chains, iterations: int) -> tuple[Chains, int]:
    """The chains after their pilots, and the iterations of warm-up that are left."""
    setup, sampler = chains.setup, chains.setup.sampler
    if iterations < SHORTEST_WARMUP or not sampler or not sampler.parameters or setup.job.style != "fast":
        return chains, iterations
    lengths = [int(share * iterations) for share in (SHARES if sampler.keeps_metric else [sum(SHARES)])]
    before = chains.iterations
    if setup.model.effects or setup.model.windows or setup.model.integrated:
        chains = _tuned(chains, lengths)
    if sampler.keeps_metric:
        # A dense metric needs more draws than it has dimensions.
        size = sum(values.size for values in chains.points[0].values())
        longest = max(lengths[-1], min(3 * size // len(chains.points), iterations // 3))
        chains, _ = _piloted(chains, [*lengths[:-1], longest])
    return chains, max(iterations - (chains.iterations - before), iterations // 4)


def _piloted(chains: Chains, lengths: list[int]) -> tuple[Chains, Sampled]:
    """Chains that have a metric already need only the last."""
    for length in lengths[-1:] if "inv_metric" in chains.learnt else lengths:
        warmup = length // (4 if len(lengths) > 1 else 2)
        chains, sampled = chains.advanced(length - warmup, warmup, is_pilot=True)
    return chains, sampled


def _tuned(chains: Chains, lengths: list[int]) -> Chains:
    """Goes on until the draws stay inside their windows, and the tuning leaves the same parameters."""
    for _ in range(MOST_TUNINGS):
        chains, sampled = _piloted(chains, lengths)
        model, probes = chains.setup.model, sampled.outputs or {}
        changes = tuning.centring(model, probes) | tuning.fitted_windows(model, probes, wider=False)
        with chains.building.running():
            changes |= finer_rule(chains.setup, chains.points, margin=100)
        chains = chains.retuned(changes, sampled) if changes else chains
        if chains.setup.staged.parameters == list(sampled.parameters) and tuning.closeness(model, probes).max() < 1:
            break
    return chains
