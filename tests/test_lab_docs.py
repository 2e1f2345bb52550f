"""The guide and the walk-throughs show real output. Run as a script (`make guide`), this file writes it into them.

A `console` block holds commands and what they print. A comment `<!-- $ COMMAND -->` fills the block after it, and
`<!-- file: NAME -->` makes the block after it a file.
"""

import io
import re
import shlex
import shutil
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from bugs2x.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [
    *(f"docs/{name}.md" for name in ("guide", "compare", "explain", "results")),
    *(f"examples/{name}/README.md" for name in ("coins", "normal", "seeds")),
]
BLOCK = re.compile(r"^(?:<!-- (\$|file:) (.*) -->\n)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
SAMPLING = ("bugs2x run", "bugs2x compare", "bugs2x summary")


def output_of(command):
    program, *words = shlex.split(command)
    if program == "cat":
        return Path(*words).read_text("utf-8")
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as printed, redirect_stderr(io.StringIO()):
        app(words, standalone_mode=False)
    printed.seek(0)
    return printed.read()


def without_numbers(text):
    """What stays the same when the draws do not: the words of the tables, the exact answers and the verdict."""
    lines = (line for line in text.splitlines() if re.search("  |agree|Exactly", line))
    return [line if "Exactly" in line else re.sub(r"[-+\d.e]*\d|[\s▁-█]", "", line) for line in lines]


def refreshed(page, *, keeps_draws):
    def shown(command, before):
        now = output_of(command)
        is_alike = command.startswith(SAMPLING) and without_numbers(now) == without_numbers(before)
        return before if keeps_draws and is_alike else now

    def refresh(block):
        kind, argument, language, body = block.groups()
        if kind == "file:":
            Path(argument).write_text(body, "utf-8")
        elif kind:
            body = shown(argument, body)
        elif language == "console":
            steps = (step.partition("\n") for step in re.split(r"(?m)^\$ ", body)[1:])
            body = "".join(f"$ {command}\n{shown(command, before)}" for command, _, before in steps)
        return f"{block.string[block.start() : block.start(4)]}{body}```"

    with TemporaryDirectory() as scratch:
        shutil.copytree(ROOT / "examples", Path(scratch, "examples"))
        with chdir(Path(scratch, page).parent if page.startswith("examples") else scratch):
            return BLOCK.sub(refresh, (ROOT / page).read_text("utf-8"))


@pytest.mark.parametrize("page", PAGES)
def test_the_output_on_the_page_is_current(page):
    assert (ROOT / page).read_text("utf-8") == refreshed(page, keeps_draws=True), "`make guide` updates it"


if __name__ == "__main__":
    for page in PAGES:
        (ROOT / page).write_text(refreshed(page, keeps_draws=False), "utf-8")
