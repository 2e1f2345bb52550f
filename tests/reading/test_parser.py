import pytest

from bugs2x.errors import BadInput, Source
from bugs2x.reading.building import walk
from bugs2x.reading.parser import parse_expression, parse_model
from bugs2x.reading.syntax import Call, Comments, Empty, Number, Ref


def parse(text, dialect="jags"):
    return parse_model(Source("model.bug", text), dialect)


def statement(text, dialect="jags"):
    return parse(f"model {{ {text} }}", dialect).model_block[0]


@pytest.mark.parametrize(
    ("text", "bracketed"),
    [
        ("a - b - c", "(a - b) - c"),
        ("a + b / c * d", "a + ((b / c) * d)"),
        ("-2^2", "-(2^2)"),
        ("2^-1", "2^(-1)"),
        ("a ** b ^ c", "a ^ (b ^ c)"),
        ("a * B %*% x", "a * (B %*% x)"),
        ("-1:n-1", "((-1):n) - 1"),
        ("a || b && c < -1", "a || (b && (c < (-1)))"),
    ],
)
def test_precedence(text, bracketed):
    assert parse_expression(text) == parse_expression(bracketed)


def test_numbers_and_indices():
    numbers = [parse_expression(text).value for text in ("2", "5.", ".5", "1.E-6", "1e3")]
    assert numbers == [2, 5, 0.5, 1e-6, 1000]
    assert [type(number) for number in numbers] == [int, float, float, float, float]
    assert parse_expression("-2") == Call("neg", (Number(2),))
    assert parse_expression("M[, i.j, ]") == Ref("M", (Empty(), Ref("i.j"), Empty()))
    assert parse_expression("v[]") == Ref("v", (Empty(),))


def test_spans_cover_their_text():
    parts = walk([statement("y <- (a + b) * f(x[])")])
    assert [part.span.text for part, _ in parts] == [
        *("y <- (a + b) * f(x[])", "y", "(a + b) * f(x[])", "(a + b)", "a", "b", "f(x[])", "x[]", "]")
    ]


def test_the_dialect_decides_the_colon():
    loop = "for (i in 1:n-1) { y[i] <- 0 }"
    assert statement(loop, "openbugs").values == parse_expression("1:(n-1)")
    assert statement(loop, "jags").values == parse_expression("(1:n)-1")
    assert statement("y <- (1:n) - 1", "openbugs").value == parse_expression("(1:n)-1")


def test_spellings_of_assignment():
    assert statement("x < - 1") == statement("x = 1;") == statement("x<-1")
    assert statement("logit(p[i]) <- 0").target == Call("logit", (Ref("p", (Ref("i"),)),))


def test_bounds_and_nodes_named_like_them():
    first, second, third = parse("model { x ~ dflat()\n T[1] ~ dnorm(0, 1)I(, 2)\n C <- T[1] }").model_block
    assert first.bounds is None
    assert (second.bounds.kind, second.bounds.lower, second.bounds.upper) == ("I", None, Number(2))
    assert third.target == Ref("C")


def test_declarations_and_data_block():
    text = "var a[n + 1], b; data { n <- 2 } model { b <- 1 }"
    assert parse(text).declarations == (parse_expression("a[n + 1]"), Ref("b"))
    assert parse(text).data_block == (statement("n <- 2"),)
    assert parse(text, "openbugs").declarations == ()


@pytest.mark.parametrize("dialect", ["jags", "openbugs"])
@pytest.mark.parametrize(
    "text",
    [
        "{ y <- 1 }",
        "model rats; const N = 2; var y; { y <- 1 }",
        "Gelfand's rats: 50% of the data\nmodel { y <- 1 }",
        "model { y <- 1 } }",
        "model { y <- 1 }\nData\nlist(N = 2)",
    ],
)
def test_text_around_the_model(text, dialect):
    model = parse(text, dialect)
    assert model.model_block == (statement("y <- 1"),)
    assert model.syntax_of == "openbugs"


@pytest.mark.parametrize("text", ["model { y <- 1 }\n z ~ dnorm(0, 1) }", "z <- 2\nmodel { y <- 1 }"])
def test_only_openbugs_skips_statements_outside_the_model(text):
    with pytest.raises(BadInput, match="statement"):
        parse(text, "jags")
    assert parse(text, "openbugs").model_block == (statement("y <- 1"),)
    assert parse(text, "openbugs").syntax_of is None


