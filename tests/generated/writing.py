"""Writes a valid model at random, from the data upwards, and simulates its data from it."""

import re
from dataclasses import dataclass
from itertools import count

import numpy as np
from generated import grammar
from generated.cases import Case, placeholders
from generated.plates import (
    BY_CLASS,
    BY_GROUP,
    BY_ROW,
    BY_RUN,
    BY_TIME,
    CLASSES,
    CROSSED,
    FROM_ZERO,
    GROUPS,
    PANEL,
    PLATES,
    SCALAR,
    Plate,
    design,
)
from hypothesis import strategies as st

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Draw
from bugs2x.analysis.oracle import Reference

DISCRETE = ("binary", "few", "count", "class")
LARGEST, LEAST_DENSITY, SIMULATIONS = 60, -25, 5


@dataclass
class Node:
    name: str
    kind: str
    plate: Plate
    plain_line: int | None = None
    """Its statement, if that is one distribution with no bounds."""

    def at(self, subscript):
        return f"${self.name}[{subscript}]" if subscript else f"${self.name}"

    @property
    def own(self):
        return self.at(self.plate.index)


class Writer:
    def __init__(self, random, dialect):
        self.random, self.rng = random, np.random.default_rng(random.getrandbits(32))
        self.dialect = dialect or random.choice(["jags", "jags", "openbugs"])
        self.is_regular = self.chance(0.35)
        self.data = design(self.rng, many_rows=self.is_regular)
        self.statements, self.nodes, self.seen, self.numbers = [], [], [], count(1)
        self.room = random.randint(2, 8)
        """How many more nodes and operations may be made by choice."""
        self.effects, self.walled = [], []
        self.results = []
        """Observable functions, whose values become data."""
        self.final_texts = {}
        """For the lines that cannot be simulated as they are meant."""

    def chance(self, p):
        return self.random.random() < p

    def state(self, loops, text):
        self.statements.append((tuple(loops), text))
        return len(self.statements) - 1

    def new(self, kind, plate):
        return Node(f"{kind[0]}{next(self.numbers)}", kind, plate)

    def shape(self, plate):
        return tuple(self.data[axis] for axis in plate.axes.replace("R", "T"))

    def datum(self, plate, values):
        node = self.new("datum", plate)
        self.data[node.name] = values(self.shape(plate))
        return node.own

    # Expressions

    def filled(self, template, plate):
        return re.sub(r"\{(\w+)(!?)\}", lambda m: (self.node_for if m[2] else self.expression)(m[1], plate), template)

    def options(self, common, own, kind):
        return common.get(kind, []) + own[self.dialect].get(kind, [])

    def expression(self, kind, plate):
        if special := getattr(self, f"some_{kind}", None):
            return special(plate)
        if self.room > 0 and self.chance(0.4):
            self.room -= 1
            return self.filled(self.random.choice(self.options(grammar.FORMS, grammar.OWN_FORMS, kind)), plate)
        if self.room < -12 or self.chance(0.15 if self.room > 0 else 0.7):
            return self.random.choice(grammar.CONSTANTS[kind])
        return self.node_for(kind, plate)

    def node_for(self, kind, plate):
        known = [node for node in self.nodes if node.kind == kind and plate.subscripts(node.plate.axes)]
        if known and self.chance(0.3 if self.room > 0 else 0.9):
            node = self.random.choice(known)
        else:
            homes = [home for home in PLATES if plate.subscripts(home.axes)]
            node = self.node(kind, self.random.choice([SCALAR, SCALAR, plate, plate, *homes]))
        return node.at(self.random.choice(plate.subscripts(node.plate.axes)))

    def some_covariate(self, plate):
        levels = [0, 1] if self.is_regular else [-1.5, -0.25, 0, 1, 2]
        return self.datum(plate, lambda shape: self.rng.choice(levels, shape))

    def some_counter(self, plate):
        return self.random.choice([loop.split()[0] for loop in plate.loops] or ["$H"])

    def some_exposure(self, plate):
        return self.datum(plate, lambda shape: self.rng.choice([0.5, 1, 3], shape))

    def some_size(self, plate):
        return "3" if self.chance(0.4) else self.datum(plate, lambda shape: self.rng.integers(0, 5, shape))

    def some_scale(self, plate):
        if self.chance(0.25):
            return "2"
        law = self.random.choice(["dgamma(4, 2)", "dunif(0.5, 2)"])
        scale = self.drawn("positive", SCALAR, law).own
        return self.random.choice([scale, f"pow({scale}, -2)"])

    def some_chosen(self, plate):
        """An element that a discrete node picks."""
        index = self.node_for("class", plate) if self.chance(0.7) else f"{self.node_for('binary', plate)} + 1"
        if self.chance(0.25):
            return self.some_covariate(BY_CLASS).replace("$h", index)
        return self.node("real", BY_CLASS).at(index)

    def some_reduction(self, plate):
        function = self.random.choice(["sum", "mean", "mean", "sd"])
        if (time := plate.subscripts("T")) and self.chance(0.4):
            series = self.node(self.random.choice(["chance", "binary"]), BY_TIME)
            return f"{self.random.choice(['sum', 'prod'])}({series.at(f'1:({self.random.choice(time)})')})"
        if (group := plate.subscripts("J")) and self.chance(0.5):
            j = self.random.choice(group)
            return f"{function.replace('sd', 'sum')}({self.node('real', PANEL).at(f'{j}, 1:$n[{j}]')})"
        vector = self.node(self.random.choice(["real", "real", "binary"]), BY_CLASS)
        if plate.index and self.chance(0.6):
            rows = self.datum(plate, lambda shape: self.rng.integers(-1, 2, (*shape, self.data["H"])))
            is_operator = self.dialect == "jags" and self.chance(0.4)
            return ("({} %*% {})" if is_operator else "inprod({}, {})").format(f"{rows[:-1]}, ]", f"${vector.name}[]")
        return f"{function}(${vector.name}[])"

    def some_weights(self, plate):
        """Probabilities of the classes: a Dirichlet node, a row of several, or weights over their sum."""
        name, n_classes = f"$w{next(self.numbers)}", self.data["H"]
        if self.chance(0.3):
            raw = self.node("positive", BY_CLASS)
            if self.dialect == "jags" and self.chance(0.5):
                return f"${raw.name}[]"
            self.state([CLASSES], f"{name}[$h] <- {raw.own} / sum(${raw.name}[])")
            return f"{name}[]"
        has_zero = self.dialect == "jags" and n_classes > 2 and self.chance(0.3)
        alpha = self.datum(BY_CLASS, lambda shape: self.rng.uniform(1, 3, shape) * (np.arange(*shape) >= has_zero))
        law = f"ddirch({alpha.replace('$h', '')})"
        if self.room > 0 and self.chance(0.4):
            self.room -= 1
            self.state([CLASSES], f"{name}[$h, 1:$H] ~ {law}")
            return f"{name}[{self.node_for('class', plate)}, ]"
        self.state([], f"{name}[1:$H] ~ {law}")
        return f"{name}[]"

    # Nodes

    def node(self, kind, plate):
        self.room -= 1
        makers = [self.stochastic] * 4
        if self.room > 0:
            makers += [self.logical] * 2 * (kind in grammar.FORMS)
            makers += (
                [self.recursion]
                * 4
                * (kind in grammar.STEPS and plate.axes in ("T", "JT", "JR") and plate is not FROM_ZERO)
            )
            makers += [self.pieced] * (plate.axes in ("J", "H") and kind in grammar.CONSTANTS)
            makers += [self.vector] * 2 * (kind == "real" and plate.axes in ("H", "JH"))
            makers += [self.multinomial] * 2 * (kind == "few" and plate.axes in ("H", "JH"))
            makers += [self.mapped] * (kind == "real" and plate is BY_CLASS and self.dialect == "jags")
            makers += [self.ordered] * (kind == "real" and plate is BY_CLASS and self.dialect == "openbugs")
        node = self.random.choice(makers)(kind, plate)
        self.nodes.append(node)
        return node

    def law(self, kind, plate):
        laws = self.options(grammar.LAWS, grammar.OWN_LAWS, kind)
        return self.filled(self.random.choice(laws if self.room > -2 else laws[:1]), plate)

    def drawn(self, kind, plate, law):
        node = self.new(kind, plate)
        line = self.state(plate.loops, f"{node.own} ~ {self.filled(law, plate)}")
        node.plain_line = None if " T(" in law else line
        return node

    def stochastic(self, kind, plate):
        node = self.drawn(kind, plate, self.law(kind, plate))
        self.seen += [(node, 0.5)] * self.chance(0.15)
        return node

    def logical(self, kind, plate):
        node = self.new(kind, plate)
        if kind in grammar.LINKS and self.chance(0.6):
            text = f"{self.random.choice(grammar.LINKS[kind])}({node.own}) <- {self.filled('({real}) / 2', plate)}"
        else:
            form = self.random.choice(self.options(grammar.FORMS, grammar.OWN_FORMS, kind))
            text = f"{node.own} <- {self.filled(form, plate)}"
        self.state(plate.loops, text)
        return node

    def recursion(self, kind, plate):
        """Forwards or backwards in time."""
        node, end = self.new(kind, plate), "$n[$j]" if plate.axes == "JR" else "$T"
        first, turns, before = self.random.choice(
            [("1", f"2:{end}", "$t - 1")] * 2 + [(end, f"1:({end} - 1)", "$t + 1")]
        )
        outer = SCALAR if plate.axes == "T" else BY_GROUP
        start = "<- 1" if self.chance(0.3) else f"~ {self.law(kind, outer)}"
        self.state(outer.loops, f"{node.own.replace('$t', first)} {start}")
        step = self.filled(self.random.choice(grammar.STEPS[kind]), plate)
        loops = [f"$t in {turns}" if loop.startswith("$t") else loop for loop in plate.loops]
        self.state(loops, f"{node.own} {step.replace('BEFORE', node.own.replace('$t', before))}")
        self.seen += [(node, 0.6)] * self.chance(0.25)
        return node

    def pieced(self, kind, plate):
        """The first element apart from the others, as in a corner constraint."""
        node = self.new(kind, plate)
        first = self.filled(f"<- {{{kind}}}", SCALAR) if self.chance(0.6) else f"~ {self.law(kind, SCALAR)}"
        self.state([], f"{node.at('1')} {first}")
        self.state([plate.loops[0].replace("1:", "2:")], f"{node.own} ~ {self.law(kind, plate)}")
        return node

    def vector(self, kind, plate):
        node, mean = self.new(kind, plate), self.node("real", BY_CLASS)
        matrix = self.datum(BY_CLASS, lambda shape: np.eye(*shape) + 0.3).replace("$h", ",")
        if self.chance(0.5):
            name = f"$P{next(self.numbers)}"
            self.state([], f"{name}[1:$H, 1:$H] ~ dwish({matrix}, 6)")
            matrix = f"{name}[,]"
        law = self.random.choice(["dmnorm(MEAN, MATRIX)"] * 2 + ["dmt(MEAN, MATRIX, 5)"])
        law = law.replace("MEAN", f"${mean.name}[]").replace("MATRIX", matrix)
        self.state([GROUPS] * (plate.axes == "JH"), f"{node.own.replace('$h', '1:$H')} ~ {law}")
        self.seen += [(node, 0.4)] * self.chance(0.3)
        return node

    def multinomial(self, kind, plate):
        node, outer = self.new(kind, plate), BY_GROUP if plate.axes == "JH" else SCALAR
        self.state(outer.loops, f"{node.own.replace('$h', '1:$H')} ~ dmulti({self.some_weights(outer)}, 2)")
        self.seen += [(node, 0)] * self.chance(0.6)
        return node

    def mapped(self, kind, plate):
        """JAGS's arithmetic on whole vectors."""
        node, a, b = self.new(kind, plate), self.node(kind, plate), self.node("positive", plate)
        self.state([], self.filled(f"{node.at('1:$H')} <- ${a.name}[1:$H] / ${b.name}[] - {{real!}}", SCALAR))
        return node

    def ordered(self, kind, plate):
        """OpenBUGS's bounds that refer to each other."""
        node, law = self.new(kind, plate), self.filled("dnorm({real}, 1)", SCALAR)
        for loops, at, lower, upper in (
            ([], "1", "", node.at("2")),
            (["$h in 2:($H - 1)"], "$h", node.at("$h - 1"), node.at("$h + 1")),
            ([], "$H", node.at("$H - 1"), ""),
        ):
            start = f"{node.at(at)} ~ {law}"
            line = self.state(loops, f"{start} T({lower}, )" if lower else start)
            self.final_texts[line] = f"{start} I({lower}, {upper})"
        return node

    # Evidence

    def any_evidence(self):
        kind = self.random.choice(["real", "real", "positive", "chance", *DISCRETE])
        self.room = max(self.room, 2)
        plate = self.random.choice(PLATES)
        return self.drawn(kind, plate, self.law(kind, plate))

    def wall(self):
        self.walled.append(node := self.drawn("real", self.random.choice(PLATES), self.random.choice(grammar.WALLED)))
        return node

    def constraint(self):
        """Evidence that is all or nothing."""
        plate, self.room = self.random.choice([SCALAR, SCALAR, BY_CLASS]), min(self.room, 2)
        if self.dialect == "openbugs" or self.chance(0.4):
            return self.drawn("binary", plate, "dbern(step({real!} - {real}))")
        kind = self.random.choice(["real", "positive", "few", "count"])
        a, b = (self.drawn(kind, plate, self.law(kind, plate)).own for _ in range(2))
        self.results.append(
            node := self.drawn("binary", plate, self.random.choice([f"dsum({a}, {b})", f"dinterval({a}, {b})"]))
        )
        return node

    def regression(self):
        """Several normal effects, crossed and nested, on rows that repeat."""
        plate = self.random.choice([BY_ROW, BY_ROW, BY_RUN, PANEL])
        homes = [home for home in (SCALAR, BY_GROUP, BY_CLASS, *PLATES) if plate.subscripts(home.axes)]
        terms = []
        for _ in range(self.random.randint(1, 4)):
            shared = [node for node in self.effects if plate.subscripts(node.plate.axes)]
            home = self.random.choice(homes[:3] if self.chance(0.8) else homes)
            effect = self.random.choice(shared) if shared and self.chance(0.25) else self.effect(home)
            slope = f" * {self.some_covariate(plate)}" if self.chance(0.3) else ""
            terms.append(effect.at(self.random.choice(plate.subscripts(effect.plate.axes))) + slope)
        if self.chance(0.2):
            pair, j = self.vector("real", CROSSED), self.random.choice(plate.subscripts("J"))
            terms.append(f"{pair.at(f'{j}, 1')} + {pair.at(f'{j}, 2')} * {self.some_covariate(plate)}")
        mean = self.random.choice([" + ", " + ", " - "]).join(terms)
        if self.chance(0.6):
            node = self.new("real", plate)
            self.state(plate.loops, f"{node.own} <- {mean}")
            self.nodes.append(node)
            mean = node.own
        law = self.random.choice(grammar.REGRESSIONS).replace("MEAN", mean)
        return self.drawn("real" if law.startswith(("dnorm", "dt")) else "few", plate, law)

    def effect(self, plate):
        above = self.random.choice([SCALAR, BY_CLASS if plate is BY_GROUP else SCALAR])
        is_nested = plate is not SCALAR and self.chance(0.4)
        mean = self.effect(above).at(plate.subscripts(above.axes)[0]) if is_nested else "0.5"
        self.nodes.append(node := self.drawn("real", plate, f"dnorm({mean}, {'1' if plate is SCALAR else '{scale}'})"))
        self.effects.append(node)
        return node

    def conjugate(self):
        kind, prior, likelihood = self.random.choice(grammar.CONJUGATES)
        plate = self.random.choice([BY_ROW, BY_RUN, PANEL, BY_GROUP])
        home = self.random.choice([SCALAR, BY_GROUP, BY_GROUP, plate])
        self.nodes.append(node := self.drawn(kind, home, prior))
        is_continuous = likelihood.startswith(("dexp", "dgamma", "dnorm"))
        law = likelihood.replace("NODE", node.at(plate.subscripts(home.axes)[0]))
        return self.drawn("real" if is_continuous else "few", plate, law)

    def prediction(self):
        """A node below which there is no evidence."""
        self.room, plate = 2, self.random.choice(PLATES)
        if self.dialect == "openbugs" and self.chance(0.2):
            self.drawn("real", plate, "dnorm(cut({real!}), 1)")
        else:
            self.node(self.random.choice(list(grammar.LAWS)), plate)

    def censor(self, node, truth):
        """Of the missing values, it is known on which side of a cut they lie."""
        values, line = truth[node.name], node.plain_line
        gaps = (
            self.rng.integers(0, 2, values.shape) if node.kind in DISCRETE else self.rng.uniform(0.1, 1, values.shape)
        )
        if self.dialect == "openbugs":
            below, above = (
                self.datum(node.plate, lambda _: values - gaps),
                self.datum(node.plate, lambda _: values + gaps),
            )
            ends = self.random.choice([f"{below}, ", f", {above}", f"{below}, {above}"])
            self.final_texts[line] = f"{self.statements[line][1]} C({ends})"
        elif node.kind not in DISCRETE and self.chance(0.2):
            rounded = self.datum(node.plate, lambda _: np.round(values, 1))
            self.state(node.plate.loops, f"{rounded} ~ dround({node.own}, 1)")
        else:
            cuts = np.sort(self.rng.choice([0.5, 1, 2, 3], self.random.randint(1, 3), replace=False))
            bands = np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values))
            band, points = self.datum(node.plate, lambda _: bands), self.datum(BY_CLASS, lambda _: cuts)
            self.state(node.plate.loops, f"{band} ~ dinterval({node.own}, {points.replace('$h', '')})")

    # The whole

    def case(self, truth):
        statements = [(loops, self.final_texts.get(n, text)) for n, (loops, text) in enumerate(self.statements)]
        names = {name: name for name in placeholders(statements)}
        data = {name: np.asarray(values, float) for name, values in self.data.items() if name in names}
        return Case(tuple(statements), data, truth, self.dialect, names)

    def simulation(self):
        """The stochastic nodes, or None if they are so extreme that rounding would decide the comparisons."""
        final, self.final_texts = self.final_texts, {}
        model, self.final_texts = self.case({}).model(), final
        reference, facts, draws = Reference(model), facts_of(model), model.of_kind(Draw)
        for _ in range(SIMULATIONS):
            state = reference.simulate(self.rng)
            defined = (state.values(name)[facts.defined(name)] for name, writers in model.writers.items() if writers)
            densities = (state.column(draw.law.apply("logpdf", draw.target), state.rows(draw)) for draw in draws)
            if all((abs(v) < LARGEST).all() for v in defined) and all(
                (abs(d) < -LEAST_DENSITY).all() for d in densities
            ):
                self.data |= {node.name: state.values(node.name) for node in self.results}
                masks = {d.name: facts.written_by(d.name, (w for w in draws if w.name == d.name)) for d in draws}
                return {name: np.where(mask, state.values(name), np.nan) for name, mask in masks.items()}
        return None

    def whole(self):
        makers = (
            [self.regression, self.regression, self.conjugate]
            if self.is_regular
            else [self.any_evidence] * 12 + [self.constraint, self.wall]
        )
        evidence = [self.random.choice(makers)() for _ in range(self.random.choice([1, 1, 2]))]
        for _ in range(self.random.choice([0, 0, 1, 2])):
            self.prediction()
        if (truth := self.simulation()) is None:
            return None
        self.seen += [(node, 0) for node in self.walled]
        for node in (node for node in evidence if node not in self.walled):
            is_censored = node.plain_line is not None and node.kind not in ("class", "binary") and self.chance(0.2)
            self.seen.append((node, 0.5 if is_censored else self.random.choice([0, 0, 0.25])))
            if is_censored:
                self.censor(node, truth)
        for node, missing in self.seen:
            if node.name in truth:
                is_missing = self.rng.uniform(size=truth[node.name].shape) < missing
                self.data[node.name] = np.where(is_missing, np.nan, truth[node.name])
        return self.case(truth)


def written(random, dialect=None):
    while (case := Writer(random, dialect).whole()) is None:
        pass
    return case.shuffled(random) if random.random() < 0.5 else case


cases = st.builds(written, st.randoms(use_true_random=False))
