import pytest
from formats import notebook, odc

from bugs2x.errors import BadInput, SeveralModels
from bugs2x.reading.hosts import find_model, find_models
from bugs2x.reading.parser import parse_model
from bugs2x.reading.source import File, read_file

MODEL = "model {\n  for (i in 1:N) { y[i] ~ dnorm(mu, 2) }\n  mu ~ dunif(-1, 1)\n}\n"
BODY = MODEL.removeprefix("model ")
ONE_LINE = MODEL.replace("\n", "\\n")
FIRST, SECOND, THIRD, LAST = MODEL.splitlines()


def file(text, name="script"):
    return File(name, text if isinstance(text, bytes) else text.encode())


def read(text, name="script", which=None):
    return parse_model(find_model(file(text, name), which).source, "jags")


WRAPPINGS = {
    "assigned": f'x <- 1\nm = "\n# it\'s {{one}}\n{MODEL}"\nwriteLines(m, con = "m.txt")',
    "assigned to the right": f"'{MODEL}' -> m\njags.model(textConnection(m))",
    "name used again": f'm <- "{MODEL}"\nm <- jags.model(textConnection(m))\nm$note <- 1\nf <- function(m) m',
    "raw": f'm <- r"-({MODEL})-"',
    "cat": f'# cat("model {{ a ~ dflat() }}")\ncat(file = "m.txt", "{MODEL}")\ncat("the model {{is}} ready")',
    "sink": f'sink("m.txt")\ncat("{MODEL}", fill = TRUE)\nsink()',
    "several cats": f'sink("m.txt")\ncat("{FIRST}\\n")\nk <- 2\ncat("{SECOND}", "{THIRD}")\ncat("}}")\nsink()',
    "appended": f'cat("{FIRST}{SECOND}", file = f)\ncat("busy")\ncat("{THIRD}}}", file = f, append = TRUE)',
    "lines": f'base::writeLines(c("{FIRST} # top", \'{SECOND}\', # why\n"{THIRD}", "}}"), path)',
    "escapes": f'm <- paste0("{ONE_LINE[:20]}", "{ONE_LINE[20:]}")'.replace("~", "\\x7e"),
    "collapse": f'm <- paste(c("{FIRST} # top", "{SECOND}", "{THIRD}", "}}"), collapse = "\\n")',
    "constants": f'top <- "{FIRST}{SECOND}"\nend <- 1\nm <- paste0(top, "mu ~ dunif(-1, ", end, ")}}")',
    "function": f"f <- function() {{ lm(y ~ x) }}\nm <- function() {BODY}",
    "nimble": f"code <- nimbleCode({BODY})",
    "after an accent": f'titre <- "\xe9t\xe9 \N{SNOWMAN}"\nm <- "{MODEL}"',
    "curly quotes": f"library(rjags)\nm <- \u201c{MODEL}\u201d\nx <- 2",
    "beside Stan": f's <- "parameters {{ real a; }}\nmodel {{ a ~ normal(0, 1); }}"\nm <- "{MODEL}"',
    "r markdown": f"It's the model {{a}}.\n\n```{{r fit}}\nm <- '{MODEL}'\n```\nThat's all.\n",
    "chunk": f"Text\n```{{bugs}}\n{MODEL}```\n```{{r}}\nx <- 1\n```\n",
    "bare in an R chunk": f"1. Fit:\n\n    ```r\n    {MODEL.replace(chr(10), chr(10) + '    ')}```\n",
    "python": f'"""The model {{a}}."""\nimport pyjags\ncode = """{MODEL}"""\npyjags.Model(code)',
    "python pieces": f'import os\ncode = ("{FIRST}\\n"  # top\n "{SECOND}") + "\\n".join(["{THIRD}", "}}"])',
    "python parameter": f'import os\ncode = """{MODEL}"""\ndef fit(code): pass',
    "python 2": f"import os\nprint 'fitting'\nf.write('''{MODEL}'''.strip())",
    "python f-string": f'import os\ntop = "mu"\ncode = f"""{MODEL.replace("{", "{{").replace("}", "}}")}"""'.replace(
        "mu ~", "{top} ~"
    ),
    "notebook": notebook("%matplotlib inline\nimport pyjags", f"code = '''{MODEL}'''"),
    "notebook in R": notebook(f'm <- "{MODEL}"', language="R"),
    "notebook magic": notebook(f"%%writefile m.bug\n{MODEL}"),
    "prose": f"Bayes's rule {{sic}}\n{MODEL}\nDbar = post.mean; it's Y ~ Normal(0, 1)\n",
    "odc": odc("Title\n", "model {\n" + SECOND.replace("~", "\u223c"), (1, "label"), (0, THIRD), "}\ny ~ dflat()"),
    "typeset": MODEL.replace("~", "\u02dc").replace("-", "\u2212").replace(" ", "\xa0").replace("if", "\u200bif"),
}


