"""A generated model with its data. Its nodes are placeholders such as `$n3`, so that it can be renamed and joined."""

import re
from dataclasses import dataclass, replace
from itertools import count, takewhile
from operator import eq
from string import Template

import numpy as np
from models import analysed

AWKWARD = """
    real int vector matrix array target lower upper offset multiplier jacobian true false then auto repeat static
    parameters transformed generated functions print reject return while break if else void simplex ordered tuple
    lambda def class import pass None True is not or and with yield from as try del global len range type dict float
    new delete this double long short char template namespace struct switch case default union operator std stan NULL
    np pm pt az rng draws coords build generate n_draws json sys scipy pytensor chain draw kept first last steps
    sum max min mean sd exp log pi e gamma beta normal size rows values total step t c T I C D sigma tau mu x y n k
    a.b a_b a.b.c a_b.c a..b a__b a. a_ a__ a x.raw x_raw y.full y_full y.observed y_observed y_logp y_lpdf y_rng
    lp__ lp_ x.free x.1 x1 mu.raw mu_raw x.sum1 accepted k2 update monitor thin seed by to
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Case:
    statements: tuple[tuple[tuple[str, ...], str], ...]
    """Each with the heads of its loops."""
    data: dict
    truth: dict
    """The stochastic nodes, at the values that gave the data."""
    dialect: str
    names: dict

    @property
    def text(self):
        lines, around = ["model {"], ()
        for loops, statement in (*self.statements, ((), "")):
            shared = sum(takewhile(bool, map(eq, around, loops)))
            lines += ["  " * depth + "}" for depth in range(len(around), shared, -1)]
            lines += ["  " * (depth + 1) + f"for ({loops[depth]}) {{" for depth in range(shared, len(loops))]
            lines.append("  " * (len(loops) + 1) + statement)
            around = loops
        return Template("\n".join([*takewhile(str.strip, lines), "}\n"])).substitute(self.names)

    def named(self, values):
        return {self.names[node]: array for node, array in values.items()}

    def model(self):
        return analysed(self.text, self.named(self.data), self.dialect)

    def shuffled(self, random):
        return replace(self, statements=tuple(random.sample(self.statements, len(self.statements))))

    def renamed(self, random):
        """Keywords of Stan, Python and C++, the targets' own names, and names that differ only in dots."""
        words = [*random.sample(AWKWARD, len(AWKWARD)), *(f"v{n}" for n in range(len(self.names)))]
        return replace(self, names=dict(zip(random.sample(list(self.names), len(self.names)), words)))

    def __repr__(self):
        data = {name: np.round(values, 4).tolist() for name, values in self.named(self.data).items()}
        return f"# {self.dialect}\n{self.text}{data}"


def placeholders(statements):
    return dict.fromkeys(re.findall(r"\$(\w+)", " ".join(" ".join([*loops, text]) for loops, text in statements)))


def joined(cases):
    """Models of one dialect side by side in one, which costs one build."""
    statements, data, truth, names = [], {}, {}, {}
    for prefix, case in zip((f"m{n}" for n in count()), cases):
        for loops, text in case.statements:
            *loops, text = (part.replace("$", f"${prefix}") for part in (*loops, text))
            statements.append((tuple(loops), text))
        data |= {prefix + node: values for node, values in case.data.items()}
        truth |= {prefix + node: values for node, values in case.truth.items()}
        names |= {prefix + node: f"{prefix}.{node}" for node in case.names}
    return Case(tuple(statements), data, truth, cases[0].dialect, names)
