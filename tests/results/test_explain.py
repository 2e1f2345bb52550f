"""Each statement is matched with its lines, and the notes are about this model only."""

import io
from itertools import combinations

import pytest
from models import EXAMPLES, model_text
from rich.console import Console

import bugs2x
from bugs2x.results.explaining.diagram import diagram

SEEDS = {"model": EXAMPLES / "seeds/seeds.bug", "data": EXAMPLES / "seeds/seeds.data.txt"}
MIXTURE = """for (i in 1:3) { z[i] ~ dbern(p); y[i] ~ dnorm(m * z[i], 1) }
p ~ dbeta(1, 1); m ~ dnorm(0, 1)"""


def told(explanation, name):
    """The code and the notes of a node's statements."""
    own = [passage for passage in explanation.passages if passage.name == name]
    code = "\n".join(f"{line.block}: {line.code.strip()}" for passage in own for line in passage.lines)
    return code, " ".join(note for passage in own for note in passage.notes.values())


@pytest.mark.parametrize(
    ("target", "name", "code", "note"),
    [
        ("stan", "germinated", "model: germinated[i] ~ binomial(sown[i], p[i]);", "`dbin(p, n)` is `binomial(n, p)`"),
        ("stan", "germinated", "data: array[N] int<lower=0> germinated;", "likelihood"),
        ("stan", "tau", "parameters: real<lower=0> tau;", "`<lower=0>`"),
        ("stan", "b.seed", "model: b_seed ~ normal(0, 1000);", "A precision of 1.0E-6 is an sd of 1000."),
        ("stan", "b.seed", "parameters: real b_seed;", "`b.seed` is `b_seed`"),
        ("stan", "p", "inv_logit(", "`logit` goes to the right"),
        ("stan", "sigma", "generated quantities: real sigma", "No density reads `sigma`"),
        ("stan", "", "data: int N;", "declares each datum"),
        ("pymc", "plate", 'build: plate = pm.Normal("plate"', "`pm.Normal(mu=mu, sigma=1 / sqrt(tau))`"),
        ("pymc", "sigma", "generate: sigma =", "after sampling"),
    ],
)
def test_lines_and_reasons(target, name, code, note):
    lines, notes = told(bugs2x.explain(**SEEDS, to=target), name)
    assert code in lines
    assert note in notes


def test_nothing_is_said_of_what_the_model_does_not_have():
    text = str(bugs2x.explain(EXAMPLES / "coins/coins.bug"))
    assert "`step(x)` means `x >= 0`" in text
    assert "`_rng`" in text
    assert not any(word in text for word in ("precision", "parameters", "ummed", "any order", "For speed"))


def test_what_is_summed_out_and_what_is_rewritten_for_speed():
    _, notes = told(bugs2x.explain(model_text(MIXTURE), data={"y": [0, 1, 3]}), "z")
    assert "`z` is discrete" in notes
    assert "Summed out:" in notes
    assert "`plate` (non-centred)" in " ".join(bugs2x.explain(**SEEDS).remarks)
    fast = bugs2x.explain(**SEEDS, style="fast")
    assert "funnel" in told(fast, "plate")[1]
    assert "whole arrays" in told(fast, "plate")[1]
    assert "its link" in told(fast, "germinated")[1]


def test_between_the_dialects():
    repairs = EXAMPLES / "coins/repairs.bug"
    code, notes = told(bugs2x.explain(repairs, to="jags"), "number")
    assert (code, "JAGS lacks `ranked`" in notes) == ("model: number <- max(paid[])", True)
    assert "OpenBUGS runs this model as it is." in str(bugs2x.explain(repairs, to="openbugs"))


@pytest.mark.parametrize(("width", "is_beside"), [(140, True), (70, False)])
def test_a_wide_terminal_has_two_columns(width, is_beside):
    Console(file=(screen := io.StringIO()), width=width).print(bugs2x.explain(**SEEDS))
    (line,) = (line for line in screen.getvalue().splitlines() if "tau ~ dgamma" in line)
    assert ("parameters:" in line) == is_beside


def test_a_topic_is_told_once():
    assert str(bugs2x.explain(**SEEDS)).count("dnorm takes a precision") == 1


@pytest.mark.parametrize("model", sorted(EXAMPLES.glob("*/*.bug")), ids=lambda path: path.stem)
def test_no_node_of_the_graph_covers_another_or_a_plate_that_is_not_its_own(model):
    data = next(model.parent.glob(f"{model.stem}.data.*"), None)
    explanation = bugs2x.explain(model, data=data, to="pymc")
    graph = diagram(explanation.model, explanation.passages)
    for a, b in combinations([*graph.plates, *graph.nodes.values()], 2):
        overlap = a.is_beside(b) and a.x < b.x + b.width and b.x < a.x + a.width
        assert overlap == (b in a.all()), (a.label, b.label)


def test_the_graph_has_roles_plates_and_arrows():
    explanation = bugs2x.explain(
        model_text(f"{MIXTURE}\nnew ~ dnorm(m * k, 1)\nhalf <- p / 2"), data={"y": [0, 1, 3], "k": 2}
    )
    graph = diagram(explanation.model, explanation.passages)
    roles = {"z": "summed out", "y": "observed", "p": "parameter", "new": "simulated", "half": "derived", "k": "data"}
    assert {name: graph.nodes[name].role for name in roles} == roles
    assert [(plate.label, [box.label for box in plate.inside]) for plate in graph.plates] == [("i in 1:3", ["z", "y"])]
    assert {parent + child for parent, child, _ in graph.arrows} == {"pz", "my", "zy", "mnew", "knew", "phalf"}
    assert all(graph.nodes[parent].y < graph.nodes[child].y for parent, child, _ in graph.arrows)