@pytest.mark.parametrize("text", WRAPPINGS.values(), ids=WRAPPINGS)
def test_each_wrapping_gives_the_model(text):
    assert read(text) == read(MODEL)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r", "\n"])
def test_encodings_and_line_ends(encoding, line_end):
    model = read(f"# Gr\xf6\xdfe\n{MODEL}".replace("\n", line_end).encode(encoding))
    assert model == read(MODEL)
    assert model.model_block[1].span.line == 4
    # Old Macs had these line ends, and another encoding.
    assert model.header == ("Gr\xf6\xdfe",) or line_end == "\r"


def test_ligatures_are_opened_but_a_square_is_not_a_digit():
    assert read("model { x \u2190 e\ufb00 \u2217 a\u02c62 }") == read("model { x <- eff * a^2 }")
    with pytest.raises(BadInput, match="superscript two"):
        read("model { x <- a\xb2 }")


@pytest.mark.parametrize("glue", ["%_%", ";"])
def test_bounds_in_a_function(glue):
    assert read(f"m <- function() {{ s ~ dnorm(0, 1) {glue} T(0, ) }}") == read("model { s ~ dnorm(0, 1) T(0, ) }")


@pytest.mark.parametrize(
    ("text", "place", "line"),
    [
        ('x <- 1\ncat("model {\\n a ~ dnorm(m 4)\\n}")', "script:2:28", 'cat("model {\\n a ~ dnorm(m 4)\\n}")'),
        ('m <- paste0("model {",\n   "a ~ dnorm(m 4) }")', "script:2:17", '   "a ~ dnorm(m 4) }")'),
        ("A\n\n```{r}\n1\n```\n\n```{r}\nm <- 'model {\na ~ dnorm(m 4) }'\n```", "script:9:13", "a ~ dnorm(m 4) }'"),
        (notebook("1", "import os\nm = 'model { a ~ dnorm(m 4) }'"), "script[cell 2]:2:26", "m = 'model"),
        ("model {\nb \u2190 \ufb01t; a \u223c dnorm(m 4) }", "script:2:21", "b \u2190 \ufb01t; a"),
    ],
)
def test_errors_point_into_the_users_file(text, place, line):
    with pytest.raises(BadInput, match="comma is missing") as caught:
        read(text)
    assert str(caught.value.span) == place
    assert caught.value.span.in_file.text == "4"
    assert f"| {line}" in str(caught.value)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('m <- paste0("model { a ~ dnorm(0, ",\n precision, ") }")', 2),
        ('p <- 1\np <- 2\nm <- paste0("model { a ~ dnorm(0, ", p, ") }")', 3),
        ('p <- 1\nf <- function(p)\n paste("model { a ~ dnorm(0, ", p, ") }")', 3),
        ('cat("model { a ~ dflat()")\nif (b) cat("b ~ dflat()")\ncat("}")', 2),
        ('m <- "model { a ~ dflat()"\nm <- paste(m, "}")', 2),
        ('m <- "model { a ~ dnorm(0, P) }"\nm <- gsub("P", "2", m)', 2),
        ('m <- c("model {", "a ~ dflat()", "}")\nm[2] <- "a ~ dexp(1)"', 2),
        ('import os\nm = "model { a ~ dnorm(0, P) }"\nm = m.replace("P", "2")', 3),
        ('m <- gsub("P", "2", "model { a ~ dnorm(0, P) }")', 1),
        ('import os\nm = "model { a ~ dnorm(0, %s) }" % p', 2),
        ('import os\nm = "model { a ~ dflat()"\nm += "}"', 3),
    ],
)
def test_a_model_that_the_script_computes_is_refused(text, line):
    with pytest.raises(BadInput, match="when the script runs") as caught:
        read(text)
    assert caught.value.span.line == line


