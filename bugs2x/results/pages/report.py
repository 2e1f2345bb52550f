"""The report of `compare`."""

from __future__ import annotations

import math
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from bugs2x.results.pages import render
from bugs2x.results.pages.curves import curves
from bugs2x.results.pages.highlighting import highlighted_lines

if TYPE_CHECKING:
    from bugs2x.results.comparison import Comparison

MOST_PLOTTED = 500
FEW_NODES, FINE, COARSE = 60, 96, 40


def report_page(comparison: Comparison) -> str:
    setting, results, differing = comparison.setting, comparison.results, comparison.differing
    rows = sorted(comparison.node_rows()[1:], key=lambda row: row[0] not in differing)
    nodes = [row[0] for row in rows]
    points = FINE if len(nodes) <= FEW_NODES else COARSE
    plots = {node: plot for node in nodes[:MOST_PLOTTED] if (plot := _plot(comparison, node, points))}
    speeds = [speed if math.isfinite(speed) else 0 for speed in comparison.speeds().values()]
    is_sure = comparison.has_verdict and not comparison.own_doubts
    return render(
        "report.html.j2",
        title=f"{PurePath(setting.source.name).name if setting.source else 'Draws'}: the engines compared",
        mood="bad" if not comparison.agree else "good" if is_sure else "unsure",
        comparison=comparison,
        rows=rows,
        plots=plots,
        n_unplotted=max(0, len(nodes) - MOST_PLOTTED),
        speeds=zip(comparison.speed_rows()[1:], [100 * speed / (max(speeds) or 1) for speed in speeds]),
        programs=[(program.title, highlighted_lines(program.code, program.language)) for program in setting.programs],
        versions={name: number for result in results.values() for name, number in result.versions.items()},
        data={"columns": list(results), "plots": list(plots.values())},
    )


def _plot(comparison: Comparison, node: str, points: int) -> dict[str, Any] | None:
    runs = {
        column: chains for column in comparison.results if (chains := comparison.draws_of(column, node)) is not None
    }
    return curves(runs, comparison.exact.get(node), points)
