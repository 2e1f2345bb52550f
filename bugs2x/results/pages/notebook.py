"""What a notebook shows: small pieces of HTML that leave the notebook's own styles alone."""

from __future__ import annotations

from collections.abc import Sequence

from markupsafe import Markup

from bugs2x.results.pages import render
from bugs2x.results.pages.highlighting import highlighted_lines

MOST_ROWS = 60
_FRAME = '<iframe sandbox="allow-scripts" title="%s" srcdoc="%s" style="width:100%%;height:720px;border:0"></iframe>'


def code_html(code: str, language: str) -> str:
    return render("notebook.html.j2", code=highlighted_lines(code, language), tables=[], remarks=[], warnings=[])


def tables_html(
    tables: Sequence[Sequence[Sequence[str]]], remarks: Sequence[str] = (), warnings: Sequence[str] = ()
) -> str:
    cut = [(rows[: MOST_ROWS + 1], len(rows) - 1 - MOST_ROWS) for rows in tables]
    return render("notebook.html.j2", code=[], tables=cut, remarks=remarks, warnings=warnings)


def framed(page: str, title: str) -> str:
    return str(Markup(_FRAME) % (title, page))