def test_several_models():
    script = f'first <- "{MODEL}"\ncat(first, file = "a.txt")\ncat("model {{ z ~ dflat() }}", file = "fits/b.bug")'
    with pytest.raises(SeveralModels) as caught:
        read(script)
    assert "1  script:1  first, a.txt\n  2  script:7  fits/b.bug" in caught.value.listing
    assert all(read(script, which=which) == read(MODEL) for which in (1, "1", "first", "a.txt"))
    assert all(read(script, which=which) == read("model { z ~ dflat() }") for which in (2, "b", "b.bug"))
    with pytest.raises(BadInput, match="no model 3"):
        read(script, which=3)
    assert len(find_models(file(f"{MODEL}\nOr:\n{MODEL}"))) == 2


@pytest.mark.parametrize(("package", "dialect"), [("jagsUI", "jags"), ("R2OpenBUGS", "openbugs"), ("coda", None)])
def test_the_scripts_package_suggests_the_dialect(package, dialect):
    assert find_model(file(f'library({package}) # not rjags\nm <- "{MODEL}"')).dialect == dialect


@pytest.mark.parametrize(
    ("line", "mended"),
    [
        ("P <- s tep (2 . 5 \u2212Y )", "P <- step (2.5 -Y)"),
        ("t ~ dgamma(4 , 0 . 04 )", "t ~ dgamma(4, 0.04)"),
        ("for (i in 1 : 2 0) { y[i] <- 1 }", "for (i in 1 : 20) { y[i] <- 1 }"),
        ("t ~ dnorm(0, 1 . 0E \u2212 6)", "t ~ dnorm(0, 1.0E-6)"),
        ("f o r ( i i n 1 :N) { y [ i ] <- 1 }", "for (i in 1 :N) { y[i] <- 1 }"),
        ("s igma ~ dunif(0, 1)\ntau <- 1 / sigma", "sigma ~ dunif(0, 1)"),
    ],
)
def test_split_words_are_shown_mended(line, mended):
    with pytest.raises(BadInput, match="copied from a PDF") as caught:
        read(f"model {{\n{line}\n}}")
    assert f"`{mended}`" in caught.value.advice


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"%PDF-1.7", "a PDF"),
        (b"{\\rtf1 model}", "rich text"),
        (b"model {\n\0", "NUL character on line 2"),
        (odc(MODEL)[:-9], "damaged"),
        (b'{"cells": [{"cell_type": 1}]}', "damaged"),
        (notebook("x = 1").encode(), "no model in the cells"),
        (b"library(rjags)\nx <- 'text'", "no model"),
        (b"model { y ~ dflat() } \n z ~ dflat() }\nlist(y = 1)", "this brace ends the model"),
        (
            b'a <- "xxxxxxxx"\n' + b"".join(b"%c <- paste0(%s)\n" % (98 + n, b"%c," % (97 + n) * 9) for n in range(9)),
            "limit",
        ),
        (b"model { y <- 1 }" + b" " * 2**21, "limit"),
    ],
    ids=range(10),
)
def test_files_that_cannot_be_read(content, words):
    with pytest.raises(BadInput, match=words):
        read(content)


def test_deep_nesting_in_a_script_is_not_followed():
    with pytest.raises(BadInput):
        read("m <- " + "paste0(" * 2000 + f'"{MODEL}"' + ")" * 2000)


@pytest.mark.parametrize(("name", "words"), [("absent", "no file"), (".", "folder"), ("huge", "limit")])
def test_paths_that_cannot_be_read(tmp_path, name, words):
    with open(tmp_path / "huge", "wb") as huge:
        huge.truncate(2**30 + 1)
    with pytest.raises(BadInput, match=words):
        read_file(tmp_path / name)
