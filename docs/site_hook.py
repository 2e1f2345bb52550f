"""For mkdocs: lays the site out as the repository is, so that one link works in both, and lists the commands."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from typer.testing import CliRunner

from bugs2x.cli import app

ROOT = Path(__file__).parents[1]
PUBLISHED = ("*.md", "docs/**/*.md", "docs/images/*", "examples/**/*.*", "r/inst/examples/*")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    of_theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = [path.relative_to(ROOT).as_posix() for pattern in PUBLISHED for path in sorted(ROOT.glob(pattern))]
    return Files([*of_theme, *(File(path, str(ROOT), config.site_dir, config.use_directory_urls) for path in paths)])


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if page.file.src_uri != "docs/commands.md":
        return markdown
    return "\n".join([markdown, *(section(command.callback.__name__) for command in app.registered_commands)])


def section(verb: str) -> str:
    shown = CliRunner().invoke(app, [verb, "--help"], prog_name="bugs2x", terminal_width=100, catch_exceptions=False)
    return f"## {verb}\n\n```text\n{shown.output}```\n"
