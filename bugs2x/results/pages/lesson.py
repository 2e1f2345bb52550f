"""The page of `explain`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bugs2x.results.explaining.diagram import diagram
from bugs2x.results.pages import render
from bugs2x.results.pages.highlighting import highlighted, highlighted_lines
from bugs2x.targets.program import TITLES

if TYPE_CHECKING:
    from bugs2x.results.explaining.explanation import Explanation

ROLES = {
    "parameter": "unknown, and sampled",
    "observed": "observed",
    "censored": "censored",
    "summed out": "discrete and unknown",
    "simulated": "drawn forwards",
    "derived": "logical",
    "data": "data or constant",
}


def lesson_page(explanation: Explanation) -> str:
    passages, program, dialect = explanation.passages, explanation.program, explanation.model.dialect
    graph = diagram(explanation.model, passages)
    text = explanation.source.text.rstrip() + "\n"
    spans = sorted((p.item.span.start, p.item.span.end, n) for n, p in enumerate(passages) if p.item)
    pieces = highlighted(text, dialect, [0, *(cut for start, end, _ in spans for cut in (start, end)), len(text)])
    of_line: dict[int, list[int]] = {}
    of_node: dict[str, list[int]] = {}
    for n, passage in enumerate(passages):
        for name in [passage.name] if passage.item else [line.declares or "" for line in passage.lines]:
            of_node.setdefault(name, []).append(n)
        for line in passage.lines:
            of_line.setdefault(line.number, []).append(n)
    return render(
        "lesson.html.j2",
        title=explanation.title,
        titles=(TITLES[dialect], TITLES[program.target]),
        bugs=[(piece, spans[n // 2][2] if n % 2 else None) for n, piece in enumerate(pieces)],
        program=[(line, of_line.get(n, [])) for n, line in enumerate(highlighted_lines(program.code, program.target))],
        passages=[
            {
                "title": passage.title,
                "bugs": highlighted_lines("\n".join(passage.bugs), dialect) if passage.item else [],
                "blocks": {
                    b: highlighted_lines("\n".join(code), program.target) for b, code in passage.by_block().items()
                },
                "notes": list(passage.notes.values()),
                "new_notes": new_notes,
            }
            for passage, new_notes in explanation.told_once()
        ],
        remarks=explanation.remarks,
        graph=graph,
        of_node=of_node,
        roles={role: words for role, words in ROLES.items() if any(box.role == role for box in graph.nodes.values())},
    )
