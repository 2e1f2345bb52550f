"""What the fuzzer starts from: a model with its data, in every format that bugs2x reads."""

import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from formats import notebook, npz, odc, workbook
from models import EXAMPLES, model_text
from rdata.conversion import convert_python_to_r_data
from rdata.unparser import unparse_fileobj

LARGEST_SEED = 2000
"""In bytes. A small input reaches as much of the code as a large one, and sooner."""


@dataclass(frozen=True)
class Seed:
    files: dict[str, tuple[str, bytes]]
    """The name and the content of the `model`, and perhaps of the `data` and the `inits`."""

    @classmethod
    def of(cls, **files):
        return cls({role: (name, _bytes(content)) for role, (name, content) in files.items()})


def _bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def r_file(objects, file_type, file_format="xdr"):
    converted = convert_python_to_r_data(objects, file_type=file_type)
    unparse_fileobj(content := io.BytesIO(), converted, file_type=file_type, file_format=file_format)
    return content.getvalue()


GROUPS = model_text(
    "for (i in 1:N) { for (j in 1:2) { y[i, j] ~ dnorm(a[g[i]], 1) } }  # rows\nfor (k in 1:2) { a[k] ~ dnorm(0, 0.1) }"
)
BODY = GROUPS.removeprefix("model ")
VALUES = {"N": 3, "g": [1, 2, 1], "y": [[1.5, 2], [np.nan, -4], [5, 6e-3]]}
ARRAYS = {name: np.array(values, float, ndmin=1) for name, values in VALUES.items()}
COLUMNS = {"g": ["b", "a", "b"], "y.1": [1.5, np.nan, 5], "y.2": [2, -4, 6e-3]}
LIST = "list(N = 3, g = c(1, 2, 1), y = structure(.Data = c(1.5, 2, NA, -4, 5, 6.0E-3), .Dim = c(3, 2)))\n"
TABLE = "g[] y[,1] y[,2]\n1 1.5 2\n2 NA -4\n1 5 6.0E-3\nEND\n"
DUMP = 'N <- 3L\n"g" <- c(1:2, 1)\n`y` <-\nstructure(c(1.5, NA, 5, 2, -4, 6e-03), dim = 3:2)\n'
PAGE = f"Two groups\n{GROUPS}\nData\nlist(N = 3)\n{TABLE}Inits\nlist(a = c(0, 0))\nlist(a = c(1, 1))\n"
R_SCRIPT = f'library(rjags)\nm <- "{GROUPS}"\nd <- list(N = 3, g = c(1, 2, 1), y = matrix(1:6, 3, byrow = TRUE))\n'

