"""Several runs of one model side by side, and beside the exact answer where there is one."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

from bugs2x.engines.diagnostics import listed
from bugs2x.engines.draws import Floats
from bugs2x.errors import Source
from bugs2x.results.agreement import DIGITS, Sample, critical_value, distances, distances_from_exact
from bugs2x.results.files import write_text
from bugs2x.results.marginals import Marginal
from bugs2x.results.result import Result
from bugs2x.results.text import ABSENT, fixed, significant, table, with_and

if TYPE_CHECKING:
    import pandas as pd

SHOWN = ("mean", "sd")
EXACT = "exact"
CODA_DIGITS = 4
"""WinBUGS and OpenBUGS write no more unless they are told to."""
MOST_NAMED = 12


@dataclass(frozen=True)
class Listing:
    """A program that gave one of the columns."""

    title: str
    language: str
    code: str


@dataclass(frozen=True)
class Setting:
    """What the report tells beside the numbers."""

    source: Source | None = None
    programs: list[Listing] = field(default_factory=list)
    command: str = ""
    """That gives the same draws again."""


class Comparison:
    def __init__(
        self,
        results: dict[str, Result],
        skipped: dict[str, str],
        exact: Mapping[str, Marginal] | None = None,
        setting: Setting | None = None,
    ) -> None:
        """`skipped` says why each other engine did not run."""
        self.results, self.skipped, self.exact, self.setting = results, skipped, dict(exact or {}), setting or Setting()

    def __str__(self) -> str:
        tables = [table(self.node_rows()), "\n".join(self.exact_lines()), table(self.speed_rows())]
        return "\n\n".join(filter(None, [*tables, "\n".join(self.skipped_lines()), "\n".join(self.verdict())]))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from bugs2x.results.pages.notebook import tables_html

        remarks = [*self.exact_lines(), *self.skipped_lines(), *self.verdict()]
        return tables_html([self.node_rows(), self.speed_rows()], remarks, self.own_doubts)

    @property
    def agree(self) -> bool:
        """Whether no two columns differ by more than Monte Carlo error explains."""
        return not self.differences

    @property
    def has_verdict(self) -> bool:
        return any(count > 1 for count in self._reports.values())

    @property
    def own_doubts(self) -> list[str]:
        return [f"{column}: {doubt}" for column, result in self.results.items() for doubt in result.doubts]

    @property
    def doubts(self) -> list[str]:
        return self.own_doubts + self._disagreements()

    @property
    def nodes(self) -> list[str]:
        return list(self._reports)

    @property
    def columns(self) -> list[str]:
        return [EXACT] * bool(self.exact) + list(self.results)

    @cached_property
    def differences(self) -> dict[tuple[str, str], list[str]]:
        """For each pair of columns that differ, the nodes, worst first."""
        critical = critical_value(sum(math.comb(count, 2) for count in self._reports.values()))
        differences = {}
        for one, other in combinations(self.columns, 2):
            if shared := [node for node in self._rows[one] if node in self._rows[other]]:
                if one == EXACT and self.exact:
                    found = distances_from_exact(self._sample(other, shared), [self.exact[n] for n in shared], critical)
                else:
                    found = distances(self._sample(one, shared), self._sample(other, shared), critical)
                if differing := [shared[i] for i in (-found).argsort() if found[i] > critical]:
                    differences[one, other] = differing
        return differences

    @cached_property
    def differing(self) -> set[str]:
        return {node for nodes in self.differences.values() for node in nodes}

    def summary(self) -> pd.DataFrame:
        """A row for each node, and a column for each statistic and engine."""
        import pandas as pd

        cells = {(s, c): [self.statistic(c, s, node) for node in self.nodes] for s in SHOWN for c in self.columns}
        cells["differs", ""] = [node in self.differing for node in self.nodes]
        return pd.DataFrame(cells, index=pd.Index(self.nodes, name="node"))

    def to_html(self) -> str:
        """The report: one page that needs no other file."""
        from bugs2x.results.pages.report import report_page

        return report_page(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_text(path, self.to_html())

    def statistic(self, column: str, name: str, node: str) -> float:
        """NaN where the column lacks the node."""
        if (row := self._rows[column].get(node)) is None:
            return math.nan
        result = self.results.get(column)
        return float(result.table.columns[name][row] if result else getattr(self.exact[node], name))

    def draws_of(self, column: str, node: str) -> Floats | None:
        """(chain, draw)"""
        row = self._rows[column].get(node)
        return None if row is None else self._values[column][row]

    def node_rows(self) -> list[list[str]]:
        columns = [(column, name) for name in SHOWN for column in self.columns]
        rows = [
            [
                node,
                *(significant(self.statistic(*each, node)) for each in columns),
                "differs" * (node in self.differing),
            ]
            for node in self.nodes
        ]
        return [["node", *map(" ".join, columns), ""], *rows]

    def speeds(self) -> dict[str, float]:
        """The smallest ESS for each second of sampling, or NaN."""
        return {
            column: _smallest_ess(result) / result.draws.seconds if result.draws.seconds else math.nan
            for column, result in self.results.items()
        }

    def speed_rows(self) -> list[list[str]]:
        rows = [["engine", "build (s)", "sampling (s)", "smallest ESS", "ESS per second"]]
        for (column, result), speed in zip(self.results.items(), self.speeds().values()):
            draws = result.draws
            times = [fixed(draws.build_seconds, 1), fixed(draws.seconds, 2)] if draws.seconds else [ABSENT] * 2
            rows.append([column, *times, fixed(_smallest_ess(result)), significant(speed)])
        return rows

    def exact_lines(self) -> list[str]:
        lines = [f"Exactly, {node} ~ {marginal}" for node, marginal in list(self.exact.items())[:MOST_NAMED]]
        return lines + [f"and so on for {len(self.exact) - MOST_NAMED} more nodes"] * (len(self.exact) > MOST_NAMED)

    def skipped_lines(self) -> list[str]:
        return [f"{engine} was skipped: {reason}" for engine, reason in self.skipped.items()]

    def verdict(self) -> list[str]:
        if not self.has_verdict:
            return ["There is no verdict: it takes two engines that report the same node."]
        lines = self._disagreements() or ["The engines agree, within Monte Carlo error."]
        if self.agree and self.exact:
            several = "The engines agree with each other and" if len(self.results) > 1 else "The draws agree"
            lines = [f"{several} with the exact answer, within Monte Carlo error."]
        if alone := [node for node, count in self._reports.items() if count == 1]:
            lines.append(f"Only one engine reports {listed(alone)}.")
        if doubtful := [column for column, result in self.results.items() if result.doubts]:
            lines.append(f"This verdict is weak, because the draws of {with_and(doubtful)} are in doubt.")
        return lines

    @cached_property
    def _rows(self) -> dict[str, dict[str, int]]:
        """For each column, the row of each node in its table."""
        nodes = {column: result.diagnostics.nodes for column, result in self.results.items()}
        nodes |= {EXACT: list(self.exact)} if self.exact else {}
        return {column: {node: row for row, node in enumerate(own)} for column, own in nodes.items()}

    @cached_property
    def _reports(self) -> Counter[str]:
        """For each node, how many columns report it."""
        return Counter(node for rows in self._rows.values() for node in rows)

    @cached_property
    def _values(self) -> dict[str, Floats]:
        return {column: result.draws.elements().values for column, result in self.results.items()}

    def _sample(self, column: str, nodes: list[str]) -> Sample:
        result, rows = self.results[column], [self._rows[column][node] for node in nodes]
        digits = CODA_DIGITS if result.draws.engine == "coda" else DIGITS
        return Sample(self._values[column][rows], result.diagnostics.ess[rows], digits)

    def _disagreements(self) -> list[str]:
        """A column that is at odds with all the others, while they agree, is named once."""
        pairs = self.differences
        for odd in self.results if len(self.columns) > 2 else ():
            if len(pairs) > 1 and all(odd in pair for pair in pairs):
                others = [column for pair in pairs for column in pair if column != odd]
                nodes = list(dict.fromkeys(node for nodes in pairs.values() for node in nodes))
                return [f"{odd} disagrees with {with_and(others)}, by more than Monte Carlo error, on {listed(nodes)}."]
        return [
            f"{one} and {other} disagree, by more than Monte Carlo error, on {listed(nodes)}."
            for (one, other), nodes in pairs.items()
        ]


def _smallest_ess(result: Result) -> float:
    return ess if math.isfinite(ess := result.diagnostics.min_ess) else math.nan
