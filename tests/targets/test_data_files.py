import numpy as np

from bugs2x.targets.bugs.data_files import bugs_list, r_dump

VALUES = {"N": 10, "v": [0.1 + 0.2, 1e-6, -2.5e30, 3e9, 1e16], "M": np.array([[1, 2, 3], [4, np.nan, 60]]), "none": []}


def test_r_dump() -> None:
    assert r_dump(VALUES).splitlines() == [
        '"N" <- 10',
        '"v" <- c(0.30000000000000004, 1e-06, -2.5e+30, 3000000000, 1e+16)',
        '"M" <- structure(c(1, 4, 2, NA, 3, 60), .Dim = c(2L, 3L))',
    ]


def test_bugs_list() -> None:
    assert bugs_list(VALUES).splitlines() == [
        "list(",
        "  N = 10,",
        "  v = c(0.30000000000000004, 1.0E-06, -2.5E+30, 3000000000.0, 1.0E+16),",
        "  M = structure(.Data = c(1, 2, 3, 4, NA, 60), .Dim = c(2, 3))",
        ")",
    ]
