"""The loops that a generated statement can stand in, and the indices by which it can read each shape of array."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Plate:
    axes: str
    """Of a node that is defined here, each a size: N rows, J groups, H classes or T times. R is a ragged T."""
    loops: tuple[str, ...]
    index: str
    reads: dict
    """For other axes, the subscripts that reach them from here."""

    def subscripts(self, axes):
        own = [self.index] * 4 if axes == self.axes else []
        return own + self.reads.get(axes, []) or ([""] if not axes else [])


ROWS, GROUPS, CLASSES, TIMES = "$i in 1:$N", "$j in 1:$J", "$h in 1:$H", "$t in 1:$T"
FROM_GROUP = {"J": ["$j"], "H": ["$up[$j]"]}
FROM_ROW = {
    "J": ["$g[$i]"],
    "H": ["$up[$g[$i]]", "$f[$i]"],
    "T": ["$at[$i]"],
    "JT": ["$g[$i], $at[$i]"],
    "JH": ["$g[$i], $f[$i]"],
    "N": ["$N + 1 - $i"],
}
FROM_TIME = FROM_GROUP | {"T": ["$t"], "JT": ["$j, $t"], "JH": ["$j, 2"]}

SCALAR = Plate("", (), "", {"J": ["2"], "H": ["$H"], "T": ["$T"], "JT": ["1, 2"]})
BY_ROW = Plate("N", (ROWS,), "$i", FROM_ROW)
BY_RUN = Plate("N", (GROUPS, "$i in $start[$j]:($start[$j + 1] - 1)"), "$i", FROM_ROW | FROM_GROUP)
BY_GROUP = Plate("J", (GROUPS,), "$j", {"H": ["$up[$j]"], "JT": ["$j, $n[$j]"], "JR": ["$j, $n[$j]"], "JH": ["$j, 1"]})
BY_CLASS = Plate("H", (CLASSES,), "$h", {})
BY_TIME = Plate("T", (TIMES,), "$t", {"T": ["$T - $t + 1"], "JT": ["1, $t"]})
PANEL = Plate("JT", (GROUPS, TIMES), "$j, $t", FROM_TIME)
TURNED_PANEL = Plate("JT", (TIMES, GROUPS), "$j, $t", FROM_TIME)
RAGGED = Plate("JR", (GROUPS, "$t in 1:$n[$j]"), "$j, $t", FROM_TIME)
FROM_ZERO = Plate("T", ("$t in 0:($T - 1)",), "$t + 1", {"T": ["$T - $t"], "JT": ["$J, $t + 1"]})
CROSSED = Plate("JH", (GROUPS, CLASSES), "$j, $h", {"J": ["$j"], "H": ["$h"]})

PLATES = (SCALAR, BY_ROW, BY_RUN, BY_GROUP, BY_CLASS, BY_TIME, PANEL, TURNED_PANEL, RAGGED, CROSSED, FROM_ZERO)


def design(rng, *, many_rows):
    """The sizes and the index vectors. A group may have no rows."""
    n_groups, n_classes, n_times = rng.integers([2, 2, 2], [5, 4, 5])
    n_groups += many_rows * rng.integers(4)
    n_rows = rng.integers(24, 60) if many_rows else rng.integers(1, 7)
    groups = np.sort(rng.choice(n_groups, n_rows, p=rng.dirichlet(np.ones(n_groups)))) + 1
    return {
        "N": n_rows,
        "J": n_groups,
        "H": n_classes,
        "T": n_times,
        "g": groups,
        "start": np.searchsorted(groups, np.arange(1, n_groups + 2)) + 1,
        "f": rng.integers(1, n_classes + 1, n_rows),
        "at": rng.integers(1, n_times + 1, n_rows),
        "up": rng.integers(1, n_classes + 1, n_groups),
        "n": rng.permutation([n_times, *rng.integers(1, n_times + 1, n_groups - 1)]),
    }
