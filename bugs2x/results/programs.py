"""A model's program in each target, as an object that shows well in a notebook."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bugs2x.analysis.model import Array, Model
from bugs2x.errors import BadInput
from bugs2x.passes import Style, prepare
from bugs2x.results.files import writing_all
from bugs2x.targets.program import Program, json_text

if TYPE_CHECKING:
    import pymc as pm


class Translated(Program):
    """A program: `code` is its text, and `data` its data under its own names."""

    def __repr__(self) -> str:
        return self.code

    def _repr_html_(self) -> str:
        from bugs2x.results.pages.notebook import code_html

        return code_html(self.code, self.target)

    def paths(self, path: Path) -> list[Path]:
        """Of the program, and of the files that go beside it."""
        endings = self.files or ([".data.json"] if self.data and self.target in ("stan", "pymc") else [])
        return [path, *(path.parent / (path.stem + ending) for ending in endings)]

    def write(self, path: Path) -> None:
        texts = [self.code, *(self.files.values() or [json_text(self.data or {})])]
        with writing_all(self.paths(path)) as drafts:
            for draft, text in zip(drafts, texts):
                draft.write_text(text, encoding="utf-8")

    def build(self, data: Mapping[str, Any] | None = None) -> pm.Model:
        """The live model of a PyMC program, with the data that it was translated with or with others."""
        if self.target != "pymc":
            raise BadInput("only a PyMC program builds a model in Python", advice='translate with to="pymc"')
        if data is None and self.data is None:
            raise BadInput("this program was translated without data", advice="give them to build(), or to translate()")
        module: dict[str, Any] = {"__name__": "model"}
        exec(compile(self.code, "<generated module>", "exec"), module)
        return module["build"](self.data if data is None else {self.names.get(n, n): v for n, v in data.items()})


def program_for(
    model: Model, target: str, style: Style, outputs: Sequence[str], hints: Sequence[Mapping[str, Array]] = ()
) -> Translated:
    """Only the printer that is wanted is imported."""
    if target == "stan":
        from bugs2x.targets.stan import to_stan

        program = to_stan(prepare(model, target, style, outputs))
    elif target == "pymc":
        from bugs2x.targets.pymc import to_pymc

        program = to_pymc(prepare(model, target, style, outputs))
    else:
        from bugs2x.targets.bugs import to_bugs

        program = to_bugs(model, "jags" if target == "jags" else "openbugs", hints)
    return Translated(**vars(program))
