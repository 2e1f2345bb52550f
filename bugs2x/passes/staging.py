"""When each statement runs: once for the data, at every evaluation of the density, or once for each draw."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from math import prod

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph
from bugs2x.analysis.model import Define, Draw, Editor, Model, Relation, Statement, Term, is_simulation
from bugs2x.analysis.schedule import Step, schedule, statements_in
from bugs2x.errors import Unsupported
from bugs2x.language.algebra import Over, map_children, names_in, rename
from bugs2x.reading.syntax import Call, Expr, Ref


class Stage(IntEnum):
    DATA = 0
    FIXED = 1
    DENSITY = 2
    GENERATED = 3


@dataclass(frozen=True)
class Staged:
    """What a target prints. Every variable is written in one stage only, and every Draw is a whole parameter."""

    model: Model
    steps: dict[Stage, list[Step]]
    stage_of: dict[str, Stage]
    """For each variable that is used, sizes before the arrays that have them."""

    def variables_in(self, stage: Stage) -> list[str]:
        return [name for name, own in self.stage_of.items() if own is stage]

    @property
    def parameters(self) -> list[str]:
        return [step.name for step in self.steps[Stage.DENSITY] if isinstance(step, Draw)]

    @property
    def random_outputs(self) -> dict[str, str]:
        outputs = self.model.outputs.items()
        return {node: name for node, name in outputs if self.stage_of.get(name, Stage.DATA) > Stage.FIXED}

    @property
    def work(self) -> int:
        """Roughly the numbers that one gradient goes through."""
        facts, statements = facts_of(self.model), list(statements_in(self.steps[Stage.DENSITY]))
        read = {name for statement in statements for name in statement.names_read} - set(
            self.variables_in(Stage.DENSITY)
        )
        sizes = [prod(facts.shape(name)) for name in self.variables_in(Stage.DENSITY)]
        return sum(sizes) + max((prod(facts.shape(name)) for name in read), default=0)


def stage(model: Model) -> Staged:
    model = _name_computed_sizes(model)
    stages = _stages(model)
    editor = Editor(model)
    versions: dict[Stage, dict[str, str]] = {each: {} for each in Stage}
    stage_of = {name: Stage.DATA for name, variable in model.variables.items() if variable.given}
    for name, writers in model.writers.items():
        version = name
        for n, own in enumerate(sorted({stages[writer] for writer in writers})):
            version = editor.add_version(version) if n else name
            stage_of[version] = own
            for later in list(Stage)[own:]:
                versions[later][name] = version
    renamed = {s.map(lambda expr, s=s: rename(expr, versions[stages[s]])): stages[s] for s in model.statements}  # type: ignore[misc]
    editor.model = model = editor.finish(renamed)
    editor.inverses, editor.corrections = [], []
    steps = {each: schedule([s for s in renamed if renamed[s] is each], editor) for each in list(Stage)[1:]}
    stage_of |= {name: Stage.DATA for name, variable in editor.variables.items() if variable.given}
    model = editor.finish(renamed)
    used = _used(model, renamed) | (editor.variables.keys() - editor.model.variables.keys())

    def depth(name: str) -> int:
        variable = model.variables[name]
        return max((1 + depth(other) for other in names_in(*variable.sizes)), default=variable.rank)

    ordered = sorted((name for name in model.variables if name in used and name in stage_of), key=depth)
    return Staged(model, steps, {name: stage_of[name] for name in ordered})


def _name_computed_sizes(model: Model) -> Model:
    """A size such as the longest of ragged rows is worked out once, ahead of the declarations that need it."""
    editor = Editor(model)
    names: dict[Expr, Ref] = {}

    def named(expr: Expr) -> Expr:
        if not (isinstance(expr, Call) and any(isinstance(arg, Over) for arg in expr.args)):
            return map_children(expr, named)
        if expr not in names:
            wish = ".".join([expr.name, *sorted(name for name in names_in(expr) if model.variables[name].rank)])
            names[expr] = Ref(editor.add(wish, integer=True))
        return names[expr]

    def reused(expr: Expr) -> Expr:
        return names.get(expr) or map_children(expr, reused)

    for name, variable in model.variables.items():
        if not variable.given:
            editor.change(name, sizes=tuple(map(named, variable.sizes)))
    sizes = (Define(target=name, value=value) for value, name in names.items())
    return editor.finish([*sizes, *(statement.map(reused) for statement in model.statements)]) if names else model


def _stages(model: Model) -> dict[Statement, Stage]:
    graph = Graph.of(model)
    random = graph.random()
    roots = [s for s in model.statements if isinstance(s, Term | Draw)]
    in_density = {*roots, *graph.above(roots)}
    for statement in in_density:
        if is_simulation(statement):
            assert isinstance(statement, Relation)
            raise Unsupported(
                f"bugs2x cannot tell the simulated elements of {statement.name} from those that the density reads",
                statement.span,
            )
    stages = {
        s: Stage.FIXED if s not in random else Stage.DENSITY if s in in_density else Stage.GENERATED
        for s in model.statements
    }
    # A constant goes with the rest of its array, and one that is only reported goes where it is seen.
    sizing = names_in(*(size for variable in model.variables.values() for size in variable.sizes))
    for define in reversed(model.of_kind(Define)):
        if stages[define] is Stage.FIXED and define.name not in sizing:
            later = [stages[writer] for writer in model.writers[define.name] if writer in random]
            readers = [stages[reader] for reader in graph.children[define]]
            is_reported = define.name in model.outputs.values() and not readers
            stages[define] = min(later + readers, default=Stage.GENERATED) if later or is_reported else Stage.FIXED
    return stages


def _used(model: Model, statements: Iterable[Statement]) -> set[str]:
    used = {s.name for s in statements if isinstance(s, Relation)}
    used |= {name for statement in statements for name in statement.names_read}
    while True:
        variables = [model.variables[name] for name in used]
        more = names_in(*(size for v in variables for size in v.sizes)) | {
            v.starts_from for v in variables if v.starts_from
        }
        if more <= used:
            return used
        used |= more
