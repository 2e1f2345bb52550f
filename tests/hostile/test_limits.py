"""Past a limit, a real process refuses within a cap on its memory. Well within them, a large model translates."""

import bz2
import gzip
import lzma
import os
import re
import resource
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hostile.fuzz import MEMORY
from hostile.seeds import r_file
from models import analysed, model_text

from bugs2x import limits
from bugs2x.analysis.facts import facts_of

PATIENCE = 20
"""Seconds of CPU, after which the process counts as hanging."""
SMALL = "mu ~ dnorm(0, 1)\ny[1] ~ dnorm(mu, 1)"
COPIES = "".join(f"a{n + 1} <- c(a{n}, a{n})\n" for n in range(60))


def chain(length, formula):
    steps = "".join(f"a{n + 1} <- {formula.replace('a', f'a{n}')}\n" for n in range(length))
    return f"a0 ~ dbern(0.5)\n{steps}y ~ dnorm(a{length}, 1)"


def r_sequence(length):
    """`1:length` as R saves it."""
    words = b"".join(struct.pack(">3i", 1, 0x40009, len(word)) + word for word in (b"compact_intseq", b"base"))
    kind, package = words[:26], words[26:]
    pair, end = struct.pack(">i", 2), struct.pack(">i", 254)
    info = pair + kind + pair + package + pair + struct.pack(">3i", 13, 1, 13) + end
    header = r_file(None, "rds").removesuffix(end)
    return header + struct.pack(">i", 238) + info + struct.pack(">2i3d", 14, 3, length, 1, 1) + end


def far_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "y", 1
    book.save(path)


def sparse(path):
    with path.open("wb") as file:
        file.truncate(limits.FILE.most + 1)


MODELS = {
    "loop": ("for (i in 1:2000000000) { y[i] ~ dnorm(0, 1) }", limits.TURNS),
    "loop without data": ("mu ~ dflat()\nfor (i in 1:2000000000) { y[i] ~ dnorm(mu, 1) }", limits.TURNS),
    "nested loops": ("for (i in 1:9999) { for (j in 1:9999) { for (k in 1:9) { y[i, j, k] <- 1 } } }", limits.TURNS),
    "triangle": ("for (i in 1:90000000) { for (j in 1:i) { y[i, j] <- 1 } }", limits.TURNS),
    "slices": ("for (i in 1:90000000) { x[i] <- 1\ny[i] <- sum(x[1:i]) }", limits.TURNS),
    "range": ("x <- sum(1:2000000000)", limits.TURNS),
    "rep": ("x <- rep(0, 2000000000)", limits.TURNS),
    "index": ("x[2000000000] <- 1", limits.ELEMENTS),
    "indices": (f"x[{'1,' * 70}1] <- 1", limits.AXES),
    "brackets": (f"x <- {'(' * 100_000}1{')' * 100_000}", limits.SYMBOLS),
    "calls": (f"x <- {'exp(' * 10_000}1{')' * 10_000}", limits.NESTING),
    "product": (f"x <- {'2 * ' * 20_000}1", limits.NESTING),
    "definitions in reverse": ("".join(f"a{n} <- a{n + 1}\n" for n in range(900)) + "a900 <- 1", limits.LOOKING_AHEAD),
    "sum": (f"x <- {'1 + ' * 200_000}1", limits.SYMBOLS),
    "comment": (f"x <- 1 # {'x' * 5_000_000}", limits.MODEL_TEXT),
}
DATA = {
    "rep": ("y <- rep(0, 2e9)", limits.ELEMENTS),
    "range": ("y <- 1:2e9", limits.UNLISTED),
    "many ranges": (f"y <- c({'1:1e7, ' * 300}1)", limits.UNLISTED),
    "copies of a vector": (f"a0 <- 1\n{COPIES}", limits.UNLISTED),
    "copies of a list": (f"a0 <- list(x = 1)\n{COPIES}", limits.UNLISTED),
    "matrix": ("y <- matrix(0, 9000, 9000)", limits.UNLISTED),
    ".Dim": ("list(y = structure(.Data = c(1), .Dim = c(100000, 100000)))", limits.ELEMENTS),
    "heading": ("y[,999999999]\n1\nEND", limits.UNLISTED),
    "calls": (f"y <- {'c(' * 100_000}1{')' * 100_000}", limits.DATA_NESTING),
    "JSON": (f'{{"y": {"[" * 40}"a"{"]" * 40}}}', limits.AXES),
    "lists": ("list(y = 1)\n" * 100_000, limits.ITEMS),
    "CSV": ("y" + "," * 50_000 + "\n" + "1\n" * 50_000, limits.CSV_CELLS),
    "xlsx": (far_cell, limits.WORKBOOK_CELLS),
    "rds": (r_sequence(2e9), limits.UNLISTED),
    "file": (sparse, limits.FILE),
    **{
        packer.__name__: (
            lambda path, pack=packer.compress: path.write_bytes(pack(b"0" * 10**6) * 3000),
            limits.UNPACKED,
        )
        for packer in (gzip, bz2, lzma)
    },
}
TOO_COSTLY = {
    "size of dbin": ("z ~ dbin(0.5, 2000000000)\ny ~ dnorm(z, 1)", "z cannot be summed out"),
    "indicators": (
        "for (i in 1:99) { z[i] ~ dbern(0.5)\nb[i] ~ dnorm(0, 1) }\ny ~ dnorm(inprod(z[], b[]), 1)",
        "z cannot be summed out",
    ),
    "long chain": (chain(300, "a + 1"), "passes the limit"),
    "growing chain": (chain(40, "a * a + sin(a)"), "passes the limit"),
}