HOSTS = {
    "page.txt": PAGE,
    "page.odc": odc("Two groups\n", GROUPS.replace("~", "\u223c"), (0, LIST), (1, "label")),
    "runjags.txt": f"{GROUPS}#monitor# a\ndata {{\n{DUMP}}}\ninits {{\na <- c(0, 1)\n}}\n",
    "string.R": R_SCRIPT,
    "cat.R": f'sink("m.txt")\ncat("model {{", fill = TRUE)\ncat(paste0("{BODY[1:]}", "\\n"), sep = "")\nsink()\n',
    "lines.R": f"n <- 2\nwriteLines(c({json.dumps(GROUPS.splitlines())[1:-1]}), 'm.txt')\nx <- sprintf('%d', n)\n",
    "function.R": f"m <- function() {BODY}\n",
    "nimble.R": "m <- nimbleCode({ x ~ dnorm(0, 1) %_% T(0, )\n y ~ dexp(x); T(, 2) })\n",
    "string.py": f'import pyjags\nword = "model"\ncode = f"{{word}} " + """{BODY}""".strip()\n',
    "lines.py": f'import sys\ncode = "\\n".join({GROUPS.splitlines()})\ndef f(a, b=1): return "%d" % a\n',
    "report.Rmd": f"---\ntitle: A\n---\n```{{r fit, echo=FALSE}}\n{R_SCRIPT}```\nText\n",
    "notes.md": f"# A\n> text\n\n```jags\n{GROUPS}```\n~~~stan\nparameters {{ real x; }}\n~~~\n",
    "fit.ipynb": notebook("import pyjags", f"%%writefile m.bug\n{GROUPS}"),
    "r.ipynb": notebook(R_SCRIPT, language="R"),
    "wide.txt": GROUPS.encode("utf-16"),
}
DATA = {
    "list.txt": LIST,
    "table.txt": TABLE,
    "page.txt": PAGE,
    "data.odc": odc("Data\n", TABLE),
    "dump.R": DUMP,
    "calls.R": 'g <- factor(c("b", "a", "b"), levels = c("a", "b"))\nN <- length(g)\nx <- numeric(3)\n'
    "y <- cbind(x, rep(c(1, 2, 3), each = 1))\nz <- array(0, dim = c(2, 2))\nw <- as.integer(nrow(y))\n",
    "frame.R": 'structure(list(g = structure(c(2L, 1L, 2L), levels = c("a", "b"), class = "factor"), '
    'y.1 = c(1.5, NA, 5), y.2 = c(2, -4, 1)), class = "data.frame", row.names = c(NA, -3L))',
    "script.R": f"{R_SCRIPT}g <- c(1, 2, 1)\ne <- data.frame(g, x = rep(0, 3))\nfit <- jags(d)\n",
    "report.Rmd": HOSTS["report.Rmd"],
    "data.json": json.dumps(VALUES).replace("NaN", "null"),
    "data.csv": pd.DataFrame(COLUMNS).to_csv(),
    "german.csv": 'Title;;\ng;y[1];y[,2]\n"b";1,5;1.200,5\na;n/a;-4\nb;5;6\n',
    "data.tsv": pd.DataFrame(COLUMNS).to_csv(sep="\t", index=False).encode("utf-16"),
    "data.xlsx": workbook(key=[["name"], ["y"]], rows=[list(COLUMNS), ["b", 1.5, 2], ["a", None, -4], ["b", 5, 6]]),
    "data.npz": npz(**ARRAYS, note=np.array(["a", "b"])),
    "data.rds": r_file(ARRAYS, "rds"),
    "text.rds": r_file(ARRAYS, "rds", "ascii"),
    "data.RData": r_file({"d": pd.DataFrame(COLUMNS).astype({"g": "category"}), "inits": {"a": np.zeros(2)}}, "rda"),
}
INITS = {
    "inits.txt": "list(a = c(0, 1))\nlist(a = c(1, NA))",
    "inits.R": 'a <- c(0, 1)\n".RNG.seed" <- 1\n',
    "inits.json": '[{"a": [0, 1]}, {"a": [1, 2]}]',
}
STATEMENTS = (
    "x ~ dnorm(0, 1) T(0, )\nv[1] ~ dweib(2, x) T(, 9)",
    "x ~ dgamma(1, 1)\nt ~ dexp(x) C(2, )\nv[2] ~ dlnorm(x, 1) I(0, 5)",
    "z ~ dcat(p[])\np[1:3] ~ ddirch(v[])\nN ~ dpois(v[z])",
    "z ~ dbin(0.5, 5)\nN ~ dbin(0.3, z)",
    "z ~ dpois(3)\nN ~ dbin(0.5, z)",
    "m[1:2] ~ dmnorm(v[1:2], P[, ])\nP[1:2, 1:2] ~ dwish(M[, ], 3)\nv[3] ~ dnorm(inprod(m[], M[1, ]), 1)",
    "s[1] <- 0\nfor (t in 2:N) { s[t] <- s[t - 1] + e[t]\ne[t] ~ dnorm(0, 1)\nv[t] ~ dnorm(s[t], 1) }",
    "for (i in 1:N) { z[i] ~ dbern(0.4)\nlogit(p[i]) <- z[i] * b\nv[i] ~ dbin(p[i], 4) }\nb ~ dunif(-2, 2)",
    "var w[N];\ndata { w <- v * 2 }\nmodel { x ~ dt(0, 1, 3) /* prior */\nr <- M %*% c(x, 1)\nq = sum(w[1:2]) ^ -x }",
    "x ~ dbeta(1, 1)\nv[1] ~ dinterval(x, 0.5)\nr <- ifelse(x > 0.5 && N == 3, max(v), step(x) / 2)",
    "x ~ dflat()\nc <- cut(x)\nv[1] ~ dnorm(x, 1)\nr <- rank(v[], 2) + pow(c, 2)",
    "F(x) <- x * a\na ~ dunif(0, 1)\nr <- integral(F(x), 0, 1, 1.0E-6)",
)
STATEMENTS_DATA = "N <- 3\nv <- c(1, 2, 3)\nM <- structure(c(2, 0.5, 0.5, 1), dim = c(2, 2))\n"


def own_seeds():
    model, data = ("model.bug", GROUPS), ("data.txt", LIST)
    return [
        *(Seed.of(model=host) for host in HOSTS.items()),
        *(Seed.of(model=model, data=file) for file in DATA.items()),
        *(Seed.of(model=model, data=data, inits=file) for file in INITS.items()),
        *(Seed.of(model=("model.bug", model_text(text)), data=("data.R", STATEMENTS_DATA)) for text in STATEMENTS),
        Seed.of(
            model=("model.bug", model_text(STATEMENTS[0])), data=("rows.json", '[{"v": 1}, {"v": null, "w": "a"}]')
        ),
        *seeds_in(EXAMPLES),
    ]


def seeds_in(folder: Path):
    """Each small file that holds a model, with the first `data` and `inits` beside it that go by its name."""
    small = [path for path in sorted(folder.rglob("*")) if path.is_file() and path.stat().st_size <= LARGEST_SEED]
    for path in small:
        if b"~" in path.read_bytes() and path.suffix not in (".json", ".stan"):
            stem = "" if path.stem == "model" else f"{path.stem}."
            beside = {role: min(path.parent.glob(f"{stem}{role}*"), default=None) for role in ("data", "inits")}
            files = {role: file for role, file in ({"model": path} | beside).items() if file in small}
            yield Seed.of(**{role: (file.name, file.read_bytes()) for role, file in files.items()})
