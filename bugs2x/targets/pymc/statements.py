"""Each statement as one array expression. Rows that are ragged or masked are first listed as index arrays."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bugs2x.analysis.model import Define, Draw, Model, Relation, Require, Statement, Term, Variable, numbered
from bugs2x.analysis.schedule import Step, Sweep, statements_in
from bugs2x.errors import Unsupported
from bugs2x.language.algebra import (
    ONE,
    ZERO,
    Counter,
    Loop,
    Over,
    bounds_of,
    free_counters,
    minus,
    plus,
    reduce_over,
    rewrite,
    substitute,
    walk,
)
from bugs2x.language.formulas import formula, spelling
from bugs2x.language.laws import split_call
from bugs2x.passes.parameters import has_own_support
from bugs2x.reading.syntax import Call, Expr, Number, Ref
from bugs2x.targets.code import Binding, indented
from bugs2x.targets.program import laws_in, plain, remarks
from bugs2x.targets.pymc.arrays import ArrayPrinter, Axis, NoGradient, Ragged, shape_text, subscripted
from bugs2x.targets.pymc.scans import Slice, slices_of

INDENT = "    "


def _from_zero(statement: Statement, counters: Iterable[str]) -> Statement:
    """The statement with these counters as Python counts."""
    shift = {counter: plus(Counter(counter), ONE) for counter in counters}
    return statement.map(lambda expr: substitute(expr, shift))


class StatementPrinter:
    def __init__(self, printer: ArrayPrinter, model: Model) -> None:
        self.printer, self.model, self.names = printer, model, printer.names
        self.created: set[str] = set()
        self.labels = set(self.names.of.values())
        """The names that the PyMC model cannot use again."""
        self.observed: set[str] = set()
        self.dims: dict[str, str] = {}
        self.listed: list[str] = []
        """The lines that made the index arrays that are still at hand."""
        self.unrolled: list[str] = []

    def steps(self, steps: Sequence[Step], outer: tuple[str, ...] = ()) -> list[str]:
        lines = []
        written = {s.name for s in statements_in(steps) if isinstance(s, Define)}
        for step in steps:
            # A later version of an array may be read before any of its own elements is set.
            read = {name for statement in statements_in([step]) for name in statement.names_read & written}
            lines += [line for n in sorted(read) if self.printer.variables[n].starts_from for line in self._allocate(n)]
            if isinstance(step, Sweep):
                lines += [
                    line for s in statements_in([step]) if isinstance(s, Define) for line in self._allocate(s.name)
                ]
                lines += self._sweep(step, outer)
            else:
                lines += self._statement(_from_zero(step, outer))
        return lines

    def _has_draws(self, statement: Statement) -> bool:
        if isinstance(statement, Require):
            return bool(statement.names_read & self.printer.drawn)
        return isinstance(statement, Relation) and statement.name in self.printer.drawn

    def _allocate(self, name: str) -> list[str]:
        if name in self.created:
            return []
        self.created.add(name)
        printer, variable = self.printer, self.printer.variables[name]
        shape = shape_text(
            ["n_draws"] * (name in printer.drawn) + [printer.integer(size).text for size in variable.sizes]
        )
        earlier = variable.starts_from and self.names.of[variable.starts_from]
        if name in printer.tensors:
            start = f'pt.as_tensor({earlier}, dtype="float64")' if earlier else f"pt.zeros({shape})"
        elif earlier:
            start = f"np.full({shape}, {earlier})"
        else:
            start = f"np.zeros({shape}, int)" if variable.integer else f"np.full({shape}, np.nan)"
        return [f"{self.names.of[name]} = {start}" + (f"  # {variable.note}" if variable.note else "")]

    def _range(self, loop: Loop, function: str = "range") -> str:
        start = minus(loop.lower, ONE)
        ends = [loop.upper] if start == ZERO else [start, loop.upper]
        return f"{function}({', '.join(self.printer.integer(end).text for end in ends)})"

    def _sweep(self, sweep: Sweep, outer: tuple[str, ...]) -> list[str]:
        printer = self.printer
        loop = sweep.loop.map(lambda end: substitute(end, {counter: plus(Counter(counter), ONE) for counter in outer}))
        inside = list(statements_in([sweep]))
        carried = list(
            dict.fromkeys(self.names.of[s.name] for s in inside if isinstance(s, Define) and s.name in printer.tensors)
        )
        can_scan = (
            bool(carried) and not outer and all(_is_regular(step, loop.counter, printer.tensors) for step in sweep.body)
        )
        if can_scan and (slices := slices_of(sweep, printer.tensors, self.model.variables)):
            return self._scan(sweep, *slices)
        turns = self._range(loop, "np.arange" if can_scan else "range") + "[::-1]" * sweep.backwards
        before, self.listed = printer.take_before(), []
        with printer.nested():
            counter = printer.bind(loop.counter, is_tensor=can_scan)
            body = indented(self.steps(sweep.body, (*outer, loop.counter)), INDENT)
        self.listed = []
        if not can_scan:
            return [*before, f"for {counter} in {turns}:", *body]
        read = {self.names.of[name] for statement in inside for name in statement.names_read & printer.tensors}
        shared, state, step = sorted(read - set(carried)), ", ".join(carried), self.names.reserve(f"{carried[0]}_step")
        return [
            *before,
            "",
            f"def {step}({', '.join([counter, *carried, *shared])}):",
            *body,
            f"{INDENT}return [{state}]",
            "",
            f"[{state}] = last_of_scan({step}, {turns}, [{state}], [{', '.join(shared)}])",
        ]

    def _scan(self, sweep: Sweep, written: list[Slice], read: list[Slice]) -> list[str]:
        printer, loop, variables = self.printer, sweep.loop, self.model.variables
        earlier = [replace(own, shift=own.shift - 1) for own in written]
        local: dict[Slice, str] = {}
        for part in (*read, *earlier, *written):
            local[part] = name = self.names.reserve(f"{part.name}.{'before' if part in earlier else 'now'}")
            sizes = variables[part.name].sizes
            printer.variables[name] = Variable(name, (*sizes[: part.axis], *sizes[part.axis + 1 :]))
            self.names.of[name] = name
            printer.tensors.add(name)

        def sliced(expr: Expr) -> Expr:
            if isinstance(expr, Ref) and (part := Slice.of(expr, loop.counter)) in local:
                assert part
                return Ref(local[part], (*expr.indices[: part.axis], *expr.indices[part.axis + 1 :]))
            return expr

        def place(part: Slice, *, first: bool = False) -> str:
            start, stop = (
                printer.integer(plus(end, Number(part.shift))) for end in (minus(loop.lower, ONE), loop.upper)
            )
            return subscripted(self.names.of[part.name], [*":" * part.axis, f"{start}" if first else f"{start}:{stop}"])

        def moved(array: str, source: int, destination: int) -> str:
            return f"pt.moveaxis({array}, {source}, {destination})" if source != destination else array

        inside = [statement.map(lambda expr: rewrite(expr, sliced)) for statement in statements_in(sweep.body)]
        names = {name for statement in inside for name in statement.names_read & printer.tensors}
        shared, turns = (
            sorted(self.names.of[name] for name in names - set(local.values())),
            self._range(loop, "np.arange"),
        )
        with printer.nested():
            counter = printer.bind(loop.counter, is_tensor=True)
            body = indented(self.steps(inside, (loop.counter,)), INDENT)
        step, now = self.names.reserve(f"{written[0].name}.step"), ", ".join(local[own] for own in written)
        first = ", ".join(place(part, first=True) for part in earlier)
        sequences = ", ".join(moved(place(part), part.axis, 0) for part in read)
        return [
            "",
            f"def {step}({', '.join([counter, *(local[part] for part in (*read, *earlier)), *shared])}):",
            *body,
            f"{INDENT}return [{now}]",
            "",
            f"[{now}] = scan_along({step}, {turns}, [{first}], [{sequences}], [{', '.join(shared)}])",
            *(f"{self.names.of[own.name]} = {place(own)}.set({moved(local[own], 0, own.axis)})" for own in written),
        ]

    def _statement(self, statement: Statement) -> list[str]:
        above = [f"# {plain(comment)}".rstrip() for comment in statement.comments.above]
        direct = isinstance(statement, Define) and self._is_direct(statement)
        start = self._allocate(statement.name) if isinstance(statement, Define) and not direct else []
        try:
            lines = self._vectorised(statement)
        except Ragged:
            start += self._allocate(statement.name) if isinstance(statement, Define) else []
            lines = self._looped(statement)
        except NoGradient as failure:
            raise Unsupported(f"PyMC has no gradient for {failure}", statement.span, "use Stan") from None
        if isinstance(statement, Relation):
            self.created.add(statement.name)
        laws = [statement.law] if isinstance(statement, Draw) else list(laws_in(statement, ("logpdf", "rng")))
        if remark := remarks(statement, laws, "numpy" if self._has_draws(statement) else "pymc"):
            lines[-1] += f"  # {remark}"
        return [*above, *self.printer.origins.marked([*start, *lines], statement)]

    def _is_direct(self, define: Define) -> bool:
        """Whether the value is the whole variable."""
        variable = self.printer.variables[define.name]
        block = tuple(Counter(loop.counter) for loop in define.block)
        is_trailing = define.element.indices[variable.rank - len(block) :] == block
        is_alone = define.name in self.printer.tensors or len(self.model.writers[define.name]) == 1
        return (
            variable.is_filled_by(define)
            and is_trailing
            and is_alone
            and not define.adds
            and define.name not in self.created
        )

    def _looped(self, statement: Statement) -> list[str]:
        """One row at a time, for vectors and matrices whose sizes vary."""
        printer, heads = self.printer, []
        statement, self.listed = _from_zero(statement, statement.counters), []
        printer.take_before()
        with printer.nested():
            for step in statement.nest():
                if isinstance(step, Loop):
                    turns = self._range(step)
                    heads.append(f"for {printer.bind(step.counter)} in {turns}:")
                else:
                    heads.append(f"if {printer.condition(step)}:")
            self.unrolled = [printer.scope[counter].name for counter in statement.counters]
            lines = self._vectorised(replace(statement, loops=(), guard=None))
            self.unrolled = []
        for head in reversed(heads):
            lines = [head, *indented(lines, INDENT)]
        return lines

    def _vectorised(self, statement: Statement) -> list[str]:
        printer = self.printer
        tangled = free_counters(*statement.domain_expressions)
        tangled |= {
            loop.counter for loop in statement.loops if free_counters(loop.lower, loop.upper) & set(statement.counters)
        }
        if isinstance(statement, Define) and statement.value == Call("row", ()):
            tangled |= set(statement.counters)
        flat = [counter for counter in statement.counters if counter in tangled]
        statement = _from_zero(statement, flat)
        steps = [step for step in statement.nest() if not isinstance(step, Loop) or step.counter in flat]
        tests = [step for step in steps if isinstance(step, Expr) and not free_counters(step) & set(flat)]
        heads = [f"if {printer.condition(test)}:" for test in tests]
        with printer.nested():
            listing = self._list_rows([step for step in steps if step not in tests])
            printer.axes = [Axis("n_draws")] * self._has_draws(statement)
            if flat:
                printer.axes.append(Axis(f"len({printer.scope[flat[0]].name})"))
                printer.scope |= {counter: replace(printer.scope[counter], depth=len(printer.axes)) for counter in flat}
            line = self._line(statement, [loop for loop in statement.loops if loop.counter not in flat])
        is_at_hand = listing == self.listed
        self.listed = [] if heads else listing or self.listed
        lines = [*([] if is_at_hand else listing), *printer.take_before(), *line]
        for head in reversed(heads):
            lines = [head, *indented(lines, INDENT)]
        return lines

    def _list_rows(self, steps: Sequence[Loop | Expr]) -> list[str]:
        """Lines that leave an index array for each counter."""
        printer, lines = self.printer, []
        loops = [step for step in steps if isinstance(step, Loop)]
        if (
            loops
            and steps[:-1] == loops
            and all(loop.lower == ONE for loop in loops)
            and not free_counters(*bounds_of(loops))
        ):
            assert isinstance(steps[-1], Expr)
            for loop in loops:
                printer.add_axis(loop)
            test = substitute(steps[-1], {loop.counter: minus(Counter(loop.counter), ONE) for loop in loops})
            mask = printer.full(test, printer.value(test) if isinstance(test, Ref) else printer.condition(test))
            names = ", ".join(printer.bind(loop.counter, 1) for loop in loops)
            return [*printer.take_before(), f"{names} = np.{'nonzero' if len(loops) > 1 else 'flatnonzero'}({mask})"]
        columns: list[str] = []
        for step in steps:
            printer.axes = [Axis(f"len({columns[0]})")] if columns else []
            if isinstance(step, Expr):
                line = f"{', '.join(columns)} = {', '.join(f'{column}[kept]' for column in columns)}"
                lines += [f"kept = {printer.condition(step)}"]
            elif columns:
                ends = printer.integer(minus(step.lower, ONE)), printer.integer(step.upper)
                line = f"ranges({ends[0]}, {ends[1]}, {', '.join(columns)})"
            else:
                line = self._range(step, "np.arange")
            if isinstance(step, Loop):
                columns.append(printer.bind(step.counter, 1))
                line = f"{', '.join(columns)} = {line}"
            lines[len(lines) - isinstance(step, Expr) : len(lines) - isinstance(step, Expr)] = printer.take_before()
            lines.append(line)
        return lines

    def _line(self, statement: Statement, loops: list[Loop]) -> list[str]:
        printer = self.printer
        if isinstance(statement, Relation):
            if isinstance(statement, Define) and statement.adds:
                summed = [loop for loop in loops if loop.counter not in free_counters(statement.target)]
                statement = replace(statement, value=reduce_over("sum", summed, statement.value))
                loops = [loop for loop in loops if loop not in summed]
            indices = statement.element.indices
            loops.sort(
                key=lambda loop: next(
                    (n for n, index in enumerate(indices) if loop.counter in free_counters(index)), -1
                )
            )
        for loop in loops:
            printer.add_axis(loop)
        match statement:
            case Define():
                return [self._assignment(statement)]
            case Draw():
                return self._parameter(statement)
            case Term():
                return [self._term(statement.value, statement.subject)]
            case Require():
                return [
                    f"if not np.all({printer.condition(statement.condition)}):",
                    f'{INDENT}raise ValueError("{statement.message}")',
                ]
        raise AssertionError(statement)

    def _assignment(self, define: Define) -> str:
        printer, name = self.printer, self.names.of[define.name]
        is_tensor = define.name in printer.tensors
        value = (printer.integer if printer.variables[define.name].integer and not is_tensor else printer.value)(
            define.value
        )
        if self._is_direct(define):
            if define.block and len(printer.axes_of(define.value)) < len(printer.axes):
                shape = shape_text(
                    [
                        *(axis.length for axis in printer.axes),
                        *(printer.integer(loop.length).text for loop in define.block),
                    ]
                )
                return f"{name} = {printer.library(define.value)}.broadcast_to({value}, {shape})"
            if is_tensor and define.value == ZERO:
                return f"{name} = pt.zeros({printer.shape})"
            whole = printer.full(define.value, value)
            return (
                f'{name} = pt.as_tensor({whole}, dtype="float64")'
                if is_tensor and not printer.is_tensor(define.value)
                else f"{name} = {whole}"
            )
        if printer.axes_of(*bounds_of(define.block)):
            raise Ragged
        if len(printer.axes_of(define.target)) < len(printer.axes):
            raise Ragged
        for loop in define.block:
            printer.add_axis(loop)
        found = printer.slices(define.element)
        is_sliced = found is not None and found[1] == sorted(found[1])
        subscripts = found[0] if found and is_sliced else printer.gathered(define.element)
        place = subscripted(name, subscripts)
        if is_tensor:
            if place == name:
                return (
                    f"{name} = {name} + {value.within(Binding.PRODUCT)}"
                    if define.adds
                    else f"{name} = {name}[...].set({value})"
                )
            return f"{name} = {place}.{'inc' if define.adds else 'set'}({value})"
        if define.adds and not is_sliced:
            return f"np.add.at({name}, np.s_[{', '.join(subscripts)}], {value})"
        return f"{place} += {value}" if define.adds else f"{place if place != name else f'{name}[...]'} = {value}"

    def _label(self, wish: str) -> str:
        label = next(name for name in numbered(wish) if name not in self.labels)
        self.labels.add(label)
        return f'f"{label}{"".join(f"_{{{counter}}}" for counter in self.unrolled)}"' if self.unrolled else f'"{label}"'

    def _term(self, value: Expr, subject: str) -> str:
        printer, stem = self.printer, self.names.of.get(subject, subject.replace(".", "_"))
        parts = split_call(value) if isinstance(value, Call) else None
        if parts and parts[1] == "logpdf" and not printer.is_tensor(*parts[2]):
            native = printer.pymc_parts(parts[0], parts[2][0])
            if native and len(printer.axes_of(native[2])) == len(printer.axes):
                if subject not in self.observed | printer.tensors:
                    self.labels.discard(stem)
                self.observed.add(subject)
                inside = ", ".join([self._label(stem), *native[1]])
                return f"pm.{native[0]}({inside}, observed={printer.argument(native[2])})"
        whole = printer.full(value, printer.value(value)).text
        # A Potential renames what it is given, which must not be a variable of the model.
        return f"pm.Potential({self._label(f'{stem}_logp')}, {whole}{'.copy()' * whole.isidentifier()})"

    def _parameter(self, draw: Draw) -> list[str]:
        printer, name = self.printer, self.names.of[draw.name]
        start, size = f'{name} = pm.{{}}("{name}"', self._size(draw.name)
        native = printer.pymc_parts(draw.law, draw.target)
        if (constraint := draw.law.distribution.constraint) and not native:
            length = printer.integer(draw.block[0].length)
            transform = "ZeroSumTransform([-1])"
            if constraint == "covariance":
                shape = shape_text([printer.integer(size).text for size in self.model.variables[draw.name].sizes])
                transform = f"CholeskyCovTransform({length}), initval=np.broadcast_to(np.eye({length}), {shape})"
            free = f"{start.format('Flat')}{size}, default_transform=pm.distributions.transforms.{transform})"
            is_flat = draw.law.distribution.logpdf == "0"
            return [free] if is_flat else [free, self._term(draw.law.apply("logpdf", draw.target), draw.name)]
        if draw.law.distribution.discrete:
            kind, arguments = spelling(draw.law.distribution.pymc, draw.law.arguments)
            spelt = [f"{key}={printer.argument(arg)}" for key, arg in arguments]
            return [f"{', '.join([start.format(kind), *spelt])}{size})"]
        if native and has_own_support(draw):
            return [f"{', '.join([start.format(native[0]), *native[1]])}{size})"]
        ends = {side: printer.value(end) for side, end in (("lower", draw.lower), ("upper", draw.upper)) if end}
        limits = ", ".join(f"{side}={end}" for side, end in ends.items())
        is_flat = draw.law.name == "dflat"
        if native and not is_flat and not printer.is_tensor(*draw.law.args):
            return [f"{start.format('Truncated')}, pm.{native[0]}.dist({', '.join(native[1])}), {limits}{size})"]
        if len(ends) == 2:
            free = f"{start.format('Uniform')}, {limits}{size})"
        elif (draw.lower, draw.upper) in ((ZERO, None), (None, None)):
            free = f"{start.format('HalfFlat' if ends else 'Flat')}{size})"
        else:
            inside = formula("end + 1" if draw.lower else "end - 1", end=draw.bounds[0])
            initial = printer.full(inside, printer.value(inside))
            free = f"{start.format('Flat')}{size}, default_transform=bounded({limits}), initval={initial})"
        return [free] if is_flat else [free, self._term(draw.law.apply("logpdf", draw.target), draw.name)]

    def _size(self, name: str) -> str:
        """Named dimensions where the data name the sizes."""
        sizes = self.model.variables[name].sizes
        texts = [self.printer.integer(size).text for size in sizes]
        if not sizes:
            return ""
        if len(set(sizes)) < len(sizes) or not all(isinstance(size, Ref) and not size.indices for size in sizes):
            return f", shape={texts[0] if len(texts) == 1 else shape_text(texts)}"
        labels = [
            self.dims.setdefault(text, f'"{text}_"' if text in ("chain", "draw") else f'"{text}"') for text in texts
        ]
        return f", dims={labels[0] if len(labels) == 1 else shape_text(labels)}"


def _is_regular(step: Step, counter: str, tensors: set[str]) -> bool:
    """Whether every turn has the same shapes, as `scan` needs."""
    if not isinstance(step, Define) or not step.is_rectangular or step.name not in tensors:
        return False
    inner = [loop for expr in walk(step.target, step.value) if isinstance(expr, Over) for loop in expr.loops]
    return counter not in free_counters(*bounds_of([*step.loops, *inner]))