def translated(folder, model, data=None):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (PATIENCE, PATIENCE))

    (folder / "model").write_text(model_text(model))
    if callable(data):
        data(folder / "data")
    elif data:
        (folder / "data").write_bytes(data if isinstance(data, bytes) else data.encode())
    command = [Path(sys.executable).with_name("bugs2x"), "translate", "model", "--to", "stan", "-o", "model.stan"]
    command += ["--data", "data"] if data else []
    environment = os.environ | {"OMP_NUM_THREADS": "1"}  # each thread of BLAS reserves memory, which the cap counts
    return subprocess.run(command, cwd=folder, env=environment, preexec_fn=cap, capture_output=True, text=True)


@pytest.mark.parametrize(("model", "limit"), MODELS.values(), ids=MODELS)
def test_a_model_past_a_limit(model, limit, tmp_path):
    done = translated(tmp_path, model)
    assert f"more than {limit.most:,} {limit.unit}" in done.stderr
    assert done.returncode == 2
    assert done.stderr.startswith("model:") or limit is limits.MODEL_TEXT


@pytest.mark.parametrize(("data", "limit"), DATA.values(), ids=DATA)
def test_data_past_a_limit(data, limit, tmp_path):
    done = translated(tmp_path, SMALL, data)
    assert f"more than {limit.most:,} {limit.unit}" in done.stderr
    assert done.returncode == 2


@pytest.mark.parametrize(("model", "words"), TOO_COSTLY.values(), ids=TOO_COSTLY)
def test_a_valid_model_that_costs_stan_too_much(model, words, tmp_path):
    done = translated(tmp_path, model, "y <- 1")
    assert words in done.stderr
    assert done.returncode == 3


def test_a_long_chain_of_constants_has_its_value():
    steps = "".join(f"a{n + 1} <- a{n} + 1\n" for n in range(400))
    model = analysed(f"a0 <- 1\n{steps}for (i in 1:a400) {{ y[i] ~ dnorm(0, a400) }}")
    assert facts_of(model).shape("y") == (401,)


def test_a_string_that_is_never_closed_is_read_in_one_pass(tmp_path):
    done = translated(tmp_path, SMALL, 'y <- "' + '\\"' * 300_000 + " # a remark")
    assert "data:1:6: error: in y: expected a number" in done.stderr


def test_a_million_rows_translate_within_the_cap(tmp_path):
    rng, rows = np.random.default_rng(1), 10**6
    columns = (rng.normal(size=rows).round(4), rng.normal(size=rows).round(4), rng.integers(1, 101, rows))
    data = "y,x,g\n" + "".join(f"{y},{x},{g}\n" for y, x, g in zip(*(column.tolist() for column in columns)))
    model = """for (i in 1:N) { y[i] ~ dnorm(a[g[i]] + b * x[i], tau) }
        for (k in 1:100) { a[k] ~ dnorm(0, 1) }
        b ~ dnorm(0, 1)
        tau ~ dgamma(1, 1)"""
    done = translated(tmp_path, model, data)
    assert done.returncode == 0, done.stderr
    assert f'"N": {rows}' in (tmp_path / "model.data.json").read_text()


def test_the_manual_has_the_figure_of_each_limit():
    manual = (Path(__file__).parents[2] / "docs" / "limits.md").read_text()
    stated = re.findall(r"^\|.*\| ([\d,]+) \|$", manual, re.MULTILINE)
    figures = [getattr(value, "most", value) for name, value in vars(limits).items() if re.match("[A-Z]{2}", name)]
    assert stated == [f"{figure:,}" for figure in figures]
