"""Small models for tests: from their statements to a Model, a value, a log density or a verdict."""

from pathlib import Path

import numpy as np

import bugs2x
from bugs2x.analysis import analyse
from bugs2x.analysis.oracle import Reference
from bugs2x.errors import Source
from bugs2x.reading.data import read_data

EXAMPLES = Path(__file__).parents[1] / "examples"
COINS = EXAMPLES / "coins" / "coins.bug"
NA = np.nan


def model_text(statements):
    """The first statement is on line 2. A text that has its own `model {` is left as it is."""
    return statements if "model {" in statements else f"model {{\n{statements}\n}}\n"


def analysed(statements, data=None, dialect="jags", **options):
    return analyse(Source("model.bug", model_text(statements)), read_data([data or {}]), dialect, **options)


def oracle_at(statements, data=None, dialect="jags", **nodes):
    return Reference(analysed(statements, data, dialect)).at({name: np.array(v, float) for name, v in nodes.items()})


def log_density(statements, data=None, dialect="jags", **nodes):
    """Of the nodes that are observed or have evidence below them, with every constant."""
    return oracle_at(statements, data, dialect, **nodes).log_density()


def value_of(expression, dialect="jags", **data):
    return oracle_at(f"result <- {expression}", data, dialect).values("result")


def simulated(statements, data=None, dialect="jags"):
    return Reference(analysed(statements, data, dialect)).simulate(np.random.default_rng(1))


def roles(statements, data=None, dialect="jags"):
    """The roles that `check` gives the elements of each variable."""
    found = {}
    for node in bugs2x.check(model_text(statements), data=data or {}, dialect=dialect).nodes:
        found.setdefault(node.name, set()).add(node.role)
    return found


def doubts_about(target, statements, data=None, dialect="jags", style="idiomatic"):
    """What `verify` has against the program that the real engine has built."""
    return bugs2x.verify(model_text(statements), to=target, data=data or {}, dialect=dialect, style=style).doubts


def posterior(engine, statements, data=None, dialect="jags", **options):
    settings = {"chains": 2, "draws": 3000, "warmup": 400, "seed": 1} | options
    return bugs2x.run(model_text(statements), engine=engine, data=data or {}, dialect=dialect, **settings)


def assert_mean(draws, expected):
    """Within five Monte Carlo errors, which come from the means of batches."""
    batches = np.array([batch.mean(axis=0) for batch in np.array_split(np.concatenate(draws), 40)])
    error = batches.std(axis=0, ddof=1) / np.sqrt(len(batches))
    assert np.all(np.abs(batches.mean(axis=0) - expected) <= 5 * error + 1e-5), (batches.mean(axis=0), expected, error)
