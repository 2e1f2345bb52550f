"""Why a statement became the lines that it did. Each note is read off a table, a pass or the printed program."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bugs2x.analysis.model import Define, Draw, Model, Relation, Role, Statement, is_simulation
from bugs2x.language.algebra import calls_in
from bugs2x.language.distributions import DISTRIBUTIONS
from bugs2x.language.formulas import LEADING_ARGUMENTS
from bugs2x.language.functions import ALIASES, FUNCTIONS, INVERSE_LINKS, Function
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Assignment, Call, Distributed, Number
from bugs2x.results.explaining.passages import Passage
from bugs2x.results.text import significant
from bugs2x.targets.program import TITLES, Program, laws_in

Note = tuple[str, str]
"""A topic, and a sentence with code in backticks."""

LONGEST_FORMULA = 40
DATA = {
    "stan": "BUGS takes whatever has a value as data. Stan declares each datum's type and size, and checks them.",
    "pymc": "BUGS takes whatever has a value as data. Here each datum is taken from a dict, as a NumPy value.",
}
ROLES = {
    "stan": {
        Role.PARAMETER: "`{name}` is unknown and the data depend on it, so it is declared in `parameters` and sampled.",
        Role.OBSERVED: "`{name}` has data, so this is likelihood. In `model`, `~` adds to the log density, and draws"
        " nothing.",
        Role.SIMULATED: "No data depend on `{name}`, so it needs no sampler. It is drawn with a `_rng` function in"
        " `generated quantities`.",
        Role.SUMMED: "`{name}` is discrete, and Stan's sampler follows gradients, so it cannot be a parameter.",
    },
    "pymc": {
        Role.PARAMETER: "`{name}` is unknown and the data depend on it, so it is a free variable of the model.",
        Role.OBSERVED: "`{name}` has data, so this is likelihood. BUGS sees that for itself; PyMC has to be told.",
        Role.SIMULATED: "No data depend on `{name}`, so it needs no sampler. NumPy draws it in `generate`.",
        Role.SUMMED: "`{name}` is discrete, and NUTS follows gradients, so NUTS cannot sample it.",
    },
}
BLOCKS = {
    "transformed data": "`{name}` depends only on the data, so it is computed once, in `transformed data`.",
    "transformed parameters": "`{name}` is needed by the density and afterwards too, so it is in `transformed"
    " parameters`, whose values are kept.",
    "model": "`{name}` is needed only by the density, so it is a local variable of `model`, and is not kept.",
    "generated quantities": "No density reads `{name}`, so it is computed once per draw, in `generated quantities`.",
    "build": "A logical node such as `{name}` is a plain expression in Python.",
    "generate": "`{name}` is computed after sampling, for all draws at once: the first axis runs over them.",
}
TERMS = {
    "non-centred": "Non-centred: the sampler moves a standardised copy, which is then scaled. That spares it the funnel"
    " between effects and their scale, in which it would diverge.",
    "summed out": "Summed out: the density is added up over the node's values, so that the sampler never meets it.",
    "drawn back": "Drawn back: after sampling, each draw gets a value of the node from its exact conditional law.",
    "Jacobian": "Jacobian: the sampler moves a transformed node, and this term makes up for the change of scale.",
}


@dataclass(frozen=True)
class Teacher:
    model: Model
    """As the user wrote it."""
    printed: Model
    """After the passes."""
    program: Program

    @property
    def _title(self) -> str:
        return TITLES[self.program.target]

    def notes(self, passage: Passage) -> Iterator[Note]:
        if passage.item is None:
            yield "data", DATA[self.program.target]
        elif self.program.target in DATA:
            yield from self._placing(passage)
            yield from self._declarations(passage)
            yield from self._distributions(passage)
            yield from self._functions(passage)
            yield from self._form(passage)
        else:
            yield from self._dialect(passage)
        yield from self._from_passes(passage)
        if "." in passage.name and (own := self._own(passage.name)) != passage.name:
            yield "dots", f"A name has no dots in {self._title}, so `{passage.name}` is `{own}`."
        elif (own := self._own(passage.name)) != passage.name and passage.lines:
            yield own, f"The name `{passage.name}` is taken in {self._title}, so it is `{own}`."

    def _own(self, name: str) -> str:
        return self.program.names.get(name, name)

    def _from_passes(self, passage: Passage) -> Iterator[Note]:
        """What the passes say of their own statements and variables, with their terms spelt out."""
        about: dict[str, list[str]] = {}
        for line in passage.lines:
            if (variable := self.printed.variables.get(line.declares or "")) and variable.note:
                about[variable.name] = [variable.note]
        for statement in self.printed.statements:
            if statement.note and passage.holds(statement.span):
                about.setdefault(statement.name if isinstance(statement, Relation) else "", []).append(statement.note)
        for name, remarks in about.items():
            text = "; ".join(dict.fromkeys(remarks))
            yield f"{name}: {text}", f"`{self._own(name)}`: {text}." if name else sentence(text, self.printed)
            yield from ((term, meaning) for term, meaning in TERMS.items() if term in text)

    def _placing(self, passage: Passage) -> Iterator[Note]:
        name, target, origins = passage.name, self.program.target, _origins(passage)
        own = [s for s in self.model.of_kind(Relation) if passage.holds(s.span) and s.name == name]
        if not origins:
            yield "unused", f"`{name}` has no line of its own: it is written out where it is used, or nothing needs it."
            return
        roles = dict.fromkeys(draw.role for draw in own if isinstance(draw, Draw))
        for role in roles:
            is_so = {
                Role.PARAMETER: any(isinstance(s, Draw) for s in origins),
                Role.SIMULATED: any(map(is_simulation, origins)),
                Role.OBSERVED: any(not isinstance(s, Relation) for s in origins),
            }
            if role in ROLES[target] and is_so.get(role, True):
                yield f"role {role}", ROLES[target][role].format(name=name)
        if Role.OBSERVED in roles and len(roles) > 1:
            yield "missing", f"`{name}` has NA in the data. BUGS samples those unasked; here they are handled apart."
        if not roles:
            blocks = [line.block for line in passage.lines if isinstance(line.origin, Define)]
            yield from ((block, BLOCKS[block].format(name=name)) for block in blocks[:1] if block in BLOCKS)

    def _declarations(self, passage: Passage) -> Iterator[Note]:
        for line in passage.lines:
            if not (isinstance(line.origin, Draw) and line.block == "parameters"):
                continue
            if bounds := re.search(r"<(lower|upper)=.*>", line.code):
                yield "bounds", f"BUGS knows a node's range from its distribution. Stan has to be told: `{bounds[0]}`."
            if line.origin.law.distribution.constraint:
                kind = re.findall(r"(\w+)\[", line.code)[-1]
                yield kind, f"The type `{kind}` keeps the sampler among the values that the distribution allows."
            if not any(other.block == "model" for other in passage.lines):
                yield "flat", "A parameter with no `~` is uniform over its declared range, so this prior needs none."

    def _distributions(self, passage: Passage) -> Iterator[Note]:
        code = _code(passage)
        laws = [s.law for s in _origins(passage) if isinstance(s, Draw)]
        laws += [law for s in _origins(passage) for law in laws_in(s, LEADING_ARGUMENTS)]
        stated = [s.law for s in self.model.of_kind(Draw) if passage.holds(s.span)]
        for law in {law.name: law for law in laws if stated}.values():
            entry = law.distribution
            spellings = (entry.stan_rng, entry.stan) if self.program.target == "stan" else (entry.pymc, entry.numpy)
            for spelling in filter(None, spellings):
                if used := re.search(
                    rf"(?:pm\.|rng\.|\b){re.escape(spelling.partition('(')[0])}(?:_rng|_lu?p[dm]f)?(?=\()", code
                ):
                    yield from self._spelt(law, stated[0], used[0], spelling)
            if not any(spellings) and law.name == stated[0].name and entry.logpdf != "0":
                yield law.name, f"{self._title} has no `{law.name}`, so the program defines it."
        if isinstance(passage.item, Distributed) and passage.item.bounds and stated:
            censors = any(s.bounding != "truncates" for s in self.model.of_kind(Draw) if passage.holds(s.span))
            meaning = (
                "censors: lying in the range is itself evidence" if censors else "cuts the distribution to a range"
            )
            yield meaning, f"Here `{' '.join(passage.item.bounds.span.text.split())}` {meaning}."

    def _spelt(self, law: Law, stated: Law, used: str, spelling: str) -> Iterator[Note]:
        entry = law.distribution
        arguments = re.sub(r"sigma\((\w+)\)", r"1 / sqrt(\1)", spelling.partition("(")[2]).replace(" == ", "=")
        theirs = f"`{used}({arguments}`"
        if law.name == stated.name:
            why = f": {entry.note.format(target=used)}" if entry.note else ""
            why = "" if " is " in why else why
            yield law.name, f"`{law.name}({', '.join(entry.parameters)})` is {theirs}{why}."
            if "sigma(tau)" in spelling and isinstance(tau := stated.arguments["tau"], Number) and 0 < tau.value != 1:
                written = tau.span.text if tau.span else significant(tau.value)
                text = f"A precision of {written} is a scale of {significant(tau.value**-0.5)}."
                yield text, text.replace("a scale", "an sd") if "sd" in entry.note else text
        elif law.name.startswith(f"{stated.name}.") and re.search("log|glm", law.name):
            yield (
                law.name,
                f"{theirs} takes the place of `{stated.name}` and its link, which is quicker and more exact.",
            )

    def _functions(self, passage: Passage) -> Iterator[Note]:
        item, code = passage.item, _code(passage)
        assert item
        names = [call.name for call in calls_in(item.value if isinstance(item, Assignment) else item.distribution)]
        if isinstance(item.target, Call) and item.target.name in INVERSE_LINKS and code:
            link = item.target.name
            yield "link", f"Only a name can stand on the left, so `{link}` goes to the right as its inverse."
        for name in dict.fromkeys(names if code else ()):
            function = FUNCTIONS.get(ALIASES.get(name, name))
            if function and name[0].isalpha() and function.only != "internal" and not re.search(rf"\b{name}\(", code):
                yield from self._function(name, function, code)

    def _function(self, name: str, function: Function, code: str) -> Iterator[Note]:
        call = f"`{name}({', '.join(function.signature.split())})`"
        numpy = function.numpy
        for spelling in (
            [function.stan]
            if self.program.target == "stan"
            else [function.pytensor, numpy, numpy.replace("np.", "pt.")]
        ):
            if (head := re.match(r"[\w.]+\(", spelling)) and head[0] in code and "{all}" not in spelling:
                yield name, f"{call} is `{spelling.format(*function.parameters)}`."
                return
        if 0 < len(function.formula) <= LONGEST_FORMULA:
            truth = ", which is 1 if true and 0 if false" if function.result == "binary" else ""
            yield name, f"{call} means `{function.formula}`{truth}."

    def _form(self, passage: Passage) -> Iterator[Note]:
        working = [line for line in passage.lines if line.origin and line.block != "parameters"]
        if passage.loops and working and not any(line.heads for line in working):
            yield "vectors", "The loop has become one statement about whole arrays, which is much quicker."
        if self.program.target == "pymc" and any(re.search(r"\w\[(?!['\"])", line.code) for line in working):
            yield "from zero", "Python counts from 0, so each index is one less than in BUGS."

    def _dialect(self, passage: Passage) -> Iterator[Note]:
        assert passage.item
        written, printed = "".join(passage.item.span.text.split()), "".join(_code(passage).split())
        if not passage.lines:
            yield "unused", f"`{passage.name}` has no line of its own: it is in the data, or part of another statement."
        before, after = (re.search(r"\)([TCI])\(", text) for text in (written, printed))
        if before and after and before[1] != after[1]:
            meaning = "truncation" if after[1] == "T" else "censoring"
            yield after[1], f"Here `{before[1]}(,)` is {meaning}, which {self._title} writes as `{after[1]}(,)`."
        used = re.findall(r"([A-Za-z][\w.]+)\(", written.replace("<-", " "))
        lost = [name for name in dict.fromkeys(used) if f"{name}(" not in printed and passage.lines]
        yield from (
            (name, f"{self._title} lacks `{name}`, or reads it otherwise, so it is put another way.") for name in lost
        )


def general_notes(passages: Sequence[Passage], program: Program) -> Iterator[str]:
    yield from (sentence(note, None) for note in program.notes)
    firsts = [min(numbers) for p in passages if (numbers := [line.number for line in p.lines if line.origin])]
    if program.target in DATA and firsts != sorted(firsts):
        yield (
            f"BUGS describes a graph, so its statements may come in any order. {TITLES[program.target]} runs from"
            " top to bottom, so each node comes after those that it depends on."
        )


def sentence(remark: str, model: Model | None) -> str:
    """A comment of the compiler's. A node's name keeps its case."""
    first = re.split(r"[\s,:\[]", remark)[0]
    is_name = model is None or first in model.variables or first in DISTRIBUTIONS
    return (remark if is_name else remark[0].upper() + remark[1:]).removesuffix(".") + "."


def _origins(passage: Passage) -> list[Statement]:
    return list(dict.fromkeys(line.origin for line in passage.lines if line.origin))


def _code(passage: Passage) -> str:
    return "\n".join(line.code for line in passage.lines)
