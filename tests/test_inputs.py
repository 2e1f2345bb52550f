"""From the user's files and objects to the data that the analysis gets."""

import gzip
import io
import sys
from datetime import date

import numpy as np
import pandas as pd
import pytest
import rdata
import xarray as xr
from formats import npz, workbook
from numpy.testing import assert_array_equal

import bugs2x
from bugs2x.errors import BadInput
from bugs2x.inputs import load

NA = np.nan
LINE = "model {\nfor (i in 1:N) { y[i] ~ dnorm(a + b * x[i], 1) }\na ~ dnorm(0, 1)\nb ~ dnorm(0, 1)\n}\n"
GRID = "model { for (i in 1:N) { for (j in 1:J) { y[i, j] ~ dnorm(a, 1) } }\na ~ dnorm(0, 1) }"
GROUPS = """model {
for (i in 1:N) { y[i] ~ dnorm(a[g[i]], 1) }
for (k in 1:K) { a[k] ~ dnorm(0, 1)  odds[k] <- exp(a[k]) }
}"""
POINTS = {"N": 3, "y": [1.5, NA, -3], "x": [10, 1200, 30]}
MATRIX = {"N": 2, "J": 3, "y": [[1, 2, 3], [4, NA, 6]]}


@pytest.fixture
def save(tmp_path):
    def save(content, name="data"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(tmp_path / name)

    return save


def loaded(model, *data, **inputs):
    return load(model, {"data": list(data), **inputs}, may_lack_data=False)


def assert_data(found, expected):
    assert {name for name in found.model.data if found.model.variables[name].users} == set(expected)
    for name, values in expected.items():
        assert_array_equal(found.model.data[name], np.array(values, float), strict=True)


SAVED_POINTS = {
    "csv": "y,x\n1.5,10\n,1200\n-3,30\n",
    "from R": '"","y","x"\r\n"1",1.5,10\r\n"2",NA,1200\r\n"3",-3,3e+01\r\n',
    "write.table": '"y" "x"\n"a" 1.5 10\n"b" NA 1200\n"c" -3 30\n',
    "tabs": "x\tnote\ty\n10\t\t1.5\n1200\tsee #2, it's odd\t\n30\t\t\u22123",
    "decimal commas": "sep=;\nHeights, 2020;;\n;;\nY ;X;\n1,5;10;\n;;\nn/a;1.200;\n-3;30;\n;;\n",
    "thousands": 'y, x\n1.5, 10\n., "1,200"\n-3, 30',
    "spaced thousands": "y;x\n1,5;10\nNA;1\xa0200,0\n-3;30",
    "a bound as a column": "N,y,x\n3,1.5,10\n,,1200\n,-3,30",
    "repeated": "N,y,x\n3,1.5,10\n3,,1200\n3,-3,30",
    "fenced": "```csv\ny,x\n1.5,10\nNA,1200\n-3,30\n```\n",
    "utf-16": "y\tx\r\n1.5\t10\r\n\t1200\r\n-3\t30\r\n".encode("utf-16"),
    "gzip": gzip.compress(b"y,x\n1.5,10\n,1200\n-3,30\n"),
    "xlsx": workbook(
        key=[["name", "meaning"], ["y", "height"], ["x", "age"]],
        data=[
            ["Title"],
            [],
            [None, "y", "x", "day"],
            [None, 1.5, 10, date(2020, 1, 2)],
            [],
            [None, None, "1200"],
            [None, -3, 30],
        ],
    ),
    "npz": npz(**POINTS, notes=np.array([{}])),
    "json": '{"N": 3, "y": [1.5, "NaN", -3], "x": [1e1, "1200", 30], "about": {"by": "us"}}',
    "json rows": '[{"y": 1.5, "x": 10}, {"x": 1200}, {"y": -3, "x": 30}]',
    "pasted list": "Data: list(N\xa0= 3, y = c(1.5, NA, \u22123), x = c(10, 1200, 30))\nlist(a = 0, b = 0)",
    "list and table": "list(N = 3)\n\ny[] x[]\n1.5 10\nNA 1200\n-3 30\nEND\n",
    "script": """library(rjags)
        y <- c(1.5, NA, # lost
               -3)
        inits <- function() list(a = rnorm(1), b = 0)
        d <- list(y = y, x = c(10, 1200, 30), N = length(y), unused = runif(2))
        jags.model("m.bug", d)""",
    "dump of lists": "start <- list(a = 1, b = 2)\nd <- data.frame(y = c(1.5, NA, -3), x = c(10, 1200, 30))",
    "r markdown": "Data:\n```{r}\nfit(list(y = c(1.5, NA, -3), x = c(10, 1200, 30)))\n```\n",
}


@pytest.mark.parametrize("content", SAVED_POINTS.values(), ids=SAVED_POINTS)
def test_each_way_of_saving_gives_the_same_data(save, content):
    assert_data(loaded(LINE, save(content)), POINTS)


@pytest.mark.parametrize(
    "given",
    [
        pd.DataFrame({"y": POINTS["y"], "x": POINTS["x"], "day": pd.date_range("2020", periods=3), 0: "text"}),
        xr.Dataset({"y": ("x", POINTS["y"])}, {"x": POINTS["x"]}),
        {"y": np.ma.masked_equal([1.5, 9, -3], 9), "x": xr.DataArray(POINTS["x"]), "fit": print},
        {"y": [1.5, pd.NA, -3], "x": pd.Series(POINTS["x"], dtype="category")},
    ],
)
def test_python_objects(given):
    assert_data(loaded(LINE, given), POINTS)


@pytest.mark.parametrize("header", ["y[1],y[2],y[3]", "y.1,y.2,y.3", '"y[,1]","y[,2]","y[,3]"', "y[,1],y[,2],y[,3]"])
def test_columns_of_a_matrix(save, header):
    path = save(f"{header}\n1,2,3\n4,,6\n")
    assert_data(loaded(GRID, path), MATRIX)
    if "y[,1],y" not in header:
        assert_data(loaded(GRID, pd.read_csv(path)), MATRIX)


def test_a_name_with_a_number_stays_the_models_own(save):
    model = "model { for (i in 1:2) { y[i] ~ dnorm(y.1[i], 1) } }"
    assert_data(loaded(model, save("y,y.1\n1,2\n3,4")), {"y": [1, 3], "y.1": [2, 4]})


@pytest.mark.parametrize(
    ("content", "place", "words"),
    [
        ("y,x\n1,2\n3\n4,5", ":3:1", "this row has 1"),
        ("y,x\n1,5,2\n3,4", ":2:1", "this row has 3"),
        ("y,x\ncm,kg\n1,2\n3,4", ":2:1", "`cm` is not a number"),
        ("y,x\n1,2\n3,#DIV/0!\n5,6", ":3:3", "`#DIV/0!` is not a number"),
        ("y,x\n1,12%\n3,15%", ":2:3", "`12%` is not a number"),
        ('y,x\n1,"1,200"\n2,3', ":2:3", "decimal mark or a separator of thousands"),
        ("y;x\n1;1.200\n2;3", ":2:3", "decimal mark or a separator of thousands"),
        ("y;x\n1,5;1\n2.5;3\n3,5;2", ":3:1", "`2.5` is not a number"),
        ("y,x\n1,low\n2,high", ":2:3", "line 2 of the model uses it as a number"),
        ("id,y,x\na,1,2\nb,3,4\nTotal,4,6", ":4:1", "summary"),
        ("y,x,x\n1,2,3", ":1:5", "two columns"),
        ("y,1,2,3\nx,4,5,6", ":1:1", "a variable in each row"),
        ("height,age\n1,2", ":1:1", "no column is named after a variable of the model (N, x, y)"),
        ("N,2\n\ny,x\n1,2\n3,4\n5,6", ":1:1", "N stands above the table"),
        ("y,x\n", ":1:1", "no rows"),
        ("y\n1\n\n2\n", ":3:1", "may be a missing value"),
        ('y,x,note\n1,2,"a\n3,4,b\n5,6,c"\n', ":2:1", "quote"),
        ("y[] x[]\n1 2\n3\n4 5\nEND", ":3:1", "this row has 1"),
        (workbook(s=[["y", "x"], [1, 2], [3, "=A3*2"], [4, 5]]), "[s]:3:3", "`=A3*2` is not a number"),
        (workbook(s=[["y", "x"], [1, 2], [3, "1,200"]]), "[s]:3:3", "`1,200` is not a number"),
        ('{"y": [1], "x": [2],\n"y": [3]}', ":2:2", "given twice"),
        ("library(a)\nd <- list(y = 1:2,\nx = log(1:2))", ":3:5", "runs no script"),
        ("library(a)\nd <- list(y = 1:2,\nx = c(1, 2) * 2)", ":3:5", "computes this value"),
        ("d <- list(y = 1:2, x = 1:2)\nd$y[2] <- NA", ":2:1", "changes d"),
        ("y <- 1:2\ny[2] <- NA\nd <- list(y = y, x = 1:2)", ":2:1", "changes y"),
        ("f <- function(T)\nlist(y = 1:2, x = 1:2, N = T)", ":1:15", "computes"),
        ("d <- list(y = 1:2, x = 1:2)\ne <- list(y = 3:4, x = 1:2)", ":1:1", "d, e in"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_doubtful_data_are_refused_at_their_place(save, content, place, words):
    with pytest.raises(BadInput) as caught:
        loaded(LINE, save(content))
    assert words in str(caught.value)
    assert f"data{place}: error" in str(caught.value)


@pytest.mark.parametrize(
    "content",
    [npz(y=[1])[:-30], workbook(s=[["y"]])[:900], gzip.compress(b"X\n\0\0\0\3" * 9), gzip.compress(b"y" * 99)[:-9]],
    ids=["npz", "xlsx", "rds", "gzip"],
)
def test_damaged_files(save, content):
    with pytest.raises(BadInput, match=r"damaged|cannot read"):
        loaded(LINE, save(content))


def test_a_pickle_is_never_loaded(save):
    with pytest.raises(BadInput, match="cannot read y"):
        loaded(LINE, save(npz(y=np.array([1, None]), x=[1, 2])))


def test_a_part_of_a_file(save):
    path = save(workbook(old=[["y", "x"], [9, 9]], new=[["y", "x"], *zip([1.5, None, -3], POINTS["x"])]))
    assert_data(loaded(LINE, f"{path}:new"), POINTS)
    with pytest.raises(BadInput, match="y is a vector of 3 here, but a vector of 1"):
        loaded(LINE, path)
    with pytest.raises(BadInput, match="would replace an input"):
        bugs2x.translate(LINE, to="stan", data=f"{path}:new", output=path)


def test_one_of_a_scripts_lists(save):
    path = save("library(a)\nd <- list(y = 1, x = 1)\nd <- list(y = c(1.5, NA, -3), x = c(10, 1200, 30))")
    with pytest.raises(BadInput, match="line2, line3 in"):
        loaded(LINE, path)
    assert_data(loaded(LINE, f"{path}:line3"), POINTS)


# R's own files


def test_rds(tmp_path):
    rdata.write_rds(tmp_path / "d.rds", {"y": np.array(MATRIX["y"]), "N": 2, "J": 3, "title": "a"})
    assert_data(loaded(GRID, tmp_path / "d.rds"), MATRIX)


def test_a_workspace_gives_its_list_and_not_the_true_values(tmp_path, capsys):
    frame = pd.DataFrame({"y": [1.5, NA, -3], "x": pd.array([10, 1200, 30], "Int32")})
    rdata.write_rda(tmp_path / "d.RData", {"a": 1.0, "N": 3, "d": frame, "inits": {"a": 0.5, "b": 2.0}})
    found = loaded(LINE, tmp_path / "d.RData", inits=tmp_path / "d.RData")
    assert_data(found, POINTS)
    assert found.hints == [{"a": 0.5, "b": 2}]
    assert "are d, with N from the objects outside any list" in capsys.readouterr().err


def test_true_values_among_loose_objects_are_pointed_out(tmp_path, capsys):
    rdata.write_rda(tmp_path / "d.RData", {"a": 1.0, **{name: np.array(v, ndmin=1) for name, v in POINTS.items()}})
    assert_data(loaded(LINE, tmp_path / "d.RData"), {**POINTS, "a": 1})
    assert "gives values to a, which are therefore observed" in capsys.readouterr().err


# Labels


def test_text_becomes_codes_and_labels_the_output(save, capsys):
    found = loaded(GROUPS, save("y,g\n1,site10\n2, site2\n3,\xc9st\n4,E\u0301st"))
    assert_data(found, {"N": 4, "K": 3, "y": [1, 2, 3, 4], "g": [3, 2, 1, 1]})
    assert found.labels == dict.fromkeys(("a", "odds"), (("\xc9st", "site2", "site10"),))
    assert "alphabetical order: 1 = \xc9st, 2 = site2, 3 = site10." in capsys.readouterr().err


def test_a_factor_keeps_its_order(save, tmp_path):
    frame = pd.DataFrame({"y": [1.0, 2], "g": pd.Categorical(["high", "low"], ["low", "mid", "high"])})
    rdata.write_rds(tmp_path / "d.rds", frame)
    dput = 'list(y = c(1, 2), g = structure(c(3L, 1L), levels = c("low", "mid", "high"), class = "factor"))'
    typed = 'd <- list(y = 1:2, g = factor(c("high", "low"), levels = c("low", "mid", "high")))'
    for given in (frame, tmp_path / "d.rds", save(dput), save(typed, "typed")):
        found = loaded(GROUPS, given, set={"N": 2, "K": 3})
        assert_data(found, {"N": 2, "K": 3, "y": [1, 2], "g": [3, 1]})
        assert found.labels["a"] == (("low", "mid", "high"),)


def test_columns_that_index_one_array_share_their_codes(save):
    model = GROUPS.replace("a[g[i]]", "a[g[i]] - a[h[i]]")
    found = loaded(model, save("y,g,h\n1,Rome,Bern\n2,Oslo,Rome"))
    assert_data(found, {"N": 2, "K": 3, "y": [1, 2], "g": [3, 2], "h": [1, 3]})
    with pytest.raises(BadInput, match="levels differ"):
        loaded(model, {"y": [1, 2], "g": pd.Categorical(["u", "v"]), "h": pd.Categorical(["v", "w"])})


def test_a_matrix_of_labels_has_one_set_of_codes(save):
    model = GROUPS.replace("a[g[i]]", "a[g[i, 1]] - a[g[i, 2]]")
    path = save("y,g.1,g.2\n1,B,C\n2,A,B")
    for given in (path, pd.read_csv(path)):
        assert_data(loaded(model, given), {"N": 2, "K": 3, "y": [1, 2], "g": [[2, 3], [1, 2]]})


def test_labels_that_look_like_one(save):
    with pytest.raises(BadInput, match="`North` and `north`"):
        loaded(GROUPS, save("y,g\n1,north\n2,North"))
    assert len(loaded(GROUPS, save("y,g\n1,AA\n2,Aa\n3,aa")).labels["a"][0]) == 3


# Single values and missing bounds


def test_set(capsys):
    assert_data(loaded(LINE, {**POINTS, "N": 2}, set=["N=3"]), POINTS)
    assert "--set replaces the value of N" in capsys.readouterr().err
    assert_data(loaded(LINE, set=["N = 3", "y=c(1.5, NA, -3)", "x=c(10, 1200, 30)"]), POINTS)
    for setting, words in (("n=3", "did you mean N"), ("N", "as in --set N=50"), ("N=two", "expected a number")):
        with pytest.raises(BadInput, match=words):
            loaded(LINE, POINTS, set=[setting])


def test_a_missing_bound_is_filled_in_and_stated(capsys):
    model = "model { for (t in 1:(T - 1)) { y[t + 1] ~ dnorm(y[t], 1) } }"
    assert_data(loaded(model, {"y": [1, 2, 3]}), {"T": 3, "y": [1, 2, 3]})
    assert "T is not in the data, and is taken to be 3, the length of y." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (LINE, {"y": [1, 2], "x": [1, 2, 3]}),
        (LINE, {"y": [1, 2], "x": [1, 2], "n": 1}),
        (LINE, pd.DataFrame({"y": [1, 2, NA], "x": [1, 2, NA], "longer": [1, 2, 3]})),
        (
            "model { for (i in 1:N) { y[i] ~ dpois(1) } for (i in (N + 1):M) { y[i] ~ dpois(2) } }",
            {"y": [1, 2], "M": 2},
        ),
        (GROUPS.replace("1:N", "1:2").replace("K", "N"), {"y": [1, 2], "g": [1, 2]}),
    ],
)
def test_a_bound_that_is_in_doubt_is_not_filled_in(model, data):
    with pytest.raises(BadInput, match="N is neither defined"):
        loaded(model, data)


# The order of arrays


@pytest.mark.parametrize(
    "spelling",
    [
        "list(y = structure(c({}), .Dim = c(2, 3)))",
        "list(y = structure(.Data = c({}), .Dim = c(2L, 3L)))",
        "d <- list(N = 2, J = 3, y = structure(.Data = c({}), .Dim = c(2, 3)))",
    ],
)
def test_an_ambiguous_order_needs_the_flag(save, spelling):
    with pytest.raises(BadInput, match="--order row or --order column"):
        loaded(GRID, save(spelling.format("1, 2, 3, 4, NA, 6")))
    assert_data(loaded(GRID, save(spelling.format("1, 2, 3, 4, NA, 6")), order="row"), MATRIX)
    assert_data(loaded(GRID, save(spelling.format("1, 4, 2, NA, 3, 6")), order="column"), MATRIX)


@pytest.mark.parametrize(
    ("content", "order"),
    [
        ('{"N": 2, "J": 3, "y": [[1, 4], [2, null], [3, 6]]}', "column"),
        ('{"N": 2, "y": [[1, 4], [2, null], [3, 6]]}', "column"),
        ("N <- 2; J <- 3; y <- structure(c(1, 2, 3, 4, NA, 6), dim = 3:2)", "row"),
        ("list(N = 2, J = 3, y = structure(.Data = c(1, 2, 3, 4, NA, 6), .Dim = c(3, 2)))", "row"),
        ("list(N = 2, J = 3, y = structure(.Data = c(1, 4, 2, NA, 3, 6), .Dim = c(3, 2)))", "column"),
    ],
)
def test_a_transposed_matrix_stops_and_names_the_flag(save, content, order):
    with pytest.raises(BadInput, match=rf"(?s)y is 3 x 2, but .* 2 x 3.*--order {order}"):
        loaded(GRID, save(content))
    assert_data(loaded(GRID, save(content), order=order), MATRIX)


def test_the_flag_leaves_a_stated_order_alone(capsys):
    assert_data(loaded(GRID, MATRIX, order="column"), MATRIX)
    assert "--order changes nothing" in capsys.readouterr().err


# Files that hold everything

LIST = "list(N = 3, y = c(1.5, NA, -3), x = c(10, 1200, 30))"
PAGE = f"""A line, y ~ N(a + bx, 1)
{LINE}
Data (click on the word list)
{LIST}
list(a = 0, b = 1)
Second chain
list(a = 2, b = 3, y = c(NA, 4, NA))
With less data:
list(N = 1, y = c(5), x = c(6))
"""


def test_a_page_gives_its_data_and_initial_values(save, capsys):
    found = loaded(path := save(PAGE))
    assert_data(found, POINTS)
    assert [hint["a"] for hint in found.hints] == [0, 2]
    assert f"start at line 14; --data {path}:2" in capsys.readouterr().err
    assert_data(loaded(path, f"{path}:2"), {"N": 1, "y": [5], "x": [6]})
    assert [hint["b"] for hint in loaded(LINE, path, inits=path).hints] == [1, 3]


def test_each_model_on_a_page_has_its_own_data(save):
    other = "model { z ~ dbin(p, n) p ~ dunif(0, 1) }"
    for page in (f"{LINE}{LIST}\n{other}\nlist(z = 1, n = 4)", f"{LIST}\n{LINE}list(z = 1, n = 4)\n{other}"):
        assert_data(loaded(save(page), which=1), POINTS)
        assert_data(loaded(save(page), which=2), {"z": 1, "n": 4})


def test_a_page_with_an_extract_of_its_data_can_still_be_translated(save, capsys):
    path = save(f"{LINE}list(N = 30, y = c(1, 2, ...))")
    assert load(path, {}, may_lack_data=True).model.data is None
    assert "have `...` in place of values, and are left out" in capsys.readouterr().err
    with pytest.raises(BadInput, match="expected a number"):
        loaded(path)
    assert load(save(f"{LINE}list(N = 30)"), {}, may_lack_data=True).model.data is None
    with pytest.raises(BadInput, match="out of range"):
        load(save(LINE + LIST.replace("N = 3", "N = 4")), {}, may_lack_data=True)


def test_a_runjags_file(save):
    blocks = 'data{\n"N" <- 3\n"y" <- c(1.5, NA, -3)\nx <- c(10, 1200, 30)\n}\n'
    inits = 'inits{\n"a" <- 1\n".RNG.name" <- "base::Super-Duper"\n}\ninits{\n"a" <- 2\n}\n#monitor# a, dic, y[2]\n'
    for text in (LINE + blocks + inits, blocks + LINE + inits):
        found = loaded(save(text))
        assert_data(found, POINTS)
        assert (found.hints, found.monitors, found.model.dialect) == ([{"a": 1}, {"a": 2}], ["a", "y[2]"], "jags")


@pytest.mark.parametrize(
    "content", ["list(a = 1)\nlist(a = 2)", "list(list(a = 1), list(a = 2))", '[{"a": 1}, {"a": 2}]']
)
def test_one_file_may_start_several_chains(save, content):
    assert loaded(LINE, POINTS, inits=save(content)).hints == [{"a": 1}, {"a": 2}]


def test_a_statement_that_openbugs_skips_is_pointed_out(save, capsys):
    assert "z" not in loaded(f"{LINE}z ~ dnorm(0, 1)", save(LIST)).model.variables
    assert "OpenBUGS skips it" in capsys.readouterr().err


def test_standard_input(monkeypatch):
    for model, data, piped in (("-", POINTS, LINE), (LINE, "-", LIST)):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
        assert_data(loaded(model, data), POINTS)
    with pytest.raises(BadInput, match="only one input"):
        loaded("-", "-")
