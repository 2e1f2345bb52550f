"""Each mistake is refused at its line, by the node's name, before any engine runs."""

import pytest
from models import NA, model_text

import bugs2x

LOOP = "for (i in 1:N) {{\n{}\n}}"


def error_in(statements, data=None, dialect="jags"):
    with pytest.raises(bugs2x.BadInput) as caught:
        bugs2x.check(model_text(statements), data=data or {}, dialect=dialect)
    return caught.value


@pytest.mark.parametrize(
    ("statement", "data", "words"),
    [
        ("y[i] ~ dnorm(mean1, 1)", {"mean": 0}, ["mean1 is neither defined", "did you mean mean?"]),
        ("y[i] ~ dpoisson(1)", {}, ["no distribution called dpoisson", "did you mean dpois?"]),
        ("y[i] <- invlogit(1)", {}, ["no function called invlogit", "ilogit"]),
        ("y[i] ~ exp(1)", {}, ["a function goes after <-"]),
        ("y[i] ~ dnorm(0)", {}, ["takes 2 arguments, but has 1", "dnorm(mu, tau)"]),
        ("y[i] <- pow(2)", {}, ["takes 2 arguments, but has 1"]),
        ("sqrt(y[i]) <- 1", {}, ["cannot stand on the left", "logit"]),
        ("y ~ dnorm(0, 1)", {}, ["y is defined again in each turn", "index it by i"]),
        ("y[i] <- x[i]", {"x": [1, NA]}, ["x[2] is used here, but is NA"]),
        ("y[i] <- x[i + 1]", {"x": [1, 2]}, ["x[3] is out of range", "i = 2"]),
        ("y[i] <- x[g[i]]", {"x": [1, 2], "g": [0, 1]}, ["x[0] is out of range", "start at 1"]),
        ("y[i] <- x[i / 2 + 1]", {"x": [1, 2]}, ["x[1.5] is not a whole number"]),
        ("y[i] <- M[i]", {"M": [[1, 2], [3, 4]]}, ["M has 1 index here, but is a matrix"]),
        ("y[i] <- inprod(a, b)", {"a": [1, 2], "b": [1, 2, 3]}, ["differ in length: 2 and 3"]),
        ("y[i] <- 1", {"y": [NA, 2]}, ["y[2] is computed here, but the data also give it a value"]),
        ("y[i] ~ dbern(0.5)", {"y": [1, 2]}, ["y[2] is 2", "0 and 1"]),
        ("y[i] ~ dgamma(1, 1)", {"y": [1, -9]}, ["y[2] is -9", "at least 0", "NA"]),
        ("y[i] ~ dbin(0.5, n[i])", {"y": [1, 4], "n": [3, 3]}, ["y[2] is 4", "at most 3"]),
        ("y[i] ~ dpois(1)", {"y": [1, 0.5]}, ["y[2] is 0.5", "whole number"]),
        ("y[i] ~ dbin(8, 0.5)", {}, ["p must be a probability", "dbin(p, n)"]),
        ("y[i] ~ dnorm(0, t[i])", {"t": [1, 0]}, ["tau must be positive", "t[2] = 0"]),
        ("y[i] ~ dunif(2, 1)", {}, ["lower limit of y"]),
        ("y[i, 1:2] ~ dmulti(p, 3)", {"p": [1, 1], "y": [[1, 2], [1, 1]]}, ["do not add up", "i = 2"]),
        ("y[i, 1:2] ~ ddirch(p) T(0, 1)", {"p": [1, 1]}, ["ddirch cannot have bounds"]),
    ],
)
def test_a_mistake_in_a_loop(statement, data, words):
    error = error_in(LOOP.format(statement), data | {"N": 2})
    assert error.span.line == 3
    assert [word for word in words if word not in str(error)] == []


@pytest.mark.parametrize(
    ("statements", "line", "words"),
    [
        ("a ~ dnorm(0, 1)\n a ~ dnorm(1, 1)", 3, ["a is defined twice", "line 2"]),
        ("b[1] <- 1\n b[3] <- 1\n a <- sum(b[])", 4, ["b[2] is used here, but nothing defines it"]),
        ("for (i in 1:2) { b[i] <- 1 }\n a <- b[i]", 3, ["only inside its loop"]),
        ("n ~ dpois(3)\n for (i in 1:n) { b[i] <- 1 }", 3, ["n is random"]),
        ("for (i in 1:3-1) {\n b[i] <- 1 }", 3, ["b[0] is out of range", "1:(n-1)"]),
    ],
)
def test_a_mistake_between_statements(statements, line, words):
    error = error_in(statements)
    assert error.span.line == line
    assert [word for word in words if word not in str(error)] == []


def test_independent_mistakes_are_reported_together_in_the_order_of_the_text():
    text = str(error_in("a ~ dnrom(0, 1)\n b <- ln(2)\n c ~ dbeta(1)"))
    assert [line.split(":")[1] for line in text.splitlines() if ": error: " in line] == ["2", "3", "4"]


@pytest.mark.parametrize("statement", ["for (i in 1:3-1) { b[i + 1] <- 1 }", "y ~ dhyper(3, 4, 7, 1)"])
def test_a_text_that_the_dialects_read_differently_needs_one_named(statement):
    assert "--dialect" in str(error_in(statement, dialect=None))


@pytest.mark.parametrize(
    ("statement", "dialect"), [("a ~ dflat()", "openbugs"), ("a <- 2^3", "jags"), ("a ~ dnorm(0, 1)", "jags")]
)
def test_otherwise_the_text_shows_its_dialect(statement, dialect):
    assert bugs2x.check(model_text(statement), data={}).dialect == dialect
