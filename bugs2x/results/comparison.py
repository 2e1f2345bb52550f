"""Several engines' runs of one model, side by side."""

from __future__ import annotations

import math
from collections import Counter
from functools import cached_property
from itertools import combinations

from bugs2x.engines.diagnostics import listed
from bugs2x.results.agreement import Sample, critical_value, distances
from bugs2x.results.result import Result
from bugs2x.results.text import ABSENT, fixed, significant, table

SHOWN = ("mean", "sd")


class Comparison:
    def __init__(self, results: dict[str, Result], skipped: dict[str, str]) -> None:
        """`skipped` says why each other engine did not run."""
        self.results, self.skipped = results, skipped

    def __str__(self) -> str:
        skipped = "\n".join(f"{engine} was skipped: {reason}" for engine, reason in self.skipped.items())
        tables = [self._node_table(), self._speed_table()] if self.results else []
        return "\n\n".join(filter(None, [*tables, skipped, self._verdict()]))

    __repr__ = __str__

    @property
    def agree(self) -> bool:
        """Whether no two engines differ by more than Monte Carlo error explains."""
        return not self._differences

    @property
    def doubts(self) -> list[str]:
        own = [f"{engine}: {doubt}" for engine, result in self.results.items() for doubt in result.doubts]
        return own + self._disagreements()

    @cached_property
    def _rows(self) -> dict[str, dict[str, int]]:
        """For each engine, the row of each node in its table."""
        return {
            engine: {node: row for row, node in enumerate(result.diagnostics.nodes)}
            for engine, result in self.results.items()
        }

    @cached_property
    def _reports(self) -> Counter[str]:
        """For each node, how many engines report it."""
        return Counter(node for rows in self._rows.values() for node in rows)

    @cached_property
    def _differences(self) -> dict[tuple[str, str], list[str]]:
        """For each pair of engines that differ, the nodes, worst first."""
        critical = critical_value(sum(math.comb(count, 2) for count in self._reports.values()))
        differences = {}
        for one, other in combinations(self.results, 2):
            if shared := [node for node in self._rows[one] if node in self._rows[other]]:
                found = distances(self._sample(one, shared), self._sample(other, shared), critical)
                if differing := [shared[i] for i in (-found).argsort() if found[i] > critical]:
                    differences[one, other] = differing
        return differences

    def _sample(self, engine: str, nodes: list[str]) -> Sample:
        result, rows = self.results[engine], [self._rows[engine][node] for node in nodes]
        return Sample(result.draws.elements().values[rows], result.diagnostics.ess[rows])

    def _node_table(self) -> str:
        def cell(engine: str, statistic: str, node: str) -> str:
            row = self._rows[engine].get(node)
            return ABSENT if row is None else significant(self.results[engine].table.columns[statistic][row])

        columns = [(engine, statistic) for statistic in SHOWN for engine in self.results]
        differing = {node for nodes in self._differences.values() for node in nodes}
        rows = [
            [node, *(cell(*column, node) for column in columns), "differs" if node in differing else ""]
            for node in self._reports
        ]
        return table([["node", *map(" ".join, columns), ""], *rows])

    def _speed_table(self) -> str:
        rows = [["engine", "build (s)", "sampling (s)", "smallest ESS", "ESS per second"]]
        for engine, result in self.results.items():
            draws, ess = result.draws, result.diagnostics.min_ess
            ess = ess if math.isfinite(ess) else math.nan
            rate = ess / draws.seconds if draws.seconds else math.nan
            rows.append([engine, fixed(draws.build_seconds, 1), fixed(draws.seconds, 2), fixed(ess), significant(rate)])
        return table(rows)

    def _disagreements(self) -> list[str]:
        return [
            f"{one} and {other} disagree, by more than Monte Carlo error, on {listed(nodes)}."
            for (one, other), nodes in self._differences.items()
        ]

    def _verdict(self) -> str:
        alone = [node for node, count in self._reports.items() if count == 1]
        if len(alone) == len(self._reports):
            return "There is no verdict: it takes two engines that report the same node."
        lines = self._disagreements() or ["The engines agree, within Monte Carlo error."]
        if alone:
            lines.append(f"Only one engine reports {listed(alone)}.")
        if doubtful := [engine for engine, result in self.results.items() if result.doubts]:
            lines.append(f"This verdict is weak, because the draws of {' and '.join(doubtful)} are in doubt.")
        return "\n".join(lines)
