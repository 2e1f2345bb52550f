"""The cell magic `%%bugs`: the cell is the model, and its first line is a command line of bugs2x."""

from __future__ import annotations

import shlex
from typing import Any

import typer

from bugs2x import api
from bugs2x.cli import app
from bugs2x.errors import BadInput, Bugs2xError, did_you_mean

VERBS = ("run", "translate", "explain", "compare", "check", "verify")


def register(shell: Any) -> None:
    from IPython.core.error import UsageError

    def bugs(line: str, cell: str) -> Any:
        """%%bugs [NAME =] [run|translate|explain|compare|check|verify] [OPTIONS]

        The options are those of the command line, and the verb is `run` unless another is named. `--data`, `--inits`
        and `--with` take the name of a Python variable as well as a file. With NAME the result is kept under it.
        """
        try:
            return run_cell(line, cell, shell.user_ns)
        except Bugs2xError as error:
            raise UsageError(str(error)) from None  # which IPython shows without a traceback

    shell.register_magic_function(bugs, "cell", "bugs")


def run_cell(line: str, cell: str, variables: dict[str, Any]) -> Any:
    name, equals, rest = (part.strip() for part in line.partition("="))
    is_kept = bool(equals) and name.isidentifier()
    verb, options = _parsed(rest if is_kept else line)
    for key in options.keys() & {"data", "inits", "others"}:
        given = [variables.get(str(word), word) for word in options[key] or ()]
        options[key] = [each for value in given for each in (value if isinstance(value, list) else [value])] or None
    result = getattr(api, verb)(**options | {"model": cell if "{" in cell else f"model {{ {cell}\n}}"})
    if is_kept:
        variables[name] = result
    return result


def _parsed(line: str) -> tuple[str, dict[str, Any]]:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise BadInput(f"cannot read the first line of the cell: {str(error).lower()}") from None
    verb = words.pop(0) if words and not words[0].startswith("-") else "run"
    if verb not in VERBS:
        raise BadInput(f"%%bugs has no verb {verb}", advice=did_you_mean(verb, VERBS, f"it has {', '.join(VERBS)}"))
    command = typer.main.get_command(app).commands[verb]  # type: ignore[attr-defined]
    try:
        return verb, dict(command.make_context(verb, ["cell", *words], help_option_names=[]).params)
    except Exception as error:  # typer does not export the class of its usage errors
        raise BadInput(getattr(error, "format_message", error.__str__)()) from None
