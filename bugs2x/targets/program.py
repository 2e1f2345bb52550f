"""What a target makes, and the parts of making it that all targets share."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, count
from pathlib import PurePath
from typing import Any

import jinja2
import numpy as np

from bugs2x.analysis.model import Array, Model, Statement, numbered
from bugs2x.errors import printable
from bugs2x.language.algebra import ONE, ZERO, calls_in
from bugs2x.language.laws import Law, split_call

TITLES = {"stan": "Stan", "pymc": "PyMC", "jags": "JAGS", "openbugs": "OpenBUGS", "numpy": "NumPy"}


@dataclass(frozen=True)
class Program:
    target: str
    code: str
    data: dict[str, Array] | None
    """Under the program's own names; None if it was translated without data."""
    names: dict[str, str]
    """The program's name for each variable."""
    notes: tuple[str, ...] = ()
    files: dict[str, str] = field(default_factory=dict)
    """The text of the files that go with it, by their ending, where they are not JSON."""
    origins: Sequence[Statement | None] = ()
    """For each line of the code, the statement that it prints."""

    def __str__(self) -> str:
        return self.code


def json_text(values: dict[str, Array]) -> str:
    """Stan's JSON, in which numbers that are not finite are strings."""

    def listed(array: Array) -> str:
        return re.sub(r"-?Infinity|NaN", r'"\g<0>"', json.dumps(array.tolist()))

    return "{\n" + ",\n".join(f"  {json.dumps(name)}: {listed(array)}" for name, array in values.items()) + "\n}\n"


def data_of(model: Model, names: dict[str, str], used: Iterable[str]) -> dict[str, Array] | None:
    """NA stays NaN among reals, and is 0 among integers, where a mask tells it apart."""
    if model.data is None:
        return None
    data = model.data
    return {names[n]: np.nan_to_num(data[n]).astype(int) if model.variables[n].integer else data[n] for n in used}


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.PackageLoader("bugs2x.templates", ".")
    return jinja2.Environment(
        loader=loader,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def template_text(name: str) -> str:
    environment = _environment()
    assert environment.loader
    return environment.loader.get_source(environment, name)[0]


def plain(text: str) -> str:
    """The user's words, fit for a comment of one line."""
    # Near the top of a file, Python takes `coding: NAME` in a comment for the file's encoding.
    return re.sub("(?<=coding)(?=[:=])", " ", " ".join(printable(text).split()))


def heading(model: Model, has_density: bool) -> list[str]:
    exact = "The posterior needs no sampler, so its draws are independent."
    forward = (
        ""
        if has_density
        else f" {exact if model.corrections else 'Nothing is observed, so the model is simulated forwards.'}"
    )
    return [plain(line) for line in (f"From {PurePath(model.source).name}.{forward}", *model.notes, *model.header)]


def remarks(statement: Statement, laws: Iterable[Law], spelling: str) -> str:
    """The comment beside a statement: the user's, the compiler's, and what has changed about the arguments."""
    notes = [statement.comments.beside, statement.note]
    for law in laws:
        if (spelt := getattr(law.distribution, spelling)) and law.args != (ZERO, ONE):
            notes.append(law.distribution.note.format(target=spelt.partition("(")[0]))
    return plain("; ".join(dict.fromkeys(filter(None, notes))))


def laws_in(statement: Statement, kinds: Collection[str]) -> Iterator[Law]:
    for call in calls_in(*statement.expressions):
        if (parts := split_call(call)) and parts[1] in kinds:
            yield parts[0]


class Origins:
    """Lines carry the number of their statement, after a control character, until the program is put together."""

    MARK = "\x1f"

    def __init__(self) -> None:
        self._statements: list[Statement] = []

    def marked(self, lines: Iterable[str], statement: Statement) -> list[str]:
        self._statements.append(statement)
        return [f"{line}{self.MARK}{len(self._statements) - 1}" for line in lines]

    @classmethod
    def folded(cls, lines: Iterable[str], fold: Callable[[str], list[str]]) -> list[str]:
        parted = (line.partition(cls.MARK) for line in lines)
        return [part + mark + number for text, mark, number in parted for part in fold(text)]

    def split(self, code: str) -> tuple[str, list[Statement | None]]:
        parted = [line.partition(self.MARK) for line in code.split("\n")]
        origins = [self._statements[int(number)] if number else None for _, _, number in parted[:-1]]
        return "\n".join(text for text, _, _ in parted), origins


class Names:
    """The user's names as a target allows them: `beta.c` is `beta_c`, and no two are the same."""

    def __init__(self, model: Model, reserved: Collection[str]) -> None:
        self._taken = set(reserved)
        self.of: dict[str, str] = {}
        # Those that are fine as they are choose first.
        for name in sorted(
            model.variables, key=lambda name: (not model.variables[name].users, _identifier(name) != name)
        ):
            self.of[name] = self.fresh(name)
            self._taken.add(self.of[name])

    def fresh(self, wish: str, in_scope: Collection[str] = ()) -> str:
        """A name for a counter or a local. A wish that starts with an underscore leaves the choice open."""
        base = _identifier(wish)
        options = (
            chain("kjlmnst", (f"k{n}" for n in count(2)))
            if wish.startswith("_")
            else chain([base], numbered(f"{base.rstrip('_')}_"))
        )
        return next(name for name in options if name not in self._taken and name not in in_scope)

    def reserve(self, wish: str) -> str:
        self._taken.add(name := self.fresh(wish))
        return name


def _identifier(name: str) -> str:
    return re.sub(r"_+$", "_", name.replace(".", "_"))
