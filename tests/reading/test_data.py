import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bugs2x.errors import BadInput
from bugs2x.reading.data import read_data

NA = np.nan


@pytest.fixture
def read(tmp_path):
    def read_texts(*texts):
        paths = [tmp_path / f"data{number}.txt" for number in range(len(texts))]
        for path, text in zip(paths, texts):
            path.write_text(text, encoding="utf-8")
        return read_data(paths)

    return read_texts


def assert_values(dataset, **expected):
    assert list(dataset.values) == list(expected)
    for name, values in expected.items():
        assert_array_equal(dataset.values[name], np.array(values, dtype=float), strict=True)


@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        ("list(M = structure(.Data = c(1, 2, 3, 4, NA, 6), .Dim = c(2, 3)))", "openbugs"),
        ("Data\nlist(M=structure(.Data=c(1,2,3, # it's (a) row\n4,NA,6),.\nDim=c(2,3))) and prose", "openbugs"),
        ("M[,3] M[ , 1]\tM[,2]\n3 1 2\n\n6\t4 NA\nEND\n", "openbugs"),
        ('"M[,1]" "M[,2]" "M[,3]"\n1 2\n3\n4 NA\n6\nEND', "openbugs"),
        ('"M" <-\nstructure(c(1, 4, 2, NA, 3, 6), .Dim = c(2L, 3L))', "jags"),
        (
            '`M` <- structure(c(1L, 4L, 2L, NA_integer_, 3L, 6L), dim = 2:3, dimnames = list(NULL, c("#", "b)")))',
            "jags",
        ),
        ("M <- structure(.Data = c(1, 4, 2, NA, 3, 6), .Dim = as.integer(c(2, 3)))", "jags"),
        ("M = matrix(c(1:4, NA, 6), ncol = 3, byrow = TRUE)", "jags"),
        ("d <- list(M = array(c(1, 4, 2, NA, 3, 6), c(2, 3)))", "jags"),
        ("list(M = structure(c(1, 4, 2, NA, 3, 6), dim = 2:3))", None),
        ('{"M": [[1, 2, 3], [4, null, 6]]}', None),
        ('{"M": [[1, 2, 3], [4, "NaN", 6]]}', None),
    ],
)
def test_each_format_in_its_own_order(read, text, dialect):
    dataset = read(text)
    assert_values(dataset, M=[[1, 2, 3], [4, NA, 6]])
    assert dataset.dialect == dialect
    assert dataset.spans["M"].text.strip('`"')[0] == "M"


def test_three_dimensions(read):
    assert read("list(A = structure(.Data = 1:24, .Dim = c(2, 3, 4)))").values["A"][1, 0, 2] == 15
    assert read("A <- structure(1:24, dim = 2:4)").values["A"][1, 0, 2] == 14
    assert_values(read("A[,1,2] A[,2,1]\n5 6\nEND"), A=[[[NA, 5], [6, NA]]])


def test_spellings_of_values(read):
    dataset = read("list(n = 1, v = c(- 2, +.5, 1.E-2, 1e3, TRUE, F, -Inf, 3:2,), one = c(2), n = 7, r = rep(1:2, 2))")
    assert_values(dataset, n=7, v=[-2, 0.5, 0.01, 1000, 1, 0, -np.inf, 3, 2], one=[2], r=[1, 2, 1, 2])
    assert_values(read('{"a": "-Inf", "b": true, "c": null, "d": []}'), a=-np.inf, b=1, c=NA, d=[])


def test_a_data_frame_from_dput(read):
    text = """structure(list(x = c(a = 1.5, b = 2), g = structure(2:1, levels = c("u", "v"), class = "factor")),
        class = "data.frame", row.names = c(NA, -2L))"""
    assert_values(read(text), x=[1.5, 2], g=[2, 1])


def test_generator_settings_are_dropped(read):
    assert_values(read('".RNG.name" <- "base::Super-Duper"\n.RNG.seed <- 3\nmu <- 0'), mu=0)
    assert_values(read_data([{".RNG.name": "base::Super-Duper", "mu": 0}]), mu=0)


def test_python_objects():
    masked = np.ma.array([1, 2], mask=[False, True])
    frame = pd.DataFrame({"x": pd.array([1, None], dtype="Int64"), "f": pd.array([None, True], dtype="boolean")})
    dataset = read_data([{"n": 2, "v": [None, 2], "m": masked, "rows": [[3, 4], masked]}, frame])
    assert_values(dataset, n=2, v=[NA, 2], m=[1, NA], rows=[[3, 4], [1, NA]], x=[1, NA], f=[NA, 1])


def test_later_inputs_fill_gaps(read):
    dataset = read("list(n = 2, y = c(1, NA))", "y[] Y[,1]\nNA 3\n2 5\nEND", "Y[,2]\n4\n6\nEND", "n <- 2")
    assert_values(dataset, n=2, y=[1, 2], Y=[[3, 4], [5, 6]])
    assert dataset.dialect is None


@pytest.mark.parametrize(
    ("later", "words"),
    [
        ("y <- c(1, 3)", r"y\[2\] is 3 here, but 2 at .*data0.txt:1:1"),
        ("y <- 1:3", "y is a vector of 3 here, but a vector of 2"),
        ("n <- 5", "n is 5 here, but 4"),
    ],
)
def test_conflicts(read, later, words):
    with pytest.raises(BadInput, match=words):
        read("y <- 1:2\nn <- 4", later)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("list(n = 1,\nM = structure(.Data = c(1, 2, 3), .Dim = c(2, 2)))", 2, "in M: there are 3 values"),
        ("list(y = c(1,\n2 3))", 2, "in y: expected `,` or `)`, found `3`"),
        ("list(y = c(1,, 3))", 1, "in y: expected a number"),
        ("list(y = c(1, 2,\nx = 3)", 1, "never closed"),
        ("list(y = 1),\nx = 3)", 1, "extra `)`"),
        ("list(y = 1, 2)", 1, "no name"),
        ("list(y = 1/2)", 1, "no arithmetic"),
        ("y <- rnorm(3)", 1, "`rnorm` cannot be used"),
        ("y <- 1:1e12", 1, "limit"),
        ("d <- list(M = structure(.Data = c(1, 2, 3, 4), .Dim = c(2, 2)))", 1, "ambiguous"),
        ("x[] y[]\n1 2\n3\n4\n5 6\nEND", 3, "this row has 1"),
        ("x[] y[]\n1 2\n3 4,5\nEND", 3, "in y: expected a number, found `4,5`"),
        ("x[] y[] z[]\n1 2\n3 4\n5 6\nEND", 2, "this row has 2"),
        ("x[] y[]\n1\n2\nEND", 2, "this row has 1"),
        ("x[] x[]\n1 2\nEND", 1, "two columns"),
        ('{"y": [1,\n2,]}', 2, "invalid JSON"),
        ('{"n": 1,\n"y": [[1], [2, 3]]}', 2, "rows of y differ"),
        ('{"y": [1, "2,5"]}', 1, "in y: `2,5` is not a number"),
        ("1,2\n3,4", 1, "no column is named"),
        ("model {\ny <- 1 }", 1, "a model, not data"),
        ("# nothing", 1, "no data"),
    ],
)
def test_errors_give_place_and_cause(read, text, line, words):
    with pytest.raises(BadInput) as caught:
        read(text)
    assert caught.value.span.line == line
    assert words in str(caught.value)


@pytest.mark.parametrize("given", [{"y": 1j}, {"y": {"a": 1}}, {1: 2}, [1, 2]])
def test_objects_that_are_not_data(given):
    with pytest.raises(BadInput):
        read_data([given])
