"""Finds the models in a file of any kind. Nothing in the file is executed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from bugs2x.errors import BadInput, SeveralModels, Source
from bugs2x.reading.hosts.documents import Chunk, chunks_of, script_of
from bugs2x.reading.hosts.found import Found
from bugs2x.reading.hosts.plain import models_on_page
from bugs2x.reading.odc import is_odc, page_of
from bugs2x.reading.source import File
from bugs2x.reading.typography import tidy, without_comments

_OPENS_AS_MODEL = re.compile(r"\s*+(?:(?:model|data)\s*+\{|var\s)")
_MAY_BE_SCRIPT = re.compile(r"[\"'\u2018\u201c]|\b(?:function|nimbleCode|quote)\s*+\(")
_PYTHON = re.compile(r"^(?:import [\w.]+|from [\w.]+ import |def \w+\()|= *[rf]?(?:'''|\"\"\")", re.MULTILINE)


def find_model(file: File, which: int | str | None = None) -> Found:
    """`which` is a number from 1, or a name."""
    models = find_models(file)
    which = file.part if which is None else which
    chosen = [model for number, model in enumerate(models, 1) if which is None or _is_called(model, number, str(which))]
    if len(chosen) == 1:
        if chosen[0].fault:
            raise chosen[0].fault
        return chosen[0]
    listing = "\n".join(f"  {number}  {model}" for number, model in enumerate(models, 1))
    if which is None:
        raise SeveralModels(f"{file.name} holds {len(models)} models:", listing)
    problem = f"several models called {which}" if chosen else f"no model {which}"
    raise BadInput(f"{file.name} has {problem}. It holds:\n{listing}", advice="give --model one of these numbers")


def _is_called(model: Found, number: int, which: str) -> bool:
    return which == str(number) or any(
        which in (name, PurePath(name).name, PurePath(name).stem) for name in model.names
    )


def find_models(file: File) -> list[Found]:
    """At least one: where none stands out, the whole text, about which the parser has more to say."""
    source = page_of(file)
    if is_odc(file):
        return models_on_page(tidy(source), is_compound=True) or [Found(tidy(source))]
    if chunks := chunks_of(source):
        if found := _in_chunks(source.name, chunks):
            return found
        if chunks[0].source.name != source.name:
            raise BadInput(f"there is no model in the cells of {source.name}")
    elif not _OPENS_AS_MODEL.match(code := without_comments(source.text)) and _MAY_BE_SCRIPT.search(code):
        is_python = file.suffix == ".py" or (file.suffix != ".r" and _PYTHON.search(code))
        if found := _in_script(source, "python" if is_python else "r"):
            return found
    return models_on_page(tidy(source)) or [Found(tidy(source))]


def _in_script(source: Source, language: str) -> list[Found]:
    from bugs2x.reading.hosts.python_script import PythonScript
    from bugs2x.reading.hosts.r_script import RScript

    script = PythonScript if language == "python" else RScript
    # Curly quotes are text inside a string, unless a word processor has put them around it.
    return script(source).models() or ([] if source.text.isascii() else script(tidy(source)).models())


def _in_chunks(name: str, chunks: Sequence[Chunk]) -> list[Found]:
    """The chunks of one language are one script, as they are when they run."""
    found = []
    for language in ("r", "python"):
        if (script := script_of(name, chunks, language)).text:
            found += _in_script(script, language)
    placed = {str(model.place) for model in found}
    for chunk in chunks:
        # A chunk that is marked as R for its colours may hold a bare model.
        is_script = chunk.language in ("r", "python") and not _OPENS_AS_MODEL.match(without_comments(chunk.source.text))
        if not is_script and chunk.language != "stan":
            models = models_on_page(tidy(chunk.source))
            found += [replace(model, names=chunk.names) for model in models if str(model.place) not in placed]
    order = {each: n for n, each in enumerate(dict.fromkeys(chunk.source.name for chunk in chunks))}
    return sorted(found, key=lambda model: (order[model.place.source.name], model.place.start))