@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        ("y ~ dnorm(-1, 1.0E-6) I(a[1], )", None),
        ("for (i in 1:n-1) { y[i] <- sum(x[1:i]) }", None),
        ("y ~ dnorm(0, 1e-6)", "jags"),
        ("y ~ dnorm(0, 1 / v)", "jags"),
        ("y <- x^2", "jags"),
        ("y = 2", "jags"),
        ("y <- 2 /* two */", "jags"),
        ("for (i in c(1, 3)) { y[i] <- 0 }", "jags"),
        ("y < - 2", "openbugs"),
        ("var <- 2", "openbugs"),
        ("y ~ dnorm(0, 1e-6) C(1, )", "openbugs"),
        ("y ~ dnorm(0, 1) C(1, ) z <- y^2", None),
    ],
)
def test_syntax_shows_the_dialect(text, dialect):
    assert parse(f"model {{ {text} }}").syntax_of == dialect


def test_comments_stay_with_their_statements():
    model = parse(
        """# Growth {curves}
        model {
          ## Likelihood ##
          for (i in 1:N) {  # rats
            /* two
             * lines */
            y[i] ~ dnorm(mu,  # mean
                         1)   # precision
          }  # end i
          # Prior
          mu ~ dflat(); s <- 1  # scale
        }"""
    )
    loop, prior, scale = model.model_block
    assert model.header == ("Growth {curves}",)
    assert loop.comments == Comments(("Likelihood",), "rats")
    assert loop.body[0].comments == Comments(("two", "lines"), "mean precision")
    assert (prior.comments, scale.comments) == (Comments(("Prior",)), Comments((), "scale"))


def test_a_very_long_sum_keeps_its_value():
    def value(expr):
        if isinstance(expr, Number):
            return expr.value
        *left, right = map(value, expr.args)
        return sum(left) + (right if expr.name == "+" else -right)

    text = "0" + "".join(f" {'+--'[n % 3]} {n}" for n in range(2000))
    assert value(parse_expression(text)) == sum(-n if n % 3 else n for n in range(2000))
    assert parse_expression("(" * 3000 + "1" + ")" * 3000) == Number(1)


@pytest.mark.parametrize(
    ("body", "place", "words"),
    [
        ("y ~ dnorm(m 4)", (2, 13), "comma is missing"),
        ("y <- (a - 2))", (2, 13), "closes nothing"),
        ("y ~ dnorm(0, 1\nz <- 2", (2, 10), "`(` is never closed"),
        (" for (i in 1:3) {\n  y[i] <- 1", (2, 17), "`{` is never closed"),
        ("for (i in 1:3) y[i] <- 1", (2, 16), "needs braces"),
        ("if (a > 0) { y <- 1 }", (2, 1), "ifelse"),
        ("logit(p) ~ dnorm(0, 1)", (2, 1), "left of `~`"),
        ("log(y + 1) <- 2", (2, 1), "just a node"),
        ("y <- a %% 2", (2, 8), "trunc"),
        ("y <- !a", (2, 6), "1 - x"),
        ("y <-\nz <- 2", (2, 3), "value is missing"),
        ("y <- step(a<-1)", (2, 12), "`< -`"),
        ("y <- 2 x\nz <- 1", (2, 8), "operator is missing"),
        ("y <- a < b < c", (2, 12), "chained"),
        ("y ~ dnorm(0, 1) T(0)", (2, 20), "lower and an upper"),
        ("y ~ dnorm(0, 1) T[0, ]", (2, 17), "round brackets"),
        ("y <- 1 \N{MINUS SIGN} a", (2, 8), "minus sign"),
        ("y <- 1 /* one", (2, 8), "comment is never closed"),
        ("y <- 1e999", (2, 6), "too large"),
        pytest.param("y <- " + "-" * 3000 + "1", (2, 125), "nesting", id="deep"),
    ],
)
def test_syntax_errors_give_place_and_cause(body, place, words):
    with pytest.raises(BadInput) as caught:
        parse(f"model {{\n{body}\n}}")
    assert (caught.value.span.line, caught.value.span.column) == place
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no model"),
        ("model { }", "empty"),
        ("list(N = 2)", "data list"),
        ("for (i in 1:2) { y[i] <- 1 }", "is missing before"),
        ("data { n <- 1 } m <- 2 } model { y <- 1 }", "after the data block"),
        ("data { int N; }\nparameters { real y; }", "Stan program"),
        ("f <- function(x) { x }", "no model"),
    ],
)
def test_files_without_a_usable_model(text, words):
    with pytest.raises(BadInput, match=words):
        parse(text, "openbugs")
